"""`scheduler host list --format csv`, which `host import` reads back."""

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import hosts as hosts_file
from scheduler.frontends.cli.files.inventory import first_few
from scheduler.frontends.cli.files.rows import MAX_COLUMNS
from scheduler.frontends.cli.output import CsvWriter, resource_columns, spreadsheet_cell
from scheduler.frontends.cli.terminal import note
from scheduler.model import SCOPES, Json

_FIRST = ("host", "topic", *reversed(SCOPES[1:]), "enabled", "up")


def write(hosts: list[Json]) -> None:
    """Each host needs its `definition`."""
    figures = {f"{name}:{part}": (name, part) for name in resource_columns(hosts) for part in ("used", "capacity")}
    stated = [hosts_file.row_of(host["definition"]) for host in hosts]
    titles = dict.fromkeys(title for row in stated for title in row)
    totals = resource_columns(hosts).values()
    columns = list(dict.fromkeys([*_FIRST, *figures, "labels", "monitored", "pool", "cpu_level", *totals, *titles]))
    CsvWriter(columns).write(
        host | row | {title: host["resources"].get(name, {}).get(part) for title, (name, part) in figures.items()}
        for host, row in zip(hosts, stated, strict=True)
    )
    if len(columns) > MAX_COLUMNS:
        note(f"this has {len(columns):,} columns, and an import reads at most {MAX_COLUMNS:,}")
    elif lost := _lost(hosts, stated, list(titles)):
        note(f"CSV cannot hold {first_few(lost)} exactly; `scheduler host list --definitions` can")


def _lost(hosts: list[Json], stated: list[Json], titles: list[str]) -> list[str]:
    """The fields that reading the rows back would alter, such as an empty label or text that needed a leading quote."""
    columns = {title: hosts_file.CSV_FORMAT.column(str(spreadsheet_cell(title))) for title in titles}
    order = {title: position for position, title in enumerate(titles)}
    lost = []
    for host, row in zip(hosts, stated, strict=True):
        values: Json = {}
        try:
            for title in sorted(row, key=order.__getitem__):
                if (column := columns[title]) and (cell := str(spreadsheet_cell(row[title])).strip()):
                    into = values.setdefault(column.section, {}) if column.section else values
                    into[column.name] = column.read(cell, title)
            read = hosts_file.host_of(values)
        except InvalidRequest:
            read = {}
        read["resources"] = {name: hosts_file.as_inventory(one) for name, one in read.get("resources", {}).items()}
        differing = [name for name, value in host["definition"].items() if (value or None) != (read.get(name) or None)]
        lost += [f"the {name} of {host['host']}" for name in differing]
    return lost
