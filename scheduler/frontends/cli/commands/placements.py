"""`scheduler placement`."""

from argparse import Namespace

from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.files.placements import read_placements
from scheduler.frontends.cli.output import Output, resource_columns
from scheduler.frontends.cli.terminal import counted


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        placements = scheduler.listing("placements", kind=options.kind, host=options.host)
    titles = resource_columns(placements)
    rows = (one | {titles[name]: amount for name, amount in one["resources"].items()} for one in placements)
    columns = ("kind", "id", "host", "project", *titles.values(), "numa_nodes", "pci", "cluster", "moving_to")
    Output(options.format).show(placements, rows, columns, "Nothing is placed.")


def import_file(options: Namespace) -> None:
    placements = read_placements(options.file)
    with connect(options) as scheduler, placements.sent_as("placements"):
        result = scheduler.call("import_placements", placements=placements.values, options={"dry_run": options.dry_run})
    summary = counted(result["imported"], "placement")
    summary += f", beside {result['unchanged']:,} known" if result["unchanged"] else ""
    imported = f"Imported {summary}. `scheduler audit` lists any rule that they break."
    Output(options.format).report(result, f"Would import {summary}" if options.dry_run else imported)
