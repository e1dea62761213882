"""The arguments of `scheduler agent`, and the host object that they describe."""

import argparse
import json
import shutil
import socket
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.agent import machine
from scheduler.model import MAIN_RESOURCE, SCOPES, Json
from scheduler.schema.hosts import parse_host


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scheduler agent",
        usage="%(prog)s [options] -- COMMAND [ARGUMENT ...]",
        description="Register this machine, send its heartbeats, and give each of its casts to COMMAND as JSON on "
        "standard input. It uses the configuration's transport_url, or without one, the HTTP API.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--host", metavar="NAME", help="the name to register (default: this machine's)")
    add("--topic", choices=MAIN_RESOURCE, help="what the host serves (default: compute)")
    for scope in reversed(SCOPES[1:]):
        add(f"--{scope}", metavar="NAME", help=f"the host's {scope}")
    add("--label", type=_label, action="append", default=[], metavar="NAME=VALUE", help="a label; may be repeated")
    add("--host-file", type=Path, metavar="FILE", help="a host object in JSON, laid over what is discovered")
    add("--disk", type=Path, default=Path("/"), metavar="PATH", help="the file system to offer (default: /)")
    add("--jobs", type=partial(_positive, 256), default=4, metavar="N", help="commands to run at once (default: 4)")
    add(
        "--timeout",
        type=partial(_positive, 1_000_000),
        default=3600,
        metavar="SECONDS",
        help="for each command (default: 3600)",
    )
    add("--dry-run", action="store_true", help="print the host object, and register nothing")
    add("command", nargs="*", metavar="COMMAND", help="exit status 0 means done, and any other, failed")
    options = parser.parse_args(arguments)
    if not options.command and not options.dry_run:
        parser.error("give the command that builds what is placed here; to only try the agent out, end with: -- cat")
    if options.command and not shutil.which(options.command[0]):
        parser.error(f"{options.command[0]!r} is not an executable file; give a program and its arguments, no shell")
    return options


def describe_host(options: argparse.Namespace) -> Json:
    """The host object to register. Flags override the host file, which overrides what is discovered."""
    stated = _read(options.host_file) if options.host_file else {}
    stated |= {name: value for name in ("topic", *SCOPES) if (value := getattr(options, name)) is not None}
    stated = {"host": socket.gethostname(), "topic": "compute", **stated}
    try:
        found = machine.discover(stated["topic"], options.disk)
    except OSError as error:
        raise InvalidRequest(f"cannot measure this machine: {error}") from None
    host = {**stated, **{name: value for name, value in found.items() if name not in stated}}
    if isinstance(resources := stated.get("resources"), dict):
        host["resources"] = found["resources"] | {
            name: {"total": found["resources"].get(name), **amount} if isinstance(amount, dict) else amount
            for name, amount in resources.items()
        }
    parse_host(host)
    if options.label:
        host["labels"] = host.get("labels", {}) | dict(options.label)
        parse_host(host)
    return host


def _read(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            content = file.read(limits.MESSAGE_BYTES + 1)
        if len(content) > limits.MESSAGE_BYTES:
            raise ValueError(f"it is larger than the limit of {limits.MESSAGE_BYTES} bytes")
        stated = msgspec.convert(json.loads(content), Json)
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"cannot read a host object from {path}: {error}") from None
    return {name: value for name, value in stated.items() if value is not None}


def _label(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"write {text!r} as NAME=VALUE, such as ssd=true")
    return name, value


def _positive(maximum: int, text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= maximum):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {maximum}")
    return int(text)
