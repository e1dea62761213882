"""`scheduler completion`."""

from argparse import Namespace

import shtab

from scheduler.frontends.cli import parser


def run(options: Namespace) -> None:
    print(shtab.complete(parser.build(), options.shell))
