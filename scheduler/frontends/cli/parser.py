"""Every command and its arguments. A command's `run` names its function in `commands`."""

import argparse
from collections.abc import Sequence

from scheduler.frontends.cli.arguments import KINDS, SCOPES, Parser, pair, whole_number

_WITH_OWN_PARSER = {"agent": "run the host side on this machine", "nova": "run in place of nova-scheduler"}
_EPILOG = """Start with `scheduler demo`. Exit status: 0 done, 1 refused or a check failed, 2 bad input, 3 a service
could not be reached."""


class _Commands:
    def __init__(self, parser: Parser, dest: str = "subcommand") -> None:
        self.choices = parser.add_subparsers(dest=dest, metavar="COMMAND", required=True, title="commands")

    def add(self, name: str, run: str, summary: str, prints: bool = True, remote: bool = True) -> Parser:
        parser = self._parser(name, summary)
        parser.set_defaults(run=run)
        if prints:
            parser.add_argument("--format", choices=("table", "json", "csv"), default="table")
        # Suppressed, so that what was given before the command's name stands.
        _add_global_options(parser, "later_config_files", remote, default=argparse.SUPPRESS)
        parser.set_defaults(remote=remote)
        return parser

    def group(self, name: str, summary: str) -> "_Commands":
        return _Commands(self._parser(name, summary))

    def _parser(self, name: str, summary: str) -> Parser:
        return self.choices.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")


def parse(argv: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the words left for a command that has a parser of its own."""
    parser = build()
    options, rest = parser.parse_known_args(argv or ["--help"])
    if rest and options.command not in _WITH_OWN_PARSER:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if options.url is not None and not options.remote:
        advice = "set [api] url" if options.command == "agent" else "it runs on this machine"
        parser.error(f"{options.command} takes no --url; {advice}")
    options.config_files = (options.config_files or []) + getattr(options, "later_config_files", [])
    return options, rest


def build() -> Parser:
    parser = Parser(prog="scheduler", description="Places instances, volumes and networks on hosts.", epilog=_EPILOG)
    parser.set_defaults(remote=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    _add_global_options(parser, "config_files", remote=True)
    commands = _Commands(parser, "command")
    commands.add("demo", "demo:run", "watch the service place requests on an example fleet", remote=False)
    commands.add("serve", "", "run the service", prints=False, remote=False)
    _add_requests(commands)
    _add_hosts(commands.group("host", "import, list, change, disable, drain and remove hosts"))
    _add_placements(commands.group("placement", "list placements, or take in those of a running cloud"))
    _add_clusters(commands.group("cluster", "place many nodes together, all or nothing"))
    _add_moves(commands.group("move", "begin, list, confirm and revert moves"))
    _add_plans(commands)
    _add_history(commands)
    _add_replay(commands)
    _add_tokens(commands.group("token", "create, list and revoke tokens of the HTTP API"))
    _add_administration(commands)
    for name, summary in _WITH_OWN_PARSER.items():
        commands.choices.add_parser(name, help=summary, add_help=False)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Slow to import, and so not argparse's own action.

        print(f"scheduler {version('constraint-scheduler')}")
        parser.exit()


def _add_global_options(parser: Parser, files: str, remote: bool, default: str | None = None) -> None:
    parser.add_file(
        "--config-file", "read this file; may be repeated", action="append", dest=files, metavar="FILE", default=default
    )
    if remote:
        parser.add_argument("--url", default=default, help="ask a running service (default: open the database)")
    parser.add_argument("--debug", action="store_true", default=default, help="show logs and tracebacks")


def _add_requests(commands: _Commands) -> None:
    place = commands.add("place", "requests:place", "place one instance, volume or network")
    place.add_kind_and_id()
    place.add_argument("--project", help="the project that owns it and its groups")
    place.add_dry_run()
    place.add_request_spec()

    release = commands.add("release", "requests:release", "free what an id holds")
    release.add_kind_and_id()
    release.add_reason()
    release.add_dry_run()

    explain = commands.add("explain", "explaining:explain", "say why a request went where it did, or nowhere")
    explain.add_kind_and_id()
    explain.add_argument("--host", help="also say why not this host")


def _add_import(commands: _Commands, summary: str) -> None:
    importing = commands.add("import", "imports:run", summary)
    formats = "our JSON or CSV, or lists from the openstack client, RVTools or hscan; - is standard input"
    importing.add_file("file", formats, nargs="+")
    importing.add_flag("--static", "these hosts send no heartbeats, and always count as up")
    importing.add_flag("--merge", "keep what our own files leave out, and correct known placements")
    _add_resource_parts(importing)
    importing.add_flag("--powered-off", "let RVTools' powered-off and suspended VMs take room too")
    importing.add_flag("--sync", "also remove the hosts and placements that the files no longer list")
    importing.add_flag("--apply", "with --sync, do it (default: only show the changes)")
    importing.add_dry_run()


def _add_resource_parts(parser: Parser) -> None:
    for name, summary in (("ratio", "overcommit, such as vcpus=4"), ("reserved", "keep back, such as memory_mb=4096")):
        parser.add_argument(f"--{name}", type=pair, action="append", metavar="RESOURCE=N", help=summary)


def _add_hosts(commands: _Commands) -> None:
    _add_import(commands, "register every host in some files, with what runs on them, or nothing")

    listing = commands.add("list", "hosts:list_all", "list hosts, with what is used of each")
    listing.add_topic()
    listing.add_argument("--zone", help="only this zone")
    listing.add_flag("--definitions", "print the hosts as the JSON that `host import` reads")

    setting = commands.add("set", "hosts:set_fields", "change some fields of hosts, and keep the rest")
    setting.add_argument("hosts", nargs="+", metavar="host")
    setting.add_topic("default: compute, or else the topic that it has")
    setting.add_argument("--label", type=pair, action="append", metavar="NAME=VALUE", help="may be repeated")
    setting.add_argument("--no-label", action="append", metavar="NAME", help="remove this label")
    setting.add_argument("--total", type=pair, action="append", metavar="RESOURCE=N", help="such as vcpus=64")
    _add_resource_parts(setting)
    for name in ("pool", "zone", "cell", "rack"):
        setting.add_argument(f"--{name}")
    setting.add_argument("--cpu-level", type=whole_number, metavar="N")
    setting.add_argument("--patch", metavar="JSON", help="a merge patch of any field, in which null clears one")
    setting.add_dry_run()

    show = commands.add("show", "hosts:show", "show one host in full")
    show.add_argument("host")
    show.add_topic("default: compute, or else the topic that it has")

    for name, summary in (("enable", "let hosts take new requests"), ("disable", "stop new requests going to hosts")):
        command = commands.add(name, "hosts:enable_or_disable", summary)
        command.add_argument("hosts", nargs="+", metavar="host")
        command.add_topic()
        command.add_reason()
        command.add_dry_run()

    drain = commands.add("drain", "plans:drain", "plan the moves that empty hosts; --apply also disables them")
    drain.add_argument("hosts", nargs="*", metavar="host")
    drain.add_argument("--rack", metavar="[ZONE/[CELL/]]RACK", help="every host of this rack")
    drain.add_topic()
    drain.add_flag("--cross-cell", "let placements leave their cell")
    drain.add_apply()

    remove = commands.add("remove", "hosts:remove", "forget a host that holds nothing")
    remove.add_argument("host")
    remove.add_topic()
    remove.add_reason()
    remove.add_flag("--apply", "remove it (default: only say whether it can be)")


def _add_placements(commands: _Commands) -> None:
    listing = commands.add("list", "placements:list_all", "list what is placed")
    listing.add_argument("--kind", choices=KINDS)
    listing.add_argument("--host")

    _add_import(commands, "record what already runs, all or none")


def _add_clusters(commands: _Commands) -> None:
    place = commands.add("place", "clusters:place", "place or grow the cluster that a file describes")
    place.add_file("file", "YAML; - is standard input")
    place.add_argument("--name", help="the cluster's id (default: the one in the file)")
    place.add_argument("--project", help="the project that owns it and its groups")
    place.add_dry_run()

    commands.add("show", "clusters:show", "list a cluster's members").add_argument("cluster")

    release = commands.add("release", "clusters:release", "release a whole cluster, or some members")
    release.add_argument("cluster")
    release.add_argument("--member", action="append", metavar="ID", help="only this one; may be repeated")
    release.add_reason()
    release.add_dry_run()


def _add_moves(commands: _Commands) -> None:
    begin = commands.add("begin", "moves:begin", "move or resize one placement, holding both ends")
    begin.add_kind_and_id()
    begin.add_argument("--dest", metavar="HOST", help="default: the best other host")
    begin.add_argument("--resize", type=pair, action="append", metavar="NAME=N", help="a new amount; may be repeated")
    begin.add_flag("--cross-cell", "let it leave its cell")
    begin.add_reason()
    begin.add_dry_run()

    listing = commands.add("list", "moves:list_all", "list the moves that are neither confirmed nor reverted")
    listing.add_argument("--older-than", type=whole_number, default=0, metavar="SECONDS")

    for name, summary in (("confirm", "end a move at its destination"), ("revert", "end a move at its source")):
        ending = commands.add(name, "moves:end", summary)
        ending.add_kind_and_id()
        ending.add_reason()
        ending.add_dry_run()


def _add_plans(commands: _Commands) -> None:
    rebalance = commands.add("rebalance", "plans:rebalance", "plan moves that repair breaches and even out the load")
    rebalance.add_argument("--max-moves", type=whole_number, default=10, metavar="N", help="default: 10")
    rebalance.add_flag("--repair-only", "only mend what `audit` finds")
    rebalance.add_argument("--kind", choices=KINDS, default="instance", help="of the request to make room for")
    rebalance.add_apply()
    rebalance.add_request_spec("a request to make room for, in place of evening out")

    capacity = commands.add("capacity", "capacity:run", "say how many more would fit, or what failure is survived")
    capacity.add_argument("--kind", choices=KINDS, default="instance")
    capacity.add_argument("--survive", choices=SCOPES, help="could the instances of each of these restart elsewhere?")
    capacity.add_argument("--without", nargs="+", action="extend", metavar="HOST", help="as if these hosts were gone")
    capacity.add_file("--with", "as if the hosts in this file were added", dest="with_file", metavar="FILE")
    capacity.add_request_spec()


def _add_history(commands: _Commands) -> None:
    history = commands.add("history", "history:run", "show what has changed, with who and why")
    history.add_argument("kind", nargs="?", choices=(*KINDS, "host", "project", "pool", "token"), help="default: all")
    history.add_argument("id", nargs="?")
    history.add_argument("--host", help="only what happened to this host, or on it")
    history.add_argument("--project", dest="of_project", metavar="PROJECT", help="only this project's")


def _add_replay(commands: _Commands) -> None:
    replay = commands.add("replay", "replay:run", "run a file of requests on a throw-away database", remote=False)
    replay.add_file("hosts", "JSON or CSV")
    replay.add_file("requests", "JSON Lines or CSV; - is standard input")
    replay.add_argument("--driver", help="constraint, simple, zone or your own (default: as configured)")
    replay.add_argument("--policy", choices=("spread", "pack"), help="of the constraint driver")
    replay.add_flag("--compare", "run every driver and policy, and put them side by side")


def _add_tokens(commands: _Commands) -> None:
    create = commands.add("create", "tokens:create", "create a token, and print it once")
    create.add_argument("name", help="who or what will use it")
    create.add_argument("--role", choices=("reader", "member", "host", "admin"), required=True)
    create.add_argument(
        "--project", dest="token_project", metavar="PROJECT", help="a member needs one; a reader without one sees all"
    )
    create.add_dry_run()

    commands.add("list", "tokens:list_all", "list the tokens that work")

    revoke = commands.add("revoke", "tokens:revoke", "make a token stop working, at once")
    revoke.add_argument("name")
    revoke.add_dry_run()


def _add_administration(commands: _Commands) -> None:
    commands.add("status", "health:status", "show hosts, room, decisions and the outbox at a glance")
    commands.add("audit", "health:audit", "recount usage from the placements, and check every rule")
    set_aside = commands.add("set-aside", "health:set_aside", "list the casts that could not be handled, and why")
    set_aside.add_argument("--limit", type=whole_number, default=100, metavar="N", help="the newest N (default: 100)")

    database = commands.group("db", "look after the database")
    database.add("sync", "database:sync", "create or upgrade the schema", prints=False, remote=False).add_dry_run()
    database.add("purge", "database:purge", "delete history past retention", prints=False, remote=False).add_dry_run()

    completion = commands.add("completion", "completion:run", "print a shell's completion", prints=False, remote=False)
    completion.add_argument("shell", choices=("bash", "zsh", "tcsh"))
