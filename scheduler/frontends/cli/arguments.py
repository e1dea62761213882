"""The parser on which commands are declared, with the arguments that several of them share."""

import argparse
from collections.abc import Callable
from typing import Any, Self, TypeAlias

KINDS = ("instance", "volume", "network")
TOPICS = ("compute", "volume", "network")
SCOPES = ("host", "rack", "cell", "zone")
USUAL_RESOURCES = ("vcpus", "memory_mb", "disk_gb", "gigabytes")
FILE_COMPLETION = {"bash": "_shtab_compgen_files", "zsh": "_files", "tcsh": "f"}  # How shtab completes a path.

Command: TypeAlias = Callable[[argparse.Namespace], int | None]


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)  # An abbreviation would break when an option is added.
        self._children: argparse._SubParsersAction[Self] | None = None

    def runs(self, run: Command | None, prints: bool = True, remote: bool = True) -> Self:
        """Make this a command. One that `prints` takes --format, and a `remote` one takes --url."""
        self.set_defaults(run=run, remote=remote)
        if prints:
            self.add_argument("--format", choices=("table", "json", "csv"), default="table")
        # Suppressed, so that what was given before the command's name stands.
        self.add_global_options("later_config_files", remote, default=argparse.SUPPRESS)
        return self

    def add_command(self, name: str, run: Command, summary: str, prints: bool = True, remote: bool = True) -> Self:
        """Add a subcommand, such as the `list` of `host list`."""
        return self.add_child("subcommand", name, summary).runs(run, prints, remote)

    def add_child(self, dest: str, name: str, summary: str, add_help: bool = True) -> Self:
        if self._children is None:
            self._children = self.add_subparsers(dest=dest, metavar="COMMAND", required=True, title="commands")
        description = f"{summary[0].upper()}{summary[1:]}."
        return self._children.add_parser(name, help=summary, description=description, add_help=add_help)

    def add_global_options(self, files: str, remote: bool, default: str | None = None) -> None:
        summary = "read this file; may be repeated"
        self.add_file("--config-file", summary, action="append", dest=files, metavar="FILE", default=default)
        if remote:
            self.add_argument("--url", default=default, help="ask a running service (default: open the database)")
        self.add_argument("--debug", action="store_true", default=default, help="show logs and tracebacks")

    def add_after_dashes(self) -> None:
        """Keep the words after `--` apart, as `after_dashes`. argparse would give them to the positional arguments."""
        self.set_defaults(after_dashes=[])

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.get_default("after_dashes") is None or "--" not in args:
            return super().parse_known_args(args, namespace)
        dashes = args.index("--")
        options, rest = super().parse_known_args(args[:dashes], namespace)
        options.after_dashes = args[dashes + 1 :]
        return options, rest

    def add_flag(self, name: str, help: str) -> None:
        self.add_argument(name, action="store_true", help=help)

    def add_file(self, name: str, help: str, **settings: Any) -> None:
        self.add_argument(name, help=help, **settings).complete = FILE_COMPLETION  # type: ignore[attr-defined]

    def add_dry_run(self) -> None:
        self.add_flag("--dry-run", "say what would happen, and change nothing")

    def add_reason(self) -> None:
        self.add_argument("--reason", metavar="TEXT", help="why, for `scheduler history`")

    def add_kind_and_id(self) -> None:
        self.add_argument("kind", choices=KINDS)
        self.add_argument("id")

    def add_topic(self, help: str = "only this topic (default: all of them)") -> None:
        self.add_argument("--topic", choices=TOPICS, help=help)

    def add_apply(self) -> None:
        self.add_flag("--apply", "begin the moves (default: only show the plan)")
        self.add_argument(
            "--wait",
            type=whole_number,
            default=0,
            metavar="SECONDS",
            help="with --apply, stay this long for hosts to confirm, beginning later moves as earlier ones end",
        )
        self.add_reason()

    def add_ratio_and_reserved(self) -> None:
        summaries = {"ratio": "overcommit, such as vcpus=4", "reserved": "keep back, such as memory_mb=4096"}
        for name, summary in summaries.items():
            self.add_argument(f"--{name}", type=pair, action="append", metavar="RESOURCE=N", help=summary)

    def add_server_group(self) -> None:
        self.add_argument("--server-group", metavar="GROUP", help="a mirrored server group that the flavor would join")

    def add_request_spec(self, title: str = "the request", spec: str = "a whole request spec") -> None:
        add = self.add_argument_group(title).add_argument
        for resource in USUAL_RESOURCES:
            add(f"--{resource.replace('_', '-')}", type=whole_number, metavar="N")
        add("--resource", type=pair, action="append", metavar="NAME=N", help="any other resource")
        add("--zone", help="an availability zone, or ZONE:HOST to force a host")
        add("--pool", help="a pool of hosts")
        for name, relation in (("require", "must have"), ("forbid", "must not have"), ("prefer", "should have")):
            add(f"--{name}", type=pair, action="append", metavar="LABEL=VALUE", help=f"the host {relation} this")
        add("--group", action="append", metavar="NAME:POLICY[:SCOPE]", help="such as web:anti-affinity:rack")
        add("--near", type=pair, metavar="KIND=ID", help="close to this volume, instance or host")
        add("--within", choices=SCOPES, help="make --near a hard rule")
        add("--numa-nodes", type=whole_number, metavar="N")
        add("--pci", type=pair, action="append", metavar="KIND=N", help="PCI devices")
        add("--pci-share", type=pair, action="append", metavar="KIND=N", help="N thousandths of one PCI device")
        add("--not-movable", action="store_true", help="it leaves its host only once that is fenced")
        add("--spec", metavar="JSON", help=f"{spec}, which the options above add to")


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, such as 4")
    return int(text)


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value
