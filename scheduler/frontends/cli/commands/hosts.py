"""`scheduler host`, except `drain`, which is in `plans`."""

from argparse import Namespace

from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.files.hosts import read_hosts
from scheduler.frontends.cli.output import Output, format_time, print_table, resource_columns, text_of, usage
from scheduler.frontends.cli.terminal import counted, note
from scheduler.model import TOPIC_OF, Json

_LOCATION = ("host", "topic", "zone", "cell", "rack")
_KIND_OF = {topic: kind for kind, topic in TOPIC_OF.items()}


def import_file(options: Namespace) -> None:
    hosts = read_hosts(options.file)
    with connect(options) as scheduler, hosts.sent_as("hosts"):
        result = scheduler.call("import_hosts", hosts=hosts.values, static=options.static, dry_run=options.dry_run)
    done = "Would import" if options.dry_run else "Imported"
    summary = f"{done} {counted(len(hosts.values), 'host')}: {result['added']:,} new, {result['updated']:,} known"
    Output(options.format).report(result, summary)
    if not options.static and any(host.get("monitored") is not False for host in hosts.values):
        note("a host counts as down unless it sends heartbeats; import with --static if these send none")


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        hosts = scheduler.listing("hosts", topic=options.topic, zone=options.zone)
    resources = resource_columns(hosts)
    if options.format == "csv":
        figures = {f"{name}:{part}": (name, part) for name in resources for part in ("used", "capacity")}
        rows = (
            host | {title: host["resources"].get(name, {}).get(part) for title, (name, part) in figures.items()}
            for host in hosts
        )
        columns = [*_LOCATION, "enabled", "up", *figures, "labels"]
    else:
        rows = (host | {"state": _state(host)} | _shares(host, resources) for host in hosts)
        columns = [*_LOCATION, "state", *resources.values(), "labels"]
    Output(options.format).show(hosts, rows, columns, "No hosts. Add some with `scheduler host import FILE`.")


def show(options: Namespace) -> None:
    with connect(options) as scheduler:
        host = scheduler.call("show_host_resources", host=options.host, topic=options.topic)
        host["placements"] = scheduler.listing("placements", host=options.host, kind=_KIND_OF[host["topic"]])
    rows = [{"resource": name, **amounts} for name, amounts in host["resources"].items()]
    for number, node in enumerate(host["numa"]):
        rows += [{"resource": name, "numa_node": number, **node[name]} for name in ("vcpus", "memory_mb")]
    rows += [{"resource": f"pci {pool['kind']}", **pool} for pool in host["pci"]]
    output, columns = Output(options.format), ("resource", "numa_node", "used", "capacity")
    if options.format != "table":
        return output.show(host, rows, columns)
    seen = host["seen_at"] and format_time(host["seen_at"]) if host["monitored"] else "static, sends no heartbeats"
    facts = {name: host[name] for name in _LOCATION} | {"state": _state(host), "last seen": seen}
    for name, value in (facts | {"labels": host["labels"], "failures": host["recent_failures"]}).items():
        if value:
            output.say(f"{name:10} {text_of(value)}")
    output.say()
    print_table([usage(row) for row in rows], (*columns, "utilisation"))
    output.say()
    output.show(None, host["placements"], ("kind", "id", "project", "resources", "moving_to"), "It holds nothing.")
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


def _state(host: Json) -> str:
    return ("up" if host["up"] else "down") + ("" if host["enabled"] else ", disabled")


def _shares(host: Json, titles: dict[str, str]) -> Json:
    return {titles[name]: f"{one['used']}/{one['capacity']}" for name, one in host["resources"].items()}
