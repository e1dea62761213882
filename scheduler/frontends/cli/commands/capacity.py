"""`scheduler capacity`."""

import contextlib
import shlex
from argparse import Namespace

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import KINDS, SCOPES, Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.files.recognition import read_hosts
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.request_spec import request_spec
from scheduler.frontends.cli.terminal import counted
from scheduler.model import Json

_VERDICTS = {True: "yes", False: "no", None: "undecided"}


def declare(parser: Parser) -> None:
    parser.runs(run)
    parser.add_argument("--kind", choices=KINDS, default="instance")
    parser.add_argument("--project", help="count within this project's quota, pool and groups")
    parser.add_argument("--flavor", help="a mirrored cloud's flavor, which the options of the request add to")
    parser.add_server_group()
    parser.add_argument("--survive", choices=SCOPES, help="could the instances of each of these restart elsewhere?")
    parser.add_argument("--without", nargs="+", action="extend", metavar="HOST", help="as if these hosts were gone")
    parser.add_file("--with", "as if the hosts in this file were added", dest="with_file", metavar="FILE")
    parser.add_request_spec()


def run(options: Namespace) -> int:
    spec = request_spec(options)
    if bool(spec or options.flavor or options.kind == "network") == bool(options.survive):
        raise InvalidRequest(
            "give either a request, such as --vcpus 4 --memory-mb 8192 or --flavor NAME, or --survive SCOPE"
        )
    added = read_hosts(options.with_file) if options.with_file else None
    what_if = {"without": options.without, "with": added and list(map(_supposed, added.values))}
    with connect(options) as scheduler, added.sent_as("with", alone=False) if added else contextlib.nullcontext():
        if options.survive:
            result = scheduler.call("check_survival", scope=options.survive, **what_if)
        else:
            flavor = {"flavor": options.flavor, "server_group": options.server_group}
            result = scheduler.call("capacity", request_spec=spec, kind=options.kind, **flavor, **what_if)
    output = Output(options.format)
    if options.survive:
        _show_survival(output, result, options.survive)
    else:
        _show_count(output, result)
        if options.flavor and not result["count"]:
            output.say(f"`scheduler explain flavor {shlex.quote(options.flavor)}` says why.")
    if options.without:
        displaced = counted(result["displaced"], "placement")
        output.say(f"That is after restarting {displaced} elsewhere, of which {result['homeless']:,} found no host.")
    return exits.DONE if result.get("survives", True) else exits.REFUSED


def _supposed(host: object) -> object:
    """A host for `--with`. It cannot be down, so one that its file calls down is added as disabled."""
    if not isinstance(host, dict) or not isinstance(host.get("up"), bool):
        return host
    return {name: value for name, value in host.items() if name != "up"} | ({} if host["up"] else {"enabled": False})


def _show_count(output: Output, result: Json) -> None:
    rows = [{"zone": zone, "count": count} for zone, count in result["by_zone"].items()]
    output.show(result, rows, ("zone", "count"))
    output.say(f"{'' if result['exact'] else 'About '}{result['count']:,} more would fit.")
    if "unknown" in result:
        output.say(f"Nova may fit fewer, as the mirror cannot see {' or '.join(result['unknown'])}.")
    if "without_quota" in result:
        output.say(f"The project's quota is the limit: the hosts could take {result['without_quota']:,}.")


def _show_survival(output: Output, result: Json, scope: str) -> None:
    domains = result["domains"]
    rows = [domain | {scope: domain["name"], "survives": _VERDICTS[domain["survives"]]} for domain in domains]
    output.show(result, rows, (scope, "hosts", "instances", "survives", "reason"))
    survived = sum(domain["survives"] is True for domain in domains)
    output.say(f"{survived:,} of {counted(len(domains), scope)} could be lost, one at a time, and all be restarted.")
