"""`scheduler load`: what placements really use, for `scheduler rebalance --by load`."""

import contextlib
from argparse import Namespace
from pathlib import Path

from scheduler import limits
from scheduler.exception import Forbidden, InvalidRequest
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import KINDS, Parser, pair, whole_number
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.prometheus import Prometheus
from scheduler.frontends.cli.terminal import counted, note
from scheduler.model import TOPIC_OF, Json

# For inovex's prometheus-libvirt-exporter. Both hosts of a recent migration count, or the guest would look idle. One
# that no host reports any more is left out, and so goes stale.
VCPUS_QUERY = """sum by (instance_id) (
  rate(libvirt_domain_info_cpu_time_seconds_total[10m])
  * on (instance, domain) group_left (instance_id)
  max by (instance, domain, instance_id) (max_over_time(libvirt_domain_openstack_info[10m]))
) and on (instance_id) libvirt_domain_openstack_info"""
LOADS_A_CALL = 2000  # That many always fit in a message.


def declare(parser: Parser) -> None:
    importing = parser.add_command("import", import_from_prometheus, "take in measured use from Prometheus")
    importing.add_argument("prometheus", metavar="PROMETHEUS_URL", help="such as http://127.0.0.1:9090")
    importing.add_argument(
        "--query",
        type=pair,
        action="append",
        metavar="RESOURCE=PROMQL",
        help="one series for each id, in the resource's units (default: vcpus, from the libvirt exporter)",
    )
    importing.add_argument("--id-label", default="instance_id", metavar="LABEL", help="default: instance_id")
    importing.add_argument("--kind", choices=KINDS, default="instance")
    importing.add_file("--token-file", "a bearer token for Prometheus", metavar="FILE")
    importing.add_argument("--timeout", type=whole_number, default=60, metavar="SECONDS", help="default: 60")
    importing.add_dry_run()

    reporting = parser.add_command("report", report, "state the measured use of one placement")
    reporting.add_kind_and_id()
    reporting.add_argument("amounts", type=pair, nargs="+", metavar="RESOURCE=N", help="such as vcpus=1.7")
    reporting.add_dry_run()

    parser.add_command("show", show, "show each host's measured load, and what is stale or missing").add_topic(
        "default: compute"
    )


def import_from_prometheus(options: Namespace) -> int:
    output, loads = Output(options.format), _measure(options)
    result: Json = {"read": len(loads)}
    if not loads:
        output.report(result, "Prometheus has no series for the query.")
        return exits.REFUSED
    if options.dry_run:
        rows = [{"id": load["id"], **{name: round(n, 3) for name, n in load["resources"].items()}} for load in loads]
        output.show(loads, rows, list(dict.fromkeys(name for row in rows for name in row)))
        output.say(f"Would report the use of {counted(len(loads), options.kind)}.")
        return exits.DONE
    with connect(options) as scheduler:
        for start in range(0, len(loads), LOADS_A_CALL):
            scheduler.call("report_load", loads=loads[start : start + LOADS_A_CALL])
        with contextlib.suppress(Forbidden):  # A host's token may report, but not look.
            shown = scheduler.call("show_load", topic=TOPIC_OF[options.kind])
            result |= {name: shown[name] for name in ("measured", "stale", "missing")}
    coverage = f" {_coverage(result)}" if "measured" in result else ""
    output.report(result, f"Read the use of {counted(len(loads), options.kind)}.{coverage}")
    if result.get("measured") == 0:
        note(f"no value of the label {options.id_label}, such as {loads[0]['id']!r}, is the id of a placement")
        return exits.REFUSED
    return exits.DONE


def report(options: Namespace) -> None:
    load = {"kind": options.kind, "id": options.id, "resources": {name: _amount(n) for name, n in options.amounts}}
    if not options.dry_run:
        with connect(options) as scheduler:
            scheduler.call("report_load", loads=[load])
    verb = "Would report" if options.dry_run else "Reported"
    Output(options.format).report(load, f"{verb} the use of {options.kind} {options.id}. It counts if that is placed.")


def show(options: Namespace) -> None:
    with connect(options) as scheduler:
        shown = scheduler.call("show_load", topic=options.topic)
    output, rows = Output(options.format), shown["hosts"]
    if options.format == "table":
        rows = [
            row | {name: f"{row[name]:4.0%}" for name in ("load", "allocated") if row[name] is not None} for row in rows
        ]
    output.show(shown, rows, ("host", "load", "allocated", "measured", "stale", "missing"))
    for line in (_coverage(shown), *(f"Note: {text}" for text in shown["notes"])):
        output.say(line)


def _measure(options: Namespace) -> list[Json]:
    if not options.timeout:
        raise InvalidRequest("--timeout must be at least 1")
    prometheus, label = Prometheus(options.prometheus, _token(options.token_file), options.timeout), options.id_label
    uses: dict[str, dict[str, float]] = {}
    for resource, query in dict(options.query or {"vcpus": VCPUS_QUERY}).items():
        for labels, value in prometheus.query(query):
            if label not in labels:
                has = ", ".join(sorted(labels)) or "none"
                raise InvalidRequest(
                    f"a series for {resource} lacks the label {label}; --id-label may be one of: {has}"
                )
            if resource in uses.get(labels[label], ()):
                raise InvalidRequest(f"{labels[label]!r} has two series for {resource}; use sum by ({label}) (...)")
            if 0 <= value <= limits.AMOUNT:  # Not NaN, which a ratio gives for a guest that has just started.
                uses.setdefault(labels[label], {})[resource] = value
    for warning in prometheus.warnings:
        note(f"Prometheus warns: {warning}")
    return [{"kind": options.kind, "id": id_, "resources": use} for id_, use in sorted(uses.items())]


def _token(path: str | None) -> str | None:
    try:
        token = Path(path).read_text(errors="replace").strip() if path else None
    except OSError as error:
        raise InvalidRequest(f"--token-file {path}: {error.strerror}") from None
    if token is not None and not (token and token.isascii() and token.isprintable()):
        raise InvalidRequest(f"--token-file {path} must hold one token, on one line")
    return token


def _amount(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (amount := float(text)) <= limits.AMOUNT:
            return amount
    raise InvalidRequest(f"{text!r} is not an amount, such as 1.7")


def _coverage(counts: Json) -> str:
    return "Placements measured: {measured:,}; stale: {stale:,}; missing: {missing:,}.".format_map(counts)
