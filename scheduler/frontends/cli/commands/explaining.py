"""`scheduler explain`."""

from argparse import Namespace

from oslo_config import cfg

from scheduler.exception import NotFound
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.explanation import show_explanation
from scheduler.frontends.cli.output import Output
from scheduler.frontends.nova import records
from scheduler.model import Json


def declare(parser: Parser) -> None:
    parser.runs(explain)
    parser.add_kind_and_id()
    parser.add_argument("--host", help="also say why not this host")


def explain(options: Namespace) -> None:
    explanation = _from_nova_mode(options) if options.kind == "instance" and options.url is None else None
    if explanation is None:
        with connect(options) as scheduler:
            explanation = scheduler.call("explain", kind=options.kind, id=options.id, host=options.host)
    show_explanation(Output(options.format), explanation)


def _from_nova_mode(options: Namespace) -> Json | None:
    """Nova mode's explanation, if any. It is tried first, as the `[database]` of a nova.conf is not ours to open."""
    try:
        return records.explain(options.config_files, options.id, options.host)
    except NotFound:
        if records.is_nova_config(options.config_files):
            raise
    except (cfg.Error, OSError, UnicodeDecodeError):
        pass  # A file that was named is read again as ours, and its fault reported then.
    return None
