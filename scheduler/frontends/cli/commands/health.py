"""`scheduler status`, `audit` and `set-aside`."""

from argparse import Namespace

from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import Parser, whole_number
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, format_time, print_table, usage
from scheduler.frontends.cli.terminal import counted


def declare_status(parser: Parser) -> None:
    parser.runs(status)


def declare_audit(parser: Parser) -> None:
    parser.runs(audit)


def declare_set_aside(parser: Parser) -> None:
    parser.runs(set_aside)
    parser.add_argument("--limit", type=whole_number, default=100, metavar="N", help="the newest N (default: 100)")


def status(options: Namespace) -> None:
    with connect(options) as scheduler:
        state = scheduler.call("status")
    topics = [{"topic": name, **topic} for name, topic in state["topics"].items() if topic["hosts"]]
    resources = [
        {"topic": topic["topic"], "resource": name, **usage(amounts)}
        for topic in topics
        for name, amounts in topic["resources"].items()
    ]
    output, columns = Output(options.format), ("topic", "resource", "used", "capacity", "free")
    if options.format != "table":
        return output.show(state, resources, columns)
    outbox = state["outbox"]
    waited = f", the oldest for {outbox['lag_seconds']:,.0f} s" if outbox["casts"] else ""
    output.say(f"service    {'taking requests' if state['serving'] else 'not running'}")
    output.say(f"driver     {state['driver']}, policy {state['policy']}")
    output.say(f"outbox     {counted(outbox['casts'], 'cast')} waiting{waited}")
    output.say(f"set aside  {counted(state['set_aside'], 'message')}")
    for rows, titles in (
        (topics, ("topic", "hosts", "up", "down", "disabled")),
        (resources, (*columns, "utilisation")),
        (state["decisions"], ("outcome", "kind", "cause", "count")),
    ):
        if rows:
            output.say()
            print_table(rows, titles)
    return None


def audit(options: Namespace) -> int:
    with connect(options) as scheduler:
        result = scheduler.call("audit")
    output, breaches = Output(options.format), result["breaches"]
    output.show(result, breaches, ("check", "subject", "detail"))
    checked = f"{counted(result['placements'], 'placement')} on {counted(result['hosts'], 'host')}"
    if result["ok"]:
        output.say(f"Clean: {checked}.")
        return exits.DONE
    output.say(f"Found {counted(len(breaches), 'fault')} in {checked}. `scheduler rebalance` proposes repairs.")
    return exits.REFUSED


def set_aside(options: Namespace) -> None:
    with connect(options) as scheduler:
        messages = scheduler.call("list_set_aside", limit=options.limit)["messages"]
    rows = (message | {"at": format_time(message["at"])} for message in messages)
    columns = ("at", "method", "args", "request_id", "error", "cause")
    Output(options.format).show(messages, rows, columns, "No message has been set aside.")
