"""`scheduler placement`, except `import`, which is in `imports`."""

from argparse import Namespace

from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.cli.arguments import KINDS, Parser
from scheduler.frontends.cli.changes import print_changes
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.output import Output, resource_columns
from scheduler.frontends.cli.request_spec import request_spec
from scheduler.frontends.cli.terminal import counted
from scheduler.model import DEFAULT_POOL, UNLISTED_USE, Json


def declare(parser: Parser) -> None:
    listing = parser.add_command("list", list_all, "list what is placed")
    listing.add_argument("--kind", choices=KINDS)
    listing.add_argument("--host")
    listing.add_argument("--project", dest="owner", metavar="PROJECT")

    updating = parser.add_command("update", update, "correct placements' owner or request spec; nothing moves")
    updating.add_argument("kind", choices=KINDS)
    updating.add_argument("ids", nargs="*", metavar="id")
    updating.add_argument("--host", action="append", help="all that this host holds; may be repeated")
    updating.add_argument("--project", dest="owner", metavar="PROJECT", help="the new owner")
    updating.add_argument("--no-group", action="append", metavar="NAME", help="leave this group")
    updating.add_reason()
    updating.add_dry_run()
    updating.add_request_spec("what changes in the request spec", "a merge patch, in which null clears a field")


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        placements = scheduler.listing("placements", kind=options.kind, host=options.host, project=options.owner)
    titles = resource_columns(placements)
    rows = (one | {titles[name]: amount for name, amount in one["resources"].items()} for one in placements)
    pool = ["pool"] if any(one["pool"] != DEFAULT_POOL for one in placements) else []
    columns = ("kind", "id", "host", "project", *pool, *titles.values(), "numa_nodes", "pci", "cluster", "moving_to")
    Output(options.format).show(placements, rows, columns, "Nothing is placed.")


def update(options: Namespace) -> None:
    if not (options.ids or options.host):
        raise InvalidRequest("name the placements, or give --host")
    changes_spec = bool(request_spec(options) or options.no_group)
    if not changes_spec and options.owner is None:
        raise InvalidRequest("say what to change, such as --project shop or --group web:anti-affinity")
    with connect(options) as scheduler:
        specs = {id_: _new_spec(scheduler, options, id_) if changes_spec else None for id_ in _ids(scheduler, options)}
        # Every placement is tried first, so that a change which one of them refuses reaches none.
        for dry_run in (True,) if options.dry_run else (True, False):
            changes = [one for id_, spec in specs.items() for one in _update(scheduler, options, id_, spec, dry_run)]
    output = Output(options.format)
    if options.format == "table":
        print_changes(output, changes)
    else:
        output.show(changes, changes, ("kind", "id", "field", "old", "new"))
    changed = counted(len({change["id"] for change in changes}), "placement")
    advice = "`scheduler audit` lists any rule that is now broken."
    output.say(f"Would change {changed}." if options.dry_run else f"Changed {changed}. {advice}")


def _ids(scheduler: Scheduler, options: Namespace) -> list[str]:
    held = [one for host in options.host or () for one in scheduler.listing("placements", kind=options.kind, host=host)]
    return [*options.ids, *(one["id"] for one in held if one["cluster"] != UNLISTED_USE)]


def _new_spec(scheduler: Scheduler, options: Namespace, id_: str) -> Json:
    explanation = scheduler.call("explain", kind=options.kind, id=id_)
    if explanation["outcome"] != "placed":
        raise NotFound(f"{options.kind} {id_!r} is not placed")
    current = explanation["request_spec"]
    if options.no_group:
        current["groups"] = [one for one in current.get("groups", ()) if one["name"] not in options.no_group]
    return request_spec(options, current)


def _update(scheduler: Scheduler, options: Namespace, id_: str, spec: Json | None, dry_run: bool) -> list[Json]:
    subject = {"kind": options.kind, "id": id_}
    args = {"request_spec": spec, "project": options.owner, "dry_run": dry_run, "reason": options.reason}
    try:
        changes = scheduler.call("update_placement", **subject, **args)["changes"]
    except InvalidRequest as error:
        raise InvalidRequest(f"{id_}: {error}") from None
    return [{"action": "change", **subject, **change} for change in changes]
