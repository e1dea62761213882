"""`scheduler placement`, except `import`, which is in `imports`."""

from argparse import Namespace

from scheduler.frontends.cli.arguments import KINDS, Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, resource_columns


def declare(parser: Parser) -> None:
    listing = parser.add_command("list", list_all, "list what is placed")
    listing.add_argument("--kind", choices=KINDS)
    listing.add_argument("--host")


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        placements = scheduler.listing("placements", kind=options.kind, host=options.host)
    titles = resource_columns(placements)
    rows = (one | {titles[name]: amount for name, amount in one["resources"].items()} for one in placements)
    columns = ("kind", "id", "host", "project", *titles.values(), "numa_nodes", "pci", "cluster", "moving_to")
    Output(options.format).show(placements, rows, columns, "Nothing is placed.")
