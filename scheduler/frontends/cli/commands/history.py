"""`scheduler history`."""

from argparse import Namespace

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.arguments import KINDS, Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, format_time, text_of
from scheduler.model import Json

_COLUMNS = ("at", "action", "kind", "id", "topic", "host", "other_host", "project", "actor", "reason", "changes")


def declare(parser: Parser) -> None:
    parser.runs(run)
    parser.add_argument(
        "kind", nargs="?", choices=(*KINDS, "host", "project", "pool", "token", "run"), help="default: all"
    )
    parser.add_argument("id", nargs="?")
    parser.add_argument("--host", help="only what happened to this host, or on it")
    parser.add_argument("--project", dest="of_project", metavar="PROJECT", help="only this project's")


def run(options: Namespace) -> None:
    if options.kind and not options.id:
        raise InvalidRequest(f"name the {options.kind}, as in `scheduler history {options.kind} NAME`")
    filters = {"host": options.host, "project": options.of_project}
    if options.kind in filters:  # With what happened on it or in it, and not only to it.
        if filters[options.kind] not in (None, options.id):
            raise InvalidRequest(f"--{options.kind} names a second {options.kind}; give only one")
        filters[options.kind] = options.id
    else:
        filters |= {"kind": options.kind, "id": options.id}
    with connect(options) as scheduler:
        events = scheduler.listing("events", **filters)
    rows = map(_table_row if options.format == "table" else _row, events)
    Output(options.format).show(events, rows, _COLUMNS, "No event matches. Events are kept for event_retention.")


def _row(event: Json) -> Json:
    changes = [f"{name}: {_value(one['old'])} -> {_value(one['new'])}" for name, one in event["changes"].items()]
    return event | {"at": format_time(event["at"]), "changes": "; ".join(changes)}


def _table_row(event: Json) -> Json:
    """Both hosts share a column, in the order in which the placement went."""
    hosts = event["host"]
    if event["other_host"]:
        hosts = (
            f"{hosts}, {event['other_host']}" if event["action"] == "released" else f"{event['other_host']} -> {hosts}"
        )
    topic = None if event["topic"] == "compute" else event["topic"]
    return _row(event) | {"host": hosts, "other_host": None, "topic": topic}


def _value(value: object) -> str:
    return text_of(value) or "none"
