"""`scheduler placement`, except `import`, which is in `imports`."""

from argparse import Namespace

from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, resource_columns


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        placements = scheduler.listing("placements", kind=options.kind, host=options.host)
    titles = resource_columns(placements)
    rows = (one | {titles[name]: amount for name, amount in one["resources"].items()} for one in placements)
    columns = ("kind", "id", "host", "project", *titles.values(), "numa_nodes", "pci", "cluster", "moving_to")
    Output(options.format).show(placements, rows, columns, "Nothing is placed.")
