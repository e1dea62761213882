"""The list of commands. Only the chosen one's modules are imported, so that `--help` is quick."""

import argparse
import pkgutil
from collections.abc import Collection, Sequence

from scheduler.frontends.cli.arguments import Parser

# Each command's summary, and the functions in `commands` that declare its arguments or its subcommands.
COMMANDS = {
    "demo": ("watch the service place requests, or with --serve, try the web console", "demo:declare"),
    "openstack": ("mirror an OpenStack cloud, and show its flavors and its freshness", "openstack:declare"),
    "place": ("place one instance, volume or network", "requests:declare_place"),
    "release": ("free what an id holds", "requests:declare_release"),
    "explain": ("say why a request went where it did, or nowhere", "explaining:declare"),
    "host": (
        "import, list, change, drain, fence and remove hosts",
        "imports:declare",
        "hosts:declare",
        "plans:declare_drain",
        "fencing:declare",
    ),
    "placement": ("list, correct or import placements", "placements:declare", "imports:declare"),
    "cluster": ("place many nodes together, all or nothing", "clusters:declare"),
    "move": ("begin, list, confirm and revert moves", "moves:declare"),
    "rebalance": ("plan moves that repair breaches and even out the load", "balancing:declare_rebalance"),
    "consolidate": ("plan moves that empty hosts, to be switched off", "balancing:declare_consolidate"),
    "load": ("import and show what placements really use", "load:declare"),
    "run": ("start and steer runs: drains, maintenance, recovery and more", "runs:declare"),
    "maintain": ("empty hosts in waves, and run a command for each", "maintain:declare"),
    "capacity": ("say how many more would fit, or what failure is survived", "capacity:declare"),
    "pool": ("list the pools, or change one's projects, policy or spare hosts", "sharing:declare_pool"),
    "project": ("change a project's pool or quota", "sharing:declare_project"),
    "usage": ("show each project against its quota, and when each pool runs out", "usage:declare"),
    "history": ("show what has changed, with who and why", "history:declare"),
    "search": ("find hosts, placements and projects by a part of their name", "finding:declare_search"),
    "replay": ("run a file of requests on a throw-away database", "replay:declare"),
    "token": ("create, list and revoke tokens of the HTTP API", "tokens:declare"),
    "whoami": ("show who you are to the scheduler, and what you may call", "finding:declare_whoami"),
    "status": ("show hosts, room, decisions and the outbox at a glance", "health:declare_status"),
    "audit": ("recount usage from the placements, and check every rule", "health:declare_audit"),
    "set-aside": ("list the casts that could not be handled, and why", "health:declare_set_aside"),
    "db": ("look after the database", "database:declare"),
    "completion": ("print a shell's completion", "completion:declare"),
}
_WITH_OWN_PARSER = {"agent": "run the host side on this machine", "nova": "run in place of nova-scheduler"}
_EPILOG = """Start with `scheduler demo`. Exit status: 0 done, 1 refused or a check failed, 2 bad input, 3 a service
could not be reached."""


def parse(argv: Sequence[str], declared: Collection[str] = ()) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the words left for a command that is not `declared` or has a parser of its own."""
    parser = build(declared)
    options, rest = parser.parse_known_args(argv or ["--help"])
    if options.command in COMMANDS and options.command not in declared:
        return options, rest
    if rest and options.command not in _WITH_OWN_PARSER:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if options.url is not None and not options.remote:
        advice = "set [api] url" if options.command == "agent" else "it runs on this machine"
        parser.error(f"{options.command} takes no --url; {advice}")
    options.config_files = (options.config_files or []) + getattr(options, "later_config_files", [])
    return options, rest


def build(declared: Collection[str] = COMMANDS) -> Parser:
    parser = Parser(prog="scheduler", description="Places instances, volumes and networks on hosts.", epilog=_EPILOG)
    parser.set_defaults(remote=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    parser.add_global_options("config_files", remote=True)
    parser.add_child("command", "serve", "run the service").runs(None, prints=False, remote=False)
    for name, (summary, *functions) in COMMANDS.items():
        command = parser.add_child("command", name, summary, add_help=name in declared)
        if name in declared:
            for function in functions:
                pkgutil.resolve_name(f"scheduler.frontends.cli.commands.{function}")(command)
        else:
            command.add_argument("--debug", action="store_true", default=argparse.SUPPRESS)
    for name, summary in _WITH_OWN_PARSER.items():
        parser.add_child("command", name, summary, add_help=False)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Slow to import, and so not argparse's own action.

        print(f"scheduler {version('constraint-scheduler')}")
        parser.exit()
