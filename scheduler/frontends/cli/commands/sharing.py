"""`scheduler pool` and `scheduler project`."""

from argparse import Namespace

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.arguments import Parser, pair, whole_number
from scheduler.frontends.cli.connection import NULL, Scheduler, connect
from scheduler.frontends.cli.output import Output, resource_columns, text_of
from scheduler.frontends.cli.request_spec import amounts
from scheduler.frontends.cli.terminal import note
from scheduler.model import Json


def declare_pool(parser: Parser) -> None:
    parser.add_command("list", list_pools, "list the pools, with their settings and what is used of each")

    setting = parser.add_command("set", set_pool, "change a pool's settings; `host set --pool` gives it hosts")
    setting.add_argument("pool")
    add = setting.add_mutually_exclusive_group().add_argument
    add("--projects", nargs="*", action="extend", metavar="PROJECT", help="only these may ask for it")
    add("--any-project", dest="projects", action="store_const", const=NULL, help="open it to every project")
    add = setting.add_mutually_exclusive_group().add_argument
    add("--policy", help="spread, pack or consolidate")
    add("--no-policy", dest="policy", action="store_const", const=NULL, help="follow the configuration")
    setting.add_argument("--spare-hosts", type=whole_number, metavar="N", help="keep room for this many failed hosts")
    setting.add_reason()
    setting.add_dry_run()


def declare_project(parser: Parser) -> None:
    setting = parser.add_command("set", set_project, "change a project's pool or quota; `usage` shows them")
    setting.add_argument("name", metavar="project")
    add = setting.add_mutually_exclusive_group().add_argument
    add("--pool", help="where its instances go when they name no pool")
    add("--no-pool", dest="pool", action="store_const", const=NULL, help="send them to the default pool")
    limit = "such as vcpus=40 or instances=10; other limits stay"
    setting.add_argument("--quota", type=pair, nargs="+", action="extend", metavar="NAME=N", help=limit)
    setting.add_argument("--no-quota", nargs="*", action="extend", metavar="NAME", help="lift these limits, or all")
    setting.add_reason()
    setting.add_dry_run()


def list_pools(options: Namespace) -> None:
    with connect(options) as scheduler:
        pools = scheduler.call("list_pools")["pools"]
    titles = resource_columns(pools)
    rows = (
        _described(pool) | {titles[name]: f"{one['used']}/{one['capacity']}" for name, one in pool["resources"].items()}
        for pool in pools
    )
    columns = ("pool", "hosts", "projects", "policy", "spare_hosts", *titles.values())
    Output(options.format).show(pools, rows, columns, "No hosts, and so no pools.")


def set_pool(options: Namespace) -> None:
    settings = {name: getattr(options, name) for name in ("projects", "policy", "spare_hosts")}
    if all(value is None for value in settings.values()):
        raise InvalidRequest("say what to change, such as --projects shop or --policy pack")
    with connect(options) as scheduler:
        pool = scheduler.call("set_pool", pool=options.pool, **settings, dry_run=options.dry_run, reason=options.reason)
        _remark_if_empty(scheduler, options.pool)
    output = Output(options.format)
    output.show(pool, [_described(pool)], ("pool", "projects", "policy", "spare_hosts"))
    if options.dry_run:
        output.say("That is how it would be. Nothing was changed.")


def set_project(options: Namespace) -> None:
    changes_quota = options.quota is not None or options.no_quota is not None
    if options.pool is None and not changes_quota:
        raise InvalidRequest("say what to change, such as --quota vcpus=40 or --pool gold")
    given = amounts(options.quota or (), "--quota")
    with connect(options) as scheduler:
        quota = _kept_quota(scheduler, options) | given if changes_quota else None
        args = {"pool": options.pool, "quota": quota, "dry_run": options.dry_run, "reason": options.reason}
        project = scheduler.call("set_project", project=options.name, **args)
        if isinstance(options.pool, str):
            _remark_if_empty(scheduler, options.pool)
        if given:
            _remark_on_unknown_names(scheduler, given)
    output = Output(options.format)
    output.show(project, [project | {"quota": project["quota"] or "none"}], ("project", "pool", "quota", "used"))
    if options.dry_run:
        output.say("That is how it would be. Nothing was changed.")
    if over := [name for name, limit in project["quota"].items() if project["used"].get(name, 0) > limit]:
        note(f"it already uses more {text_of(over)} than that; it keeps what it has, and gets no more")


def _kept_quota(scheduler: Scheduler, options: Namespace) -> Json:
    if options.no_quota == []:
        return {}
    [project] = scheduler.call("show_usage", project=options.name)["projects"]
    if unknown := [name for name in options.no_quota or () if name not in project["quota"]]:
        raise InvalidRequest(f"--no-quota names {unknown[0]}, but the quota is: {text_of(project['quota']) or 'none'}")
    return {name: limit for name, limit in project["quota"].items() if name not in (options.no_quota or ())}


def _described(pool: Json) -> Json:
    return pool | {"projects": "(any)" if pool["projects"] is None else pool["projects"] or "(none)"}


def _remark_if_empty(scheduler: Scheduler, name: str) -> None:
    if not any(pool["pool"] == name and pool["hosts"] for pool in scheduler.call("list_pools")["pools"]):
        note(f"the pool {name!r} has no hosts yet; `scheduler host set HOST... --pool POOL` gives it some")


def _remark_on_unknown_names(scheduler: Scheduler, quota: Json) -> None:
    """A misspelt name would limit nothing."""
    pools = scheduler.call("show_trends")["pools"]
    known = {"instances", *(one["resource"] for pool in pools for one in pool["resources"])}
    if pools and (unknown := sorted(quota.keys() - known)):
        note(f"no host has {text_of(unknown)}; the names in use are {text_of(sorted(known))}")
