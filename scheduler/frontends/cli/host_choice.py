"""Choosing hosts by name, by rack or by zone."""

from argparse import Namespace

from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.connection import Scheduler
from scheduler.frontends.cli.output import text_of
from scheduler.model import Json


def declare_host_choice(parser: Parser) -> None:
    parser.add_argument("hosts", nargs="*", metavar="host")
    parser.add_argument("--rack", metavar="[ZONE/[CELL/]]RACK", help="every host of this rack")
    parser.add_argument("--zone", help="every host of this zone, or with --rack, the zone of that rack")


def chosen_hosts(scheduler: Scheduler, options: Namespace, topic: str | None = None) -> list[str]:
    names: list[str] = options.hosts
    if options.rack or options.zone:
        hosts = [host for host in scheduler.listing("hosts", topic=topic) if options.zone in (None, host["zone"])]
        if options.zone and not hosts:
            raise NotFound(f"no host is in zone {options.zone!r}")
        names = names + (_hosts_of_rack(hosts, options.rack) if options.rack else [host["host"] for host in hosts])
    return list(dict.fromkeys(names))


def _hosts_of_rack(hosts: list[Json], rack: str) -> list[str]:
    """A name that racks of several zones or cells share is refused as ambiguous."""
    racks: dict[str, list[str]] = {}
    for host in hosts:
        path = "/".join(filter(None, (host["zone"], host["cell"], host["rack"])))
        if host["rack"] and rack in (host["rack"], f"{host['zone']}/{host['rack']}", path):
            racks.setdefault(path, []).append(host["host"])
    if not racks:
        raise NotFound(f"no host is in rack {rack!r}")
    if len(racks) > 1 and rack not in racks:
        raise InvalidRequest(f"there are several racks {rack!r}; give one of {text_of(sorted(racks))}")
    return racks.get(rack) or next(iter(racks.values()))
