"""`scheduler`. Only the chosen command is imported: `--help` must be quick, and `serve` may have to patch first."""

import argparse
import gc
import os
import pkgutil
import sys
from collections.abc import Sequence

from scheduler.frontends.cli import exits
from scheduler.frontends.cli.parser import parse

_WITH_OWN_ARGUMENTS = {"nova": "scheduler.cmd.nova:main", "agent": "scheduler.frontends.agent.command:main"}
_GC_THRESHOLD = 100_000  # At Python's default, collecting takes an eighth of a replay and frees little.


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    options, rest = parse(words)
    with exits.reporting(options.debug) as exit_status:
        exit_status.code = _run(options, words, rest)
    return exit_status.code


def _run(options: argparse.Namespace, words: Sequence[str], rest: list[str]) -> int:
    if options.command == "serve":
        from scheduler.cmd import serve

        if options.debug:
            os.environ["OS_DEFAULT__DEBUG"] = "true"  # oslo.log's option.
        return serve.main(options.config_files)
    gc.set_threshold(_GC_THRESHOLD)
    if options.command in _WITH_OWN_ARGUMENTS:
        return int(pkgutil.resolve_name(_WITH_OWN_ARGUMENTS[options.command])(rest, options.config_files))
    with exits.short_lived(options.debug):
        options, _ = parse(words, declared=[options.command])
        return int(options.run(options) or exits.DONE)
