"""`scheduler search` and `scheduler whoami`."""

from argparse import Namespace

from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import Parser, whole_number
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, text_of


def declare_search(parser: Parser) -> None:
    parser.runs(search)
    parser.add_argument("text", help="a part of a name or an id")
    parser.add_argument("--limit", type=whole_number, metavar="N", help="the most of each sort (default: 50)")


def declare_whoami(parser: Parser) -> None:
    parser.runs(whoami)


def search(options: Namespace) -> int:
    with connect(options) as scheduler:
        found = scheduler.call("search", text=options.text, limit=options.limit)
    rows = [
        *({"kind": "host", "id": host["host"], "topic": host["topic"]} for host in found["hosts"]),
        *found["placements"],
        *({"kind": "project", "id": one["project"], **one} for one in found["projects"]),
    ]
    output = Output(options.format)
    output.show(found, rows, ("kind", "id", "topic", "outcome", "host", "project"), "Nothing matches.")
    if not found["complete"]:
        output.say("More match. Give more of the name, or a higher --limit.")
    return exits.DONE if rows else exits.REFUSED


def whoami(options: Namespace) -> None:
    with connect(options) as scheduler:
        caller = scheduler.call("show_caller")
    who = caller["actor"] + (f", of project {caller['project']}," if caller["project"] else "")
    result = {name: caller[name] for name in ("actor", "project", "methods")}
    Output(options.format).report(result, f"{who} may call: {text_of(caller['methods'])}")
