"""`scheduler usage`."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator

from scheduler.exception import Forbidden
from scheduler.frontends.cli.arguments import Parser, whole_number
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, format_time, print_table, usage
from scheduler.frontends.cli.terminal import counted
from scheduler.model import Json

_PROJECT_COLUMNS = ("project", "pool", "resource", "used", "quota")
_POOL_COLUMNS = ("pool", "resource", "used", "capacity", "growth_per_day", "runs_out")


def declare(parser: Parser) -> None:
    parser.runs(run)
    parser.add_argument("--project", dest="owner", metavar="PROJECT", help="only this project, and no pools")
    parser.add_argument("--days", type=whole_number, metavar="N", help="how far back a trend looks (default: 30)")


def run(options: Namespace) -> None:
    trends: Json = {}
    with connect(options) as scheduler:
        projects = scheduler.call("show_usage", project=options.owner)["projects"]
        if options.owner is None:
            with contextlib.suppress(Forbidden):  # A member's token sees its project, and not the fleet.
                trends = scheduler.call("show_trends", days=options.days)
    output, pools = Output(options.format), trends.get("pools", [])
    project_rows = [row for project in projects for row in _project_rows(project)]
    pool_rows = [row for pool in pools for row in _pool_rows(pool)]
    if options.format != "table":
        columns = list(dict.fromkeys(_PROJECT_COLUMNS + _POOL_COLUMNS))
        output.show({"projects": projects, **trends}, project_rows + pool_rows, columns)
    else:
        rows = [usage(row | {"project": row["project"] or "(none)", "capacity": row["quota"]}) for row in project_rows]
        output.show(None, rows, (*_PROJECT_COLUMNS, "utilisation"), "Nothing is placed, and there is no quota.")
        if pool_rows:
            output.say()
            print_table(pool_rows, _POOL_COLUMNS)
    for pool in pools:
        if not pool["enough_history"]:
            output.say(
                f"Pool {pool['pool']} has too little history for a trend: "
                f"{counted(pool['days'], 'day')}, where it needs {trends['min_days']}."
            )


def _project_rows(project: Json) -> Iterator[Json]:
    used, quota = project["used"], project["quota"]
    for name in sorted({*used, *quota}) or (["instances"] if project["pool"] else []):
        yield project | {"resource": name, "used": used.get(name, 0), "quota": quota.get(name)}


def _pool_rows(pool: Json) -> Iterator[Json]:
    for trend in pool["resources"]:
        growth, at = trend["growth_per_day"], trend["runs_out_at"]
        if at is None:
            runs_out = None if growth is None else "not at this rate"
        else:
            runs_out = "full now" if trend["used"] >= trend["capacity"] else format_time(at).partition(" ")[0]
        yield trend | {"pool": pool["pool"], "growth_per_day": growth and round(growth, 1), "runs_out": runs_out}
