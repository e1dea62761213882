"""`scheduler explain`."""

from argparse import Namespace

from oslo_config import cfg

from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.cli.arguments import KINDS, Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.explanation import show_explanation
from scheduler.frontends.cli.output import Output
from scheduler.frontends.nova import records
from scheduler.model import Json


def declare(parser: Parser) -> None:
    parser.runs(explain)
    parser.add_argument("kind", choices=(*KINDS, "flavor"), help="for a mirrored flavor, say whether one would fit")
    parser.add_argument("id")
    parser.add_argument("--host", help="also say why not this host")
    parser.add_argument("--project", help="for a flavor, the project that would boot it")
    parser.add_argument("--zone", help="for a flavor, the zone that it would ask for")
    parser.add_server_group()


def explain(options: Namespace) -> None:
    if options.kind == "flavor":
        return _explain_flavor(options)
    if options.project or options.zone or options.server_group:
        raise InvalidRequest("--project, --zone and --server-group go only with a flavor")
    explanation = _from_nova_mode(options) if options.kind == "instance" and options.url is None else None
    if explanation is None:
        with connect(options) as scheduler:
            explanation = scheduler.call("explain", kind=options.kind, id=options.id, host=options.host)
    return show_explanation(Output(options.format), explanation)


def _explain_flavor(options: Namespace) -> None:
    spec = {"availability_zone": options.zone, "require": options.host and {"host": options.host}}
    with connect(options) as scheduler:
        explanation = scheduler.call(
            "explain_request", flavor=options.id, server_group=options.server_group, request_spec=spec
        )
    verdict = "would fit" if explanation["outcome"] == "placed" else "would not fit"
    show_explanation(Output(options.format), explanation, f"flavor {options.id} {verdict}")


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
