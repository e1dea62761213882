"""`scheduler completion`."""

from argparse import Namespace

import shtab

from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.parser import build


def declare(parser: Parser) -> None:
    parser.runs(run, prints=False, remote=False)
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(options: Namespace) -> None:
    print(shtab.complete(build(), options.shell))
