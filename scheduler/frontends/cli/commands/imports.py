"""`scheduler host import` and `scheduler placement import`, which read the same files."""

import contextlib
from argparse import Namespace
from collections import Counter

from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.changes import print_changes
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.files.hosts import as_inventory
from scheduler.frontends.cli.files.inventory import ListedCloud, first_few
from scheduler.frontends.cli.files.recognition import Files
from scheduler.frontends.cli.host_patch import resource_patch
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.terminal import counted, note
from scheduler.model import UNLISTED_USE, Json

MAX_CHANGES_SHOWN = 50  # After an import. A dry run shows them all.


def declare(parser: Parser) -> None:
    importing = parser.add_command("import", run, "take in the hosts and placements that some files list, all or none")
    formats = "our JSON or CSV, or lists from the openstack client, RVTools or hscan; - is standard input"
    importing.add_file("file", formats, nargs="+")
    importing.add_flag("--static", "these hosts send no heartbeats, and always count as up")
    importing.add_flag("--merge", "keep what our own files leave out, and correct known placements")
    importing.add_ratio_and_reserved()
    importing.add_flag("--powered-off", "let RVTools' powered-off and suspended VMs take room too")
    importing.add_flag("--sync", "also remove the hosts and placements that the files no longer list")
    importing.add_flag("--apply", "with --sync, do it (default: only show the changes)")
    importing.add_reason()
    importing.add_dry_run()


def run(options: Namespace) -> None:
    if options.apply and not options.sync:
        raise InvalidRequest("--apply goes only with --sync; other imports need none")
    dry_run = options.dry_run or (options.sync and not options.apply)
    resources = resource_patch(options)
    files = Files(options.file, "hosts" if options.command == "host" else "placements")
    with connect(options) as scheduler:
        inventory = ListedCloud(
            list_registered=lambda: scheduler.listing("hosts", definitions=True),
            with_powered_off=options.powered_off,
            sync=options.sync,
            merges=options.merge or files.has_exports,
        )
        files.read_into(inventory)
        _set_on_every_host(inventory, resources)
        if files.has_exports:
            _remark_on_ratios(inventory)
        result = _send(scheduler, inventory, options, dry_run)
    _report(options, inventory, result, dry_run)
    if not (options.static or files.has_exports) and any(
        host.get("monitored") is not False for host in inventory.hosts.values() if result["added"] or not options.merge
    ):
        note("a host counts as down unless it sends heartbeats; import with --static if these send none")


def _set_on_every_host(inventory: ListedCloud, resources: Json) -> None:
    for name, parts in resources.items():
        having = [key for key in inventory.hosts if "total" in inventory.resource_of(key, name)]
        if not having:
            raise InvalidRequest(f"--ratio or --reserved names {name}, but no listed host has a total of that")
        for host, topic in having:
            inventory.amend_host("", {"host": host, "topic": topic, "resources": {name: parts}})


def _remark_on_ratios(inventory: ListedCloud) -> None:
    new = (key for key in inventory.hosts if key not in inventory.registered)
    if any((vcpus := inventory.resource_of(key, "vcpus")).get("total") and "ratio" not in vcpus for key in new):
        note("no file states an overcommit ratio, so new hosts have none; to give one, add --ratio vcpus=4, say")


def _send(scheduler: Scheduler, inventory: ListedCloud, options: Namespace, dry_run: bool) -> Json:
    hosts, use, placements = inventory.host_entries(), inventory.use_entries(), inventory.placement_entries()
    with hosts.sent_as("hosts"), use.sent_as("use"), placements.sent_as("placements"):
        only_adds = placements.values and not (hosts.values or inventory.merges or inventory.sync)
        if only_adds and not (dry_run or _has_stand_ins(scheduler)):
            # This method holds up no placement, however long the file.
            counts = scheduler.call("import_placements", placements=placements.values, reason=options.reason)
            return {"added": 0, "updated": 0, "overbooked": [], "changes": [], **counts}
        result: Json = scheduler.call(
            "import_inventory",
            hosts=hosts.values,
            use=use.values,
            placements=placements.values,
            merge=inventory.merges,
            static=options.static,
            sync_topics=sorted(inventory.topics) if inventory.sync else None,
            sync_kinds=sorted(inventory.kinds) if inventory.sync else None,
            dry_run=dry_run,
            reason=options.reason,
        )
        return result


def _has_stand_ins(scheduler: Scheduler) -> bool:
    with contextlib.suppress(NotFound):
        return bool(scheduler.call("show_cluster", cluster_id=UNLISTED_USE))
    return False


def _report(options: Namespace, inventory: ListedCloud, result: Json, dry_run: bool) -> None:
    output, changes = Output(options.format), result["changes"]
    shown = changes if dry_run or options.sync else changes[:MAX_CHANGES_SHOWN]
    data: Json = {}
    parts = []
    if inventory.hosts or options.command == "host":
        data |= {name: result[name] for name in ("added", "updated")}
        parts.append(f"{counted(len(inventory.hosts), 'host')}: {result['added']:,} new, {result['updated']:,} known")
    if inventory.placements or options.command == "placement":
        data |= {name: result[name] for name in ("imported", "unchanged")}
        known = f", beside {result['unchanged']:,} known" if result["unchanged"] else ""
        parts.append(counted(result["imported"], "placement") + known)
    if options.format == "json" and (dry_run or options.sync):
        data["changes"] = changes
    else:
        print_changes(output, shown)
    if len(shown) < len(changes):
        output.say(f"And {counted(len(changes) - len(shown), 'more change')}.")
    summary = f"{'Would import' if dry_run else 'Imported'} {'; '.join(parts)}"
    if "imported" in data and not dry_run:
        summary += ". `scheduler audit` lists any rule that they break."
    output.report(data, summary)
    if options.sync:
        removed = Counter(one["kind"] == "host" for one in changes if one["action"] == "remove")
        what = f"{counted(removed[True], 'host')} and {counted(removed[False], 'placement')}"
        output.say(f"Would remove {what}. Add --apply to do all this." if dry_run else f"Removed {what}.")
    _remark_on_result(inventory, result)


def _remark_on_result(inventory: ListedCloud, result: Json) -> None:
    changes = result["changes"]
    if not inventory.merges and (replaced := {one["field"] for one in changes if _was_left_out(inventory, one)}):
        note(
            f"an import replaces a known host's definition, and so erases {first_few(sorted(replaced))}; "
            "--merge keeps what a file leaves out, and `scheduler host set` changes single fields"
        )
    if any(one["action"] == "add" and one["id"].startswith("unlisted:") for one in changes):
        note("placements called unlisted:HOST:N hold the use that no listed server explains, until those are imported")
    if overbooked := result["overbooked"]:
        note(
            f"over capacity: {counted(len(overbooked), 'host')} ({first_few(overbooked)}); "
            "if they overcommit, state how far with --ratio"
        )


def _was_left_out(inventory: ListedCloud, change: Json) -> bool:
    """Whether a host's field changed because its file says nothing of it."""
    if change["kind"] != "host" or change["field"] in (None, "up"):
        return False
    if change["field"].startswith("labels."):
        return change["new"] is None
    section, _, rest = change["field"].partition(".")
    stated = inventory.hosts.get((change["id"], change["topic"]), {}).get(section)
    if section != "resources":
        return stated is None and change["new"] is not False  # --static is what turns `monitored` off.
    name, _, part = rest.rpartition(".")
    return change["new"] is None or (stated is not None and name in stated and part not in as_inventory(stated[name]))
