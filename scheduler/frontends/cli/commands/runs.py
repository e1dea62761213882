"""`scheduler run`."""

import time
from argparse import Namespace

from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import Parser, whole_number
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.host_choice import chosen_hosts, declare_host_choice
from scheduler.frontends.cli.output import Output, format_time, text_of
from scheduler.frontends.cli.terminal import counted, note
from scheduler.model import Json

POLL_SECONDS = 0.25
ACTIVE = ("running", "paused")
_GOALS = ("drain", "maintenance", "recover", "rebalance", "consolidate")


def declare(parser: Parser) -> None:
    starting = parser.add_command("start", start, "start a run, which the service carries through")
    starting.add_argument("goal", choices=_GOALS)
    declare_host_choice(starting)
    declare_limits(starting)
    starting.add_argument("--max-moves", type=whole_number, metavar="N", help="make at most this many moves in all")
    starting.add_argument("--by", choices=("allocation", "load"), help="what a rebalance evens out")
    starting.add_dry_run()
    _declare_wait(starting)

    showing = parser.add_command("show", show, "show how far a run is, and what it waits for")
    showing.add_argument("id")
    _declare_wait(showing)

    parser.add_command("list", list_all, "list the runs").add_flag("--active", "only those running or paused")

    finishing = parser.add_command("finish", finish, "say that ready hosts are maintained, which enables them again")
    finishing.add_argument("id")
    finishing.add_argument("hosts", nargs="+", metavar="host")
    finishing.add_reason()
    finishing.add_dry_run()

    for name, summary in {
        "pause": "begin no more moves, and hand over no more hosts",
        "resume": "let a paused run go on",
        "cancel": "end a run, and enable the hosts that it disabled, ready ones too",
    }.items():
        command = parser.add_command(name, control, summary)
        command.add_argument("id")
        command.add_reason()
        command.add_dry_run()


def declare_limits(parser: Parser) -> None:
    parser.add_argument("--max-hosts", type=whole_number, metavar="N", help="empty at most this many hosts at once")
    parser.add_argument(
        "--max-parallel", type=whole_number, metavar="N", help="moves under way at once (default: [runs] max_parallel)"
    )
    parser.add_flag("--cross-cell", "let placements leave their cell and zone")
    parser.add_reason()


def _declare_wait(parser: Parser) -> None:
    summary = "stay up to this long, until the run ends, pauses or has a host ready"
    parser.add_argument("--wait", type=whole_number, default=0, metavar="SECONDS", help=summary)


def start(options: Namespace) -> int:
    with connect(options) as scheduler:
        hosts = chosen_hosts(scheduler, options) or None
        id_ = start_run(scheduler, options, options.goal, hosts)
        if not options.dry_run:
            return _report(scheduler, options, id_)
    Output(options.format).report({"id": id_}, f"Would start run {id_} ({options.goal}).")
    return exits.DONE


def start_run(scheduler: Scheduler, options: Namespace, goal: str, hosts: list[str] | None) -> str:
    started = scheduler.call(
        "start_run",
        goal=goal,
        hosts=hosts,
        max_hosts=options.max_hosts,
        max_moves=getattr(options, "max_moves", None),
        by=getattr(options, "by", None),
        max_parallel=options.max_parallel,
        allow_cross_cell_move=options.cross_cell,
        reason=options.reason,
        dry_run=options.dry_run,
    )
    if not (options.dry_run or scheduler.call("status")["serving"]):
        if not scheduler.mirror:
            note(
                "no service is running, so no host hears of the moves; start `scheduler serve`, or confirm them by hand"
            )
        elif options.command == "run" and not options.wait:
            note(f"no service is running, so the run goes on only under `scheduler run show {started['id']} --wait N`")
    return str(started["id"])


def show(options: Namespace) -> int:
    with connect(options) as scheduler:
        return _report(scheduler, options, options.id)


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        runs = scheduler.listing("runs", active=options.active)
    rows = (run | run["moves"] | {"started_at": format_time(run["started_at"])} for run in runs)
    columns = ("id", "goal", "state", "started_at", "actor", "confirmed", "failed", "under_way", "reason")
    Output(options.format).show(runs, rows, columns, "No run is active." if options.active else "There is no run.")


def finish(options: Namespace) -> None:
    with connect(options) as scheduler:
        for dry_run in (True,) if options.dry_run else (True, False):  # So that one wrong name finishes none.
            for name in options.hosts:
                scheduler.call("finish_host", id=options.id, host=name, reason=options.reason, dry_run=dry_run)
        _report_change(scheduler, options, f"finish {text_of(options.hosts)} in")


def control(options: Namespace) -> None:
    with connect(options) as scheduler:
        scheduler.call(f"{options.subcommand}_run", id=options.id, reason=options.reason, dry_run=options.dry_run)
        _report_change(scheduler, options, options.subcommand)


def _report_change(scheduler: Scheduler, options: Namespace, change: str) -> None:
    output = Output(options.format)
    if options.dry_run:
        output.say(f"Would {change} run {options.id}.")
    print_run(output, scheduler.call("show_run", id=options.id))


def _report(scheduler: Scheduler, options: Namespace, id_: str) -> int:
    """Print the run. With --wait, the exit status is 0 only if it is done or has a host ready."""
    deadline = time.monotonic() + options.wait
    run = scheduler.call("show_run", id=id_)
    while run["state"] == "running" and not run["ready"] and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        run = scheduler.call("show_run", id=id_)
    print_run(Output(options.format), run)
    got_there = run["state"] == "done" or (run["state"] == "running" and run["ready"])
    return exits.DONE if got_there or not (options.wait or run["state"] == "failed") else exits.REFUSED


def print_run(output: Output, run: Json) -> None:
    if output.format != "table":
        output.show(run, [run | run["moves"]], ("id", "goal", "state", "reason", "ready", *run["moves"]))
        return
    state = {"failed": "has failed", "cancelled": "was cancelled"}.get(run["state"], f"is {run['state']}")
    output.say(f"Run {run['id']} ({run['goal']}) {state}{': ' * bool(run['reason'])}{run['reason']}.")
    output.say(f"Moves: {describe_moves(run)}.")
    if run["goal"] == "maintenance":
        output.say(f"Finished: {len(run['finished']):,} of {counted(len(run['hosts']), 'host')}.")
    for title in ("emptying", "ready"):
        if run[title]:
            output.say(f"{title.capitalize()}: {text_of(run[title])}.")
    if run["stuck"]:
        output.say("Stuck:")
        output.show(run, run["stuck"], ("kind", "id", "host", "reason"))


def describe_moves(run: Json) -> str:
    counts = run["moves"].items()
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts if count or name == "confirmed")
