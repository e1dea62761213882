"""`scheduler maintain`: a maintenance run, with the operator's command run on each host that it hands over."""

import contextlib
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from scheduler import conf as configuration
from scheduler import limits
from scheduler.exception import InvalidRequest, Unavailable
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import Parser, whole_number
from scheduler.frontends.cli.commands.runs import (
    ACTIVE,
    POLL_SECONDS,
    declare_limits,
    describe_moves,
    print_run,
    start_run,
)
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.host_choice import chosen_hosts, declare_host_choice
from scheduler.frontends.cli.host_commands import HostCommand, exclusive
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.terminal import counted, note
from scheduler.frontends.cli.waves import print_waves
from scheduler.model import Json

OUTAGE_SECONDS = 600  # How long it waits for a service or a database that is away.


def declare(parser: Parser) -> None:
    parser.runs(maintain)
    parser.usage = "%(prog)s [options] [host ...] -- COMMAND [ARGUMENT ...]"
    parser.add_after_dashes()
    declare_host_choice(parser)
    parser.add_flag("--all", "every host")
    parser.add_argument("--run", dest="run_id", metavar="ID", help="go on with this run, and name no hosts")
    declare_limits(parser)
    parser.add_argument("--jobs", type=whole_number, default=16, metavar="N", help="commands at once (default: 16)")
    parser.add_argument(
        "--timeout",
        type=whole_number,
        default=3600,
        metavar="SECONDS",
        help="kill a command after this (default: 3600)",
    )
    parser.add_flag("--dry-run", "show the waves, and change nothing")


def maintain(options: Namespace) -> int:
    _check(options)
    output = Output(options.format)
    with connect(options) as scheduler:
        hosts = _hosts(scheduler, options)
        if options.dry_run:
            return _show_waves(scheduler, options, hosts)
        if odd := [name for name in hosts if name.startswith("-")]:
            raise InvalidRequest(f"the command would take the name of host {odd[0]!r} for an option")
        id_ = options.run_id or _run_for(scheduler, hosts)
        if id_:
            output.say(f"Going on with run {id_}.")
        else:
            id_ = start_run(scheduler, options, "maintenance", hosts)
            output.say(f"Started run {id_}, for {counted(len(hosts), 'host')}.")
        run = scheduler.call("show_run", id=id_)
        path = configuration.state_path(configuration.load(options.config_files)) / f"maintain-{run['id']}.lock"
        with exclusive(path, options.timeout) as lock:
            if scheduler.call("show_run", id=id_)["state"] == "paused":
                scheduler.call("resume_run", id=id_, reason=options.reason)
            run = _Follower(scheduler, options, id_, lock).follow()
            if run["state"] not in ACTIVE:
                path.unlink(missing_ok=True)
    print_run(output, run)
    if run["state"] == "paused":
        output.say("Put that right, and then give the same command again.")
    return exits.DONE if run["state"] == "done" else exits.REFUSED


def _check(options: Namespace) -> None:
    named = bool(options.hosts or options.rack or options.zone)
    if named + options.all + bool(options.run_id) != 1:
        raise InvalidRequest("name the hosts, by themselves or with --rack or --zone, or else give --all or --run")
    if not (options.jobs and options.timeout):
        raise InvalidRequest("--jobs and --timeout must be at least 1")
    if not (options.after_dashes or options.dry_run):
        raise InvalidRequest("give the command after --, such as: scheduler maintain --all -- ./patch")
    if options.after_dashes and not shutil.which(options.after_dashes[0]):
        raise InvalidRequest(f"the command {options.after_dashes[0]!r} is not found, or is not executable")


def _hosts(scheduler: Scheduler, options: Namespace) -> list[str]:
    if options.run_id:
        run = scheduler.call("show_run", id=options.run_id)
        if run["goal"] != "maintenance":
            raise InvalidRequest(f"run {run['id']} has the goal {run['goal']}, and not maintenance")
        return sorted({*run["hosts"]} - {*run["finished"]})
    if options.all:
        return sorted({host["host"] for host in scheduler.listing("hosts")})
    return chosen_hosts(scheduler, options)


def _run_for(scheduler: Scheduler, hosts: list[str]) -> str | None:
    """The active maintenance of exactly these hosts, if there is one."""
    ids = [run["id"] for run in scheduler.listing("runs", active=True) if run["goal"] == "maintenance"]
    return next((id_ for id_ in ids if {*scheduler.call("show_run", id=id_)["hosts"]} == {*hosts}), None)


def _show_waves(scheduler: Scheduler, options: Namespace, hosts: list[str]) -> int:
    plan = scheduler.call(
        "plan_maintenance", hosts=hosts, max_hosts=options.max_hosts, allow_cross_cell_move=options.cross_cell
    )
    return print_waves(Output(options.format), plan)


class _Follower:
    def __init__(self, scheduler: Scheduler, options: Namespace, id_: str, lock: int) -> None:
        self._scheduler = scheduler
        self._options = options
        self._id = id_
        self._lock = lock
        self._output = Output(options.format)
        self._commands: dict[str, HostCommand] = {}
        self._has_failed = False

    def follow(self) -> Json:
        """Return the run once it has ended or a command has failed, and no command is running."""
        try:
            with _progress_bar() as show_progress:
                reason = ""
                while True:
                    self._collect()
                    run: Json = self._call("show_run")
                    show_progress(run)
                    if not self._commands and (self._has_failed or run["state"] not in ACTIVE):
                        return run
                    if run["state"] == "running" and not self._has_failed:
                        self._launch(run["ready"])
                    if run["reason"] not in ("", reason) and not (self._commands or self._has_failed):
                        self._output.say(f"The run is {'paused: ' * (run['state'] == 'paused')}{run['reason']}.")
                    reason = run["reason"]
                    time.sleep(POLL_SECONDS)
        except KeyboardInterrupt:
            still = f", and so does the command for {', '.join(self._commands)}" if self._commands else ""
            note(f"run {self._id} goes on{still}; give the same command again, or `scheduler run cancel {self._id}`")
            raise

    def _launch(self, ready: list[str]) -> None:
        options = self._options
        for name in ready:
            if name not in self._commands and len(self._commands) < options.jobs:
                self._output.say(f"{name} is empty; running the command.")
                self._commands[name] = HostCommand(options.after_dashes, name, options.timeout, self._lock)

    def _collect(self) -> None:
        for name, command in list(self._commands.items()):
            if not command.poll(partial(self._pass_on, name)):
                continue
            del self._commands[name]
            try:
                if command.failure:
                    self._has_failed = True
                    reason = f"the command failed for {name}: {command.failure}"
                    self._output.say(f"T{reason[1:]}.")
                    self._call("pause_run", reason=reason[: limits.REASON_LENGTH])
                else:
                    self._call("finish_host", host=name)
                    self._output.say(f"{name} is finished.")
            except InvalidRequest as error:  # The run was cancelled meanwhile, or the host removed.
                note(str(error))

    def _pass_on(self, name: str, line: str) -> None:
        self._output.say(f"{name}: {line}")

    def _call(self, method: str, **args: Any) -> Any:
        """Each of these methods is safe to repeat."""
        deadline = None
        while True:
            try:
                return self._scheduler.call(method, id=self._id, **args)
            except Unavailable as error:
                if deadline is None:
                    note(f"trying again for {OUTAGE_SECONDS} s: {error}")
                    deadline = time.monotonic() + OUTAGE_SECONDS
                if time.monotonic() > deadline:
                    raise
            time.sleep(4 * POLL_SECONDS)


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[Json], None]]:
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("")

        def show(run: Json) -> None:
            words = f"{len(run['emptying'])} emptying, {len(run['ready'])} ready; moves: {describe_moves(run)}"
            bar.update(task, total=len(run["hosts"]), completed=len(run["finished"]), description=words)

        yield show
