"""`scheduler place` and `release`."""

from argparse import Namespace

from scheduler.exception import NotFound, NoValidHost, OverQuota
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.explanation import show_explanation
from scheduler.frontends.cli.files.requests import PLACING_METHOD
from scheduler.frontends.cli.output import Output, text_of
from scheduler.frontends.cli.request_spec import request_spec
from scheduler.model import Json


def declare_place(parser: Parser) -> None:
    parser.runs(place)
    parser.add_kind_and_id()
    parser.add_argument("--project", help="the project that owns it and its groups")
    parser.add_dry_run()
    parser.add_request_spec()


def declare_release(parser: Parser) -> None:
    parser.runs(release)
    parser.add_kind_and_id()
    parser.add_reason()
    parser.add_dry_run()


def place(options: Namespace) -> None:
    kind, spec, output = options.kind, request_spec(options), Output(options.format)
    args = {f"{kind}_id": options.id, "request_spec": spec, "options": {"dry_run": options.dry_run}}
    with connect(options) as scheduler:
        try:
            placement = scheduler.call(PLACING_METHOD[kind], **args)
        except (NoValidHost, OverQuota):
            if options.dry_run:
                explanation = scheduler.call("explain_request", kind=kind, request_spec=spec) | {"id": options.id}
            else:
                explanation = scheduler.call("explain", kind=kind, id=options.id)
            show_explanation(output, explanation)
            raise
    done = "Would place" if options.dry_run else "Placed"
    output.report(placement, f"{done} {kind} {options.id} on {describe_placement(placement)}")


def release(options: Namespace) -> None:
    with connect(options) as scheduler:
        host = _host_of(scheduler, options.kind, options.id)
        if not options.dry_run:
            scheduler.call("release", kind=options.kind, id=options.id, reason=options.reason)
    done = "Would release" if options.dry_run else "Released"
    sentence = f"{done} {options.kind} {options.id}" + (f" from {host}" if host else ", which held nothing")
    Output(options.format).report({"kind": options.kind, "id": options.id, "host": host}, sentence)


def describe_placement(placement: Json) -> str:
    parts = [placement["host"]]
    if placement["numa_nodes"]:
        parts.append(f"NUMA node {text_of(placement['numa_nodes'])}")
    parts += map(describe_devices, placement["pci"])
    return ", ".join(parts)


def describe_devices(held: Json) -> str:
    amount = f"{held['share']} thousandths of" if "share" in held else held["count"]
    numbers = held.get("devices", ())
    return f"{amount} {held['kind']}" + (f" (device{'s' * (len(numbers) > 1)} {text_of(numbers)})" if numbers else "")


def _host_of(scheduler: Scheduler, kind: str, id_: str) -> str | None:
    try:
        host: str | None = scheduler.call("explain", kind=kind, id=id_).get("host")
    except NotFound:
        return None
    return host
