"""`scheduler openstack`."""

import contextlib
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from scheduler import conf as configuration
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, resource_columns
from scheduler.frontends.cli.terminal import counted, note
from scheduler.frontends.rpc.timers import Timer
from scheduler.model import Json

_PROGRESS_SECONDS = 5


def declare(parser: Parser) -> None:
    syncing = parser.add_command("sync", sync, "read what has changed in the cloud", remote=False)
    syncing.add_flag("--full", "read everything again")
    parser.add_command("status", status, "show how fresh the mirror is, and what it cannot know")
    listing = parser.add_command("flavors", flavors, "list the flavors, with how many more of each would fit")
    listing.add_argument("--project", help="count on the hosts that this project may use")


def sync(options: Namespace) -> int:
    from scheduler.manager import SchedulerManager  # Most of a second, which the other commands save with --url.

    started = time.monotonic()
    with contextlib.closing(SchedulerManager.from_config(configuration.load(options.config_files))) as manager:
        with _showing_progress() as progress:
            synced = manager.mirror.attachment.sync(options.full, progress)
        report = manager.call("show_mirror")
    seconds, cloud = round(time.monotonic() - started, 1), report["mirror"]["cloud"]
    counts = {"hosts": synced.hosts, "servers": synced.servers, "requests": synced.requests}
    output = Output(options.format)
    output.report(
        {"cloud": cloud, **counts, "seconds": seconds, "unknown": report["unknown"]},
        f"Mirrored {counted(synced.hosts, 'host')} and {counted(synced.servers, 'server')} of {cloud}, "
        f"in {seconds} s and {counted(synced.requests, 'request')}.",
    )
    if options.format == "table":
        _say_unknown(output, report)
    for refusal in synced.refusals:
        note(refusal)
    return exits.REFUSED if synced.refusals else exits.DONE


def status(options: Namespace) -> int:
    with connect(options) as scheduler:
        report = scheduler.call("show_mirror")
    if not report["is_mirror"]:
        raise InvalidRequest(
            "this database mirrors no cloud; set [openstack] cloud, and run `scheduler openstack sync`"
        )
    output, mirror = Output(options.format), report["mirror"]
    output.show(report, [mirror], ("cloud", "age_seconds", "execute", "error"))
    if report["ordered"]:
        output.say(f"Changed here, and not yet in Nova: {', '.join(report['ordered'])}.")
    _say_unknown(output, report)
    return exits.REFUSED if mirror["error"] or not mirror["synced_at"] else exits.DONE


def flavors(options: Namespace) -> None:
    with connect(options) as scheduler:
        listed = [one | _room_for(scheduler.call, one) for one in scheduler.call("list_flavors")["flavors"]]
    titles = resource_columns(one["request_spec"] for one in listed)
    rows = (one | {titles[name]: n for name, n in one["request_spec"]["resources"].items()} for one in listed)
    columns = ("name", *titles.values(), "room_for", "unknown")
    Output(options.format).show(listed, rows, columns, "No flavor is known.")


def _room_for(call: Callable[..., Json], flavor: Json) -> Json:
    """One odd flavor, such as one that asks for nothing, must not hide the others."""
    try:
        counts = call("capacity", flavor=flavor["id"])
    except InvalidRequest as error:
        return {"room_for": None, "unknown": [*flavor["unknown"], str(error)]}
    return {"room_for": counts["count"], "by_zone": counts["by_zone"], "exact": counts["exact"]}


def _say_unknown(output: Output, report: Json) -> None:
    if report["unknown"]:
        output.say("Unknown to the mirror (the options are in [openstack]):")
    for unknown in report["unknown"]:
        output.say(f"- {unknown}")


@contextlib.contextmanager
def _showing_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal, and otherwise a line now and then."""
    is_terminal, timer = sys.stderr.isatty(), Timer(_PROGRESS_SECONDS)
    timer.restart()
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not is_terminal) as bar:
        task = bar.add_task("signing in", total=None)

        def show(what: str, done: int, total: int | None) -> None:
            words = what + (f": {done:,}" if done else "") + (f" of {total:,}" if total else "")
            bar.update(task, total=total or done + 1, completed=done if total else 0, description=words)
            if not is_terminal and timer.is_due():
                note(words)

        yield show
