"""`scheduler demo`: the real service, on the embedded bus and a throw-away database."""

import functools
from argparse import Namespace
from pathlib import Path

from scheduler import conf as configuration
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


def run(options: Namespace) -> None:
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
    output = Output(options.format)
    output.say(f"Ran the service on the embedded bus with {len(hosts)} hosts, and cast it {len(requests)} requests.")
    output.say("The hosts received these:")
    output.say()
    output.show({"received": rows, "refused": refusals}, rows, ("cast", "id", "asked_for", "went_to"))
    if options.format == "table":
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
