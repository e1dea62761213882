"""What a replay prints."""

import contextlib
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence

from scheduler.frontends.cli.files.requests import Line
from scheduler.frontends.cli.output import CsvWriter, Output, bar, json_line, print_table, usage
from scheduler.frontends.cli.terminal import counted, note, printable
from scheduler.manager import Outcome
from scheduler.model import Json

Answered = Sequence[tuple[Line, Outcome]]

_CHART_WIDTH = 60
_LEVELS = "·▁▂▃▄▅▆▇█"


def answer_printer(format: str) -> Callable[[Answered], object]:
    """A function that prints a batch of answers. The table format prints none, and only a summary."""
    if format == "json":
        return lambda answered: sys.stdout.write("".join([f"{json_line(_answer(one))}\n" for _, one in answered]))
    if format == "csv":
        writer = CsvWriter(("line", "method", "id", "host", "error", "message"))
        return lambda answered: writer.write(_row(*pair) for pair in answered)
    return lambda answered: None


def _answer(outcome: Outcome) -> Json:
    if outcome.error:
        return {"error": {"type": type(outcome.error).__name__, "message": str(outcome.error)}}
    return {"result": outcome.result}


def _row(line: Line, outcome: Outcome) -> Json:
    args = line.args if isinstance(line.args, dict) else {}
    ids = (args.get(name) for name in ("instance_id", "volume_id", "network_id", "cluster_id", "id"))
    row: Json = {"line": line.number, "id": next((one for one in ids if isinstance(one, str | int)), None)}
    row["method"] = line.method if isinstance(line.method, str) else None
    if outcome.error:
        return row | {"error": type(outcome.error).__name__, "message": str(outcome.error)}
    return row | {"host": outcome.result.get("host") if isinstance(outcome.result, dict) else None}


@contextlib.contextmanager
def progress(title: str, total: int, shares_terminal: bool) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, unless answers are scrolling past there."""
    if not sys.stderr.isatty() or shares_terminal:
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(escape(printable(title)), total=total)
        yield lambda done: display.advance(task, done)


def contender(summary: Json) -> str:
    return f"{summary['driver']}, {summary['policy']}" if summary["policy"] else str(summary["driver"])


def print_summary(output: Output, summary: Json, first_errors: Sequence[str]) -> None:
    for error in first_errors:
        note(error)
    output.say(
        f"Replayed {counted(summary['requests'], 'request')} on {counted(summary['hosts'], 'host')} "
        f"({contender(summary)}) in {summary['seconds']:.2f} s: {summary['per_second']:,} a second"
    )
    output.say(f"placed   {summary['placed']:,}")
    output.say(f"refused  {summary['refused']:,}{_parts(summary['refused_by'])}")
    if summary["errors"]:
        output.say(f"errors   {sum(summary['errors'].values()):,}{_parts(summary['errors'])}")
    if rows := [{"resource": name, **usage(amounts)} for name, amounts in summary["resources"].items()]:
        output.say()
        print_table(rows, ("resource", "used", "capacity", "utilisation"), output.for_people)
    _chart_over_time(output, [summary])


def print_comparison(output: Output, summaries: Sequence[Json]) -> None:
    resources = sorted({name for one in summaries for name, amounts in one["resources"].items() if amounts["used"]})
    rows = [
        summary
        | {"errors": sum(summary["errors"].values())}
        | {f"{name}_%": _percent(summary["resources"].get(name)) for name in resources}
        for summary in summaries
    ]
    figures = ("placed", "refused", "errors", "before_first_refusal", *(f"{name}_%" for name in resources))
    busy = ("mean_busy_hosts", "peak_busy_hosts") if "timeline" in summaries[0] else ()
    output.show(summaries, rows, ("driver", "policy", *figures, *busy, "per_second"))
    _chart(output, "placed", {contender(one): one["placed"] for one in summaries})
    if any(one["refused"] for one in summaries):  # Many small requests can outnumber a better packing of large ones.
        lasted = (one["requests"] if (first := one["before_first_refusal"]) is None else first for one in summaries)
        _chart(output, "before_first_refusal", dict(zip(map(contender, summaries), lasted, strict=True)))
    _chart_over_time(output, summaries)


def _chart_over_time(output: Output, summaries: Sequence[Json]) -> None:
    if "timeline" not in summaries[0]:
        return
    busy = [[sample["busy_hosts"] for sample in one["timeline"]] for one in summaries]
    totals = ([0, *(sample["refused"] for sample in one["timeline"])] for one in summaries)
    refused = [[after - before for before, after in itertools.pairwise(total)] for total in totals]
    span = f"up to time {summaries[0]['timeline'][-1]['at']:,.10g}"
    for title, series, figure in (("busy hosts", busy, "mean_busy_hosts"), ("refusals", refused, "refused")):
        lines = zip(summaries, _sparklines(series), strict=True)
        rows = [{"run": contender(one), figure: one[figure], f"{title}, {span}": line} for one, line in lines]
        if any(map(any, series)):
            output.say()
            print_table(rows, list(rows[0]), output.for_people)


def _sparklines(series: Sequence[Sequence[int]]) -> list[str]:
    """All on one scale, which starts at 0."""
    width = math.ceil(len(series[0]) / _CHART_WIDTH)
    sums = [[sum(values[start : start + width]) for start in range(0, len(values), width)] for values in series]
    most = max(1, *map(max, sums))
    return ["".join(_LEVELS[math.ceil(value / most * (len(_LEVELS) - 1))] for value in values) for values in sums]


def _chart(output: Output, title: str, figures: dict[str, int]) -> None:
    most = max(figures.values())
    rows = [{"run": run, title: figure, " ": bar(figure, most)} for run, figure in figures.items()]
    output.say()
    print_table(rows, ("run", title, " "), output.for_people)


def _percent(amounts: Json | None) -> float | None:
    return round(100 * amounts["used"] / amounts["capacity"], 1) if amounts and amounts["capacity"] else None


def _parts(counts: dict[str, int]) -> str:
    return f" ({', '.join(f'{name} {count:,}' for name, count in counts.items())})" if counts else ""
