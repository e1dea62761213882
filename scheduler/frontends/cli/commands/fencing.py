"""`scheduler host fence` and `unfence`."""

from argparse import Namespace

from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.commands.hosts import services_named
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.terminal import note

_SUMMARIES = {
    "fence": "vouch that hosts are off, so that their instances may restart elsewhere",
    "unfence": "let fenced hosts be up again",
}


def declare(parser: Parser) -> None:
    for name, summary in _SUMMARIES.items():
        command = parser.add_command(name, fence_or_unfence, summary)
        command.add_argument("hosts", nargs="+", metavar="host")
        command.add_reason()
        command.add_dry_run()


def fence_or_unfence(options: Namespace) -> None:
    fenced = options.subcommand == "fence"
    with connect(options) as scheduler:
        services = services_named(scheduler, options.hosts, None)
        was_fenced = {service["host"]: service["fenced"] for service in services}
        for name in () if options.dry_run else was_fenced:
            scheduler.call(f"{options.subcommand}_host", host=name, reason=options.reason)
    change = f"would be {options.subcommand}d" if options.dry_run else f"{options.subcommand}d"
    rows = [{"host": name, "change": "none" if was == fenced else change} for name, was in was_fenced.items()]
    Output(options.format).show(rows, rows, ("host", "change"))
    for name in dict.fromkeys(one["host"] for one in services if fenced and one["up"] and one["monitored"]):
        note(f"{name} has sent a heartbeat lately; unless it is off, an instance that restarts would run twice")
