"""The command line, which takes the flags that clusters pass to hail."""

import argparse
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import NoReturn

import msgspec

from scheduler.frontends.ganeti.allocator import answer
from scheduler.frontends.ganeti.protocol import MAX_MESSAGE_BYTES, MalformedMessage, read_message
from scheduler.frontends.ganeti.task import AllocatorOptions

_MAX_SECONDS = 3600
_MAX_MEGABYTES = 2**40
_SWITCHES = ("--no-capacity-checks", "--ignore-soft-errors", "--ignore-dynu", "--mond-xen")
_YES, _NO = ("", "yes", "true", "on", "1"), ("no", "false", "off", "0")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")  # Ganeti quotes all output in one line of its own error.


def _parser() -> argparse.ArgumentParser:
    defaults = AllocatorOptions()
    parser = _Parser(
        prog="scheduler-iallocator",
        description="A Ganeti instance allocator, in place of hail.",
        # To ask the terminal for its width, argparse would import shutil and its compressors on every run.
        formatter_class=functools.partial(argparse.HelpFormatter, width=100),
    )
    add = parser.add_argument
    add("file", help="the request that Ganeti wrote, or - for standard input")
    add("--no-capacity-checks", action="store_true", help="check N+1 only as DRBD's memory reserve")
    add("--ignore-soft-errors", action="store_true", help="if nothing else fits, keep only physical limits")
    add("--restrict-allocation-to", metavar="NODE,...", help="put new instances on these nodes only")
    add(
        "--static-kvm-node-memory",
        metavar="MB",
        type=int,
        default=defaults.kvm_node_memory,
        help="the memory that a KVM node needs for itself, or 0 for what it reports (default: %(default)s)",
    )
    add(
        "--search-seconds",
        metavar="SECONDS",
        type=float,
        default=defaults.search_seconds,
        help="how long to search when instances do not fit one at a time (default: %(default)s)",
    )
    for flag in ("--ignore-dynu", "--mond-xen"):
        add(flag, action="store_true", help="accepted for hail's sake; no effect")
    add("--mond", nargs="?", metavar="CHOICE", help="accepted for hail's sake; no effect")
    return parser


def run(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(list(_with_bare_switches(parser, sys.argv[1:] if argv is None else argv)))
    if not 0 <= args.search_seconds <= _MAX_SECONDS:
        parser.error(f"--search-seconds must be from 0 to {_MAX_SECONDS}")
    if not 0 <= args.static_kvm_node_memory <= _MAX_MEGABYTES:
        parser.error(f"--static-kvm-node-memory must be from 0 to {_MAX_MEGABYTES}")
    listed = args.restrict_allocation_to
    options = AllocatorOptions(
        capacity_checks=not args.no_capacity_checks,
        ignore_soft_errors=args.ignore_soft_errors,
        restrict_to=None if listed is None else frozenset(name.strip() for name in listed.split(",")),
        kvm_node_memory=args.static_kvm_node_memory,
        search_seconds=args.search_seconds,
    )
    try:
        message = read_message(_read(args.file))
    except (OSError, MalformedMessage) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    sys.stdout.buffer.write(msgspec.json.encode(answer(message, options)) + b"\n")
    return 0


def _with_bare_switches(parser: argparse.ArgumentParser, words: Sequence[str]) -> Iterator[str]:
    """Ganeti writes each parameter as --NAME=VALUE. An optional value in argparse would swallow the file's name."""
    for word in words:
        flag, _, value = word.partition("=")
        if flag not in _SWITCHES:
            yield word
        elif value.lower() in _YES:
            yield flag
        elif value.lower() not in _NO:
            parser.error(f"{flag} takes yes or no, not {value!r}")


def _read(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1)
    with open(path, "rb") as file:
        return file.read(MAX_MESSAGE_BYTES + 1)
