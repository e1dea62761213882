"""`scheduler nova serve|check|export|dashboard`. Nova is imported late, since it reads `sys.argv` as it loads."""

import argparse
import importlib.util
import logging
import sys
import warnings
from pathlib import Path

from oslo_config import cfg

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.terminal import note
from scheduler.frontends.nova import releases

MANAGER = "scheduler.frontends.nova.manager.SchedulerManager"


def main(argv: list[str], config_files: list[str]) -> int:
    parser = _parser()
    options, rest = parser.parse_known_args(argv)
    if rest and options.command != "serve":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if importlib.util.find_spec("nova") is None:
        raise InvalidRequest("Nova is not installed here; install constraint-scheduler beside nova-scheduler")
    if reason := releases.why_unsupported(releases.installed()):
        note(reason)
        return exits.REFUSED
    options.files = files = [*config_files, *options.config_file]
    if not (files or options.config_dir or cfg.find_config_files("nova", "nova-scheduler")):
        raise InvalidRequest("found no nova.conf; name it with --config-file")
    named = [f"--config-file={name}" for name in files] + [f"--config-dir={name}" for name in options.config_dir]
    sys.argv = ["nova-scheduler", *named, *rest]
    try:
        return int(options.run(options))
    except cfg.Error as error:
        raise InvalidRequest(str(error)) from error


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="scheduler nova", description="Run in place of nova-scheduler, from the same nova.conf.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, title="commands")
    for run, summary in (
        (serve, "answer Nova's scheduler topic; takes nova-scheduler's own options too"),
        (check, "say whether this cloud's configuration is supported"),
        (export, "write the cloud as a hosts file and a placements file"),
        (dashboard, "serve this controller's decisions as web pages, and as metrics"),
    ):
        command = commands.add_parser(run.__name__, help=summary, description=summary)
        command.set_defaults(run=run)
        command.add_argument("--config-file", action="append", default=[], metavar="FILE", help="nova.conf")
        command.add_argument("--config-dir", action="append", default=[], metavar="DIR", help="as for Nova")
        if run is check:
            command.add_argument("--format", choices=("table", "json", "csv"), default="table")
        if run is export:
            command.add_argument("directory", type=Path, help="gets hosts.json and placements.json")
    return parser


def serve(options: argparse.Namespace) -> int:
    from nova.cmd import scheduler as nova_scheduler  # isort: split

    from nova import service
    from nova.scheduler import request_filter

    from scheduler.frontends.nova.service import drain_before_stopping

    releases.remember_service_versions(request_filter)
    drain_before_stopping()
    service.SERVICE_MANAGERS["nova-scheduler"] = MANAGER
    nova_scheduler.main()
    return exits.DONE


def check(options: argparse.Namespace) -> int:
    _load_nova()
    from scheduler.frontends.nova.check import FAILED, UNREACHABLE, Finding, findings

    rows = [finding._asdict() for finding in findings()]
    output, results = Output(options.format), {row["result"] for row in rows}
    output.show(rows, rows, Finding._fields)
    if FAILED in results:
        output.say("Not supported as configured: see the failed rows.")
        return exits.REFUSED
    if UNREACHABLE in results:
        output.say("The configuration is supported, but something could not be reached from here.")
        return exits.UNREACHABLE
    output.say("Supported. Stop nova-scheduler and start `scheduler nova serve`.")
    return exits.DONE


def export(options: argparse.Namespace) -> int:
    _load_nova()
    from scheduler.frontends.nova.export import write_cloud

    print(write_cloud(options.directory))
    return exits.DONE


def dashboard(options: argparse.Namespace) -> int:
    from scheduler.frontends.nova.dashboard import serve_dashboard
    from scheduler.frontends.nova.options import read_options

    serve_dashboard(read_options(options.files, options.config_dir), note)
    return exits.DONE


def _load_nova() -> None:
    """Set Nova up as its scheduler would be, with its warnings kept out of our output."""
    warnings.simplefilter("ignore")
    logging.disable()
    from nova.cmd import scheduler as nova_scheduler

    nova_scheduler.config.parse_args(sys.argv, configure_db=False)
    for group in ("database", "api_database"):  # Say at once that a database is away.
        nova_scheduler.CONF.set_override("max_retries", 1, group)
        nova_scheduler.CONF.set_override("retry_interval", 0, group)
    nova_scheduler.config.main_db_api.configure(nova_scheduler.CONF)
    nova_scheduler.config.api_db_api.configure(nova_scheduler.CONF)
    nova_scheduler.objects.register_all()
