"""`scheduler demo`: the real service, on the embedded bus and a throw-away database. `demo_console` has --serve."""

import functools
from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from scheduler import conf as configuration
from scheduler.conf.api import DEFAULT_PORT
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.commands.requests import describe_placement
from scheduler.frontends.cli.explanation import show_explanation
from scheduler.frontends.cli.files.recognition import read_hosts
from scheduler.frontends.cli.files.requests import read_requests
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.scratch import scratch_conf
from scheduler.frontends.rpc.embedded import embedded_service
from scheduler.model import Json

_DATA = Path(__file__).parents[1] / "data"


def declare(parser: Parser) -> None:
    parser.runs(run, remote=False)
    parser.add_flag("--serve", "serve the web console on a made-up cloud with simulated hosts, until Ctrl-C")
    parser.add_argument("--port", type=_port, help=f"with --serve, the port on 127.0.0.1 (default: {DEFAULT_PORT})")


def run(options: Namespace) -> None:
    if options.serve:
        from scheduler.frontends.cli.commands import demo_console  # Only it needs the web server's libraries.

        demo_console.serve(Output(options.format), options.port or DEFAULT_PORT)
    elif options.port:
        raise InvalidRequest("--port goes only with --serve")
    else:
        _place_examples(Output(options.format))


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise ArgumentTypeError(f"{text!r} is not a port; give a number from 1 to 65535")
    return int(text)


def _place_examples(output: Output) -> None:
    hosts = read_hosts(str(_DATA / "fleet.json")).values
    requests = read_requests(str(_DATA / "requests.jsonl"))
    received: list[Json] = []
    with scratch_conf(configuration.defaults()) as conf, embedded_service(conf) as service:
        service.client.call("import_hosts", hosts=hosts, static=True)
        for host in hosts:
            service.attach(host.get("topic", "compute"), host["host"], functools.partial(_receive, received))
        for line in requests:
            service.client.cast(line.method, **line.args)
        service.drain()
        rows = list(map(_row, received))
        refused = service.client.call("list_decisions", outcome="refused")["decisions"]
        refusals = [service.client.explain(decision["kind"], decision["id"]) for decision in refused]
    output.say(f"Ran the service on the embedded bus with {len(hosts)} hosts, and cast it {len(requests)} requests.")
    output.say("The hosts received these:")
    output.say()
    output.show({"received": rows, "refused": refusals}, rows, ("cast", "id", "asked_for", "went_to"))
    if output.format == "table":
        for refusal in refusals:
            output.say()
            show_explanation(output, refusal)


def _receive(received: list[Json], method: str, args: Json) -> None:
    received.append({"cast": method, **args["placement"], "request_spec": args["request_spec"]})


def _row(cast: Json) -> Json:
    spec = cast["request_spec"]
    requested = [f"{amount} {name}" for name, amount in spec.get("resources", {}).items()]
    requested += [f"{group['scope']} {group['policy']}" for group in spec.get("groups", ())]
    requested += [f"{name}={value}" for name, value in spec.get("require", {}).items()]
    requested += [f"near {spec['near']['volume']}"] if "near" in spec else []
    requested += [f"{devices['count']} {devices['kind']}" for devices in spec.get("pci", ())]
    return cast | {"asked_for": requested, "went_to": describe_placement(cast)}
