"""`scheduler host`, except `drain`, which is in `plans`, and `import`, which is in `imports`."""

import re
from argparse import Namespace

from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.cli import exits, host_csv
from scheduler.frontends.cli.arguments import Parser, pair, whole_number
from scheduler.frontends.cli.changes import print_changes
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.host_patch import host_patch
from scheduler.frontends.cli.output import Output, format_time, print_table, resource_columns, text_of, usage
from scheduler.frontends.cli.terminal import counted, note
from scheduler.model import DEFAULT_POOL, KIND_OF, WHOLE_DEVICE, Json

_STANDARD_TRAIT = re.compile("trait:(COMPUTE|HW|OWNER)_")
_LOCATION = ("host", "topic", "zone", "cell", "rack")
_STATES = ("usable", "up", "down", "fenced", "disabled")


def declare(parser: Parser) -> None:
    listing = parser.add_command("list", list_all, "list hosts, with what is used of each")
    listing.add_topic()
    listing.add_argument("--zone", help="only this zone")
    listing.add_argument(
        "--state", choices=_STATES, action="append", help="only hosts in this state; repeat it for any of several"
    )
    listing.add_flag("--definitions", "print the hosts as the JSON that `host import` reads")

    setting = parser.add_command("set", set_fields, "change some fields of hosts, and keep the rest")
    setting.add_argument("hosts", nargs="+", metavar="host")
    setting.add_topic("default: compute, or else the topic that it has")
    setting.add_argument("--label", type=pair, action="append", metavar="NAME=VALUE", help="may be repeated")
    setting.add_argument("--no-label", action="append", metavar="NAME", help="remove this label")
    setting.add_argument("--total", type=pair, action="append", metavar="RESOURCE=N", help="such as vcpus=64")
    setting.add_ratio_and_reserved()
    for name in ("pool", "zone", "cell", "rack"):
        setting.add_argument(f"--{name}")
    setting.add_argument("--cpu-level", type=whole_number, metavar="N")
    setting.add_argument("--patch", metavar="JSON", help="a merge patch of any field, in which null clears one")
    setting.add_reason()
    setting.add_dry_run()

    showing = parser.add_command("show", show, "show one host in full")
    showing.add_argument("host")
    showing.add_topic("default: compute, or else the topic that it has")

    for name, summary in (("enable", "let hosts take new requests"), ("disable", "stop new requests going to hosts")):
        command = parser.add_command(name, enable_or_disable, summary)
        command.add_argument("hosts", nargs="+", metavar="host")
        command.add_topic()
        command.add_reason()
        command.add_dry_run()

    removing = parser.add_command("remove", remove, "forget a host that holds nothing")
    removing.add_argument("host")
    removing.add_topic()
    removing.add_reason()
    removing.add_flag("--apply", "remove it (default: only say whether it can be)")


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        definitions = options.definitions or options.format == "csv" or None
        hosts = scheduler.listing("hosts", topic=options.topic, zone=options.zone, definitions=definitions)
    if options.state:
        hosts = [host for host in hosts if any(_is_in_state(host, state) for state in options.state)]
    if options.format == "csv":
        return host_csv.write(hosts)
    output = Output("json" if options.definitions else options.format)
    if options.definitions:
        return output.show([host["definition"] | {"up": host["up"]} for host in hosts], (), ())
    resources = resource_columns(hosts)
    rows = (host | {"state": _state(host), "labels": _own_labels(host)} | _shares(host, resources) for host in hosts)
    pool = ["pool"] if any(host["pool"] != DEFAULT_POOL for host in hosts) else []
    columns = [*_LOCATION, *pool, "state", *resources.values(), "labels"]
    is_filtered = options.topic or options.zone or options.state
    if_empty = "No host matches." if is_filtered else "No hosts. Add some with `scheduler host import FILE`."
    return output.show(hosts, rows, columns, if_empty)


def _is_in_state(host: Json, state: str) -> bool:
    return _states_of(host) == ["up"] if state == "usable" else state in _states_of(host)


def _own_labels(host: Json) -> Json:
    """Without the dozens of standard traits that each of a mirror's hosts has. `host show` has those too."""
    return {name: value for name, value in host["labels"].items() if not _STANDARD_TRAIT.match(name)}


def set_fields(options: Namespace) -> None:
    patch, changes = host_patch(options), []
    with connect(options) as scheduler:
        # Every host is tried first, so that a change which one of them refuses reaches none.
        for dry_run in (True,) if options.dry_run else (True, False):
            changes = [
                one
                for host in dict.fromkeys(options.hosts)
                for one in _update(scheduler, host, options, patch, dry_run)
            ]
    output = Output(options.format)
    if options.format == "table":
        print_changes(output, changes)
    else:
        output.show(changes, changes, ("id", "topic", "field", "old", "new"))
    changed = counted(len({change["id"] for change in changes}), "host")
    output.say(f"Would change {changed}." if options.dry_run else f"Changed {changed}.")
    if any(change["field"] == "pool" for change in changes):
        note("placements keep their old pool, until `scheduler placement update KIND --host HOST --pool POOL`")


def _update(scheduler: Scheduler, host: str, options: Namespace, patch: Json, dry_run: bool) -> list[Json]:
    try:
        result = scheduler.call(
            "update_host", host=host, topic=options.topic, changes=patch, dry_run=dry_run, reason=options.reason
        )
    except InvalidRequest as error:
        raise InvalidRequest(f"{host}: {str(error).removeprefix('changes.')}") from None
    subject = {"action": "change", "kind": "host", "id": host, "topic": result["definition"]["topic"]}
    return [subject | change for change in result["changes"]]


def show(options: Namespace) -> None:
    with connect(options) as scheduler:
        host = scheduler.call("show_host_resources", host=options.host, topic=options.topic)
        host["placements"] = scheduler.listing("placements", host=options.host, kind=KIND_OF[host["topic"]])
    stated = host["definition"]["resources"]
    rows = [{"resource": name, **amounts, **stated.get(name, {})} for name, amounts in host["resources"].items()]
    for number, node in enumerate(host["numa"]):
        rows += [{"resource": name, "numa_node": number, **node[name]} for name in ("vcpus", "memory_mb")]
    rows += [{"resource": f"pci {pool['kind']}", **pool} for pool in host["pci"]]
    for pool in host["pci"]:
        whole = {"numa_node": pool["numa_node"], "capacity": WHOLE_DEVICE}
        rows += [{"resource": f"pci {pool['kind']} {one['device']}", **whole, **one} for one in pool.get("shared", ())]
    output, columns = Output(options.format), ("resource", "numa_node", "used", "capacity")
    if options.format != "table":
        return output.show(host, rows, columns)
    seen = host["seen_at"] and format_time(host["seen_at"]) if host["monitored"] else "static, sends no heartbeats"
    facts = {name: host[name] for name in (*_LOCATION, "pool")} | {"state": _state(host), "last seen": seen}
    facts["cpu level"] = text_of(host["cpu_level"])
    for name, value in (facts | {"labels": host["labels"], "failures": host["recent_failures"]}).items():
        if value:
            output.say(f"{name:10} {text_of(value)}")
    output.say()
    print_table([usage(row) for row in rows], (*columns, "utilisation", "total", "reserved", "ratio"))
    output.say()
    held = [*host["placements"], *(one | {"note": f"arriving from {one['source']}"} for one in host["arriving"])]
    output.show(None, held, ("kind", "id", "project", "resources", "moving_to", "note"), "It holds nothing.")
    return None


def enable_or_disable(options: Namespace) -> None:
    enabled = options.subcommand == "enable"
    with connect(options) as scheduler:
        services = services_named(scheduler, options.hosts, options.topic)
        if not options.dry_run:
            set_enabled(scheduler, services, enabled, options.reason)
    change = f"would be {options.subcommand}d" if options.dry_run else f"{options.subcommand}d"
    rows = [
        {"host": one["host"], "topic": one["topic"], "change": "none" if one["enabled"] == enabled else change}
        for one in services
    ]
    Output(options.format).show(rows, rows, ("host", "topic", "change"))


def remove(options: Namespace) -> int:
    with connect(options) as scheduler:
        services_named(scheduler, [options.host], options.topic)
        try:
            result = scheduler.call(
                "remove_host", host=options.host, topic=options.topic, dry_run=not options.apply, reason=options.reason
            )
        except InvalidRequest as refusal:
            note(f"{refusal}; `scheduler host drain` plans the moves")
            return exits.REFUSED
    output = Output(options.format)
    output.show(result, result["removed"], ("host", "topic"))
    output.say("Removed." if options.apply else "It holds nothing. Add --apply to remove it.")
    return exits.DONE


def services_named(scheduler: Scheduler, names: list[str], topic: str | None) -> list[Json]:
    """The services of these hosts. All are looked up first, so that a misspelt name changes nothing."""
    wanted = set(names)
    services = [host for host in scheduler.listing("hosts", topic=topic) if host["host"] in wanted]
    if unknown := sorted(wanted - {service["host"] for service in services}):
        raise NotFound(f"host {unknown[0]!r} is not registered" + (f" on topic {topic}" if topic else ""))
    return services


def set_enabled(scheduler: Scheduler, services: list[Json], enabled: bool, reason: str | None) -> None:
    for service in services:
        scheduler.call("set_host_enabled", host=service["host"], topic=service["topic"], enabled=enabled, reason=reason)


def _states_of(host: Json) -> list[str]:
    holds = {"up": host["up"], "down": not host["up"], "fenced": host["fenced"], "disabled": not host["enabled"]}
    return [state for state, is_so in holds.items() if is_so]


def _state(host: Json) -> str:
    return ", ".join(_states_of(host))


def _shares(host: Json, titles: dict[str, str]) -> Json:
    return {titles[name]: f"{one['used']}/{one['capacity']}" for name, one in host["resources"].items()}
