"""`scheduler host drain` and `rebalance`: each shows a plan, and begins its moves only on --apply."""

import time
from argparse import Namespace

from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import KINDS, Parser, whole_number
from scheduler.frontends.cli.commands.hosts import services_named, set_enabled
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.output import Output, text_of
from scheduler.frontends.cli.request_spec import request_spec
from scheduler.frontends.cli.terminal import counted
from scheduler.model import Json

_POLL_SECONDS = 0.5
_COLUMNS = ("kind", "id", "source", "dest", "reason")


def declare_drain(parser: Parser) -> None:
    command = parser.add_command("drain", drain, "plan the moves that empty hosts; --apply also disables them")
    command.add_argument("hosts", nargs="*", metavar="host")
    command.add_argument("--rack", metavar="[ZONE/[CELL/]]RACK", help="every host of this rack")
    command.add_topic()
    command.add_flag("--cross-cell", "let placements leave their cell")
    command.add_apply()


def declare_rebalance(parser: Parser) -> None:
    parser.runs(rebalance)
    parser.add_argument("--max-moves", type=whole_number, default=10, metavar="N", help="default: 10")
    parser.add_flag("--repair-only", "only mend what `audit` finds")
    parser.add_argument("--kind", choices=KINDS, default="instance", help="of the request to make room for")
    parser.add_apply()
    parser.add_request_spec("a request to make room for, in place of evening out")


def drain(options: Namespace) -> int:
    _check_wait(options)
    if not (options.hosts or options.rack):
        raise InvalidRequest("name the hosts to drain, or give --rack")
    output = Output(options.format)
    with connect(options) as scheduler:
        names = options.hosts + (_hosts_of_rack(scheduler, options.rack, options.topic) if options.rack else [])
        services = services_named(scheduler, names, options.topic)
        if options.apply:  # First, or new requests could land there behind the plan.
            options.reason = options.reason or "host drain"
            set_enabled(scheduler, services, False, options.reason)
        plan = scheduler.call(
            "plan_evacuation", hosts=names, topic=options.topic or "all", allow_cross_cell_move=options.cross_cell
        )
        stuck = [one | {"source": one["host"], "reason": f"stuck: {one['reason']}"} for one in plan["stuck"]]
        hosts = counted(len(set(names)), "host")
        verdict = f"leaves {len(stuck):,} stuck on {hosts}" if stuck else f"empties {hosts}"
        state = " It is disabled." if len(set(names)) == 1 else " They are disabled."
        remarks = [f"A plan of {counted(len(plan['moves']), 'move')} {verdict}.{state * options.apply}"]
        finished = _show_and_apply(scheduler, options, output, plan, [*plan["moves"], *stuck], remarks)
    return exits.DONE if finished and not stuck else exits.REFUSED


def rebalance(options: Namespace) -> int:
    _check_wait(options)
    fit = request_spec(options) or ({"resources": {"networks": 1}} if options.kind == "network" else None)
    with connect(options) as scheduler:
        plan = scheduler.call(
            "plan_rebalance", max_moves=options.max_moves, fit=fit, kind=options.kind, repair_only=options.repair_only
        )
        remarks = _fit_remarks(plan) if fit else _balance_remarks(plan)
        if not plan["complete"]:
            remarks.append("More could be done: raise --max-moves, or run this again after these.")
        finished = _show_and_apply(scheduler, options, Output(options.format), plan, plan["moves"], remarks)
    return exits.DONE if finished and plan.get("fits", True) and not plan.get("unrepaired") else exits.REFUSED


def _fit_remarks(plan: Json) -> list[str]:
    if not plan["fits"]:
        return ["No plan was found that makes room for it."]
    when = f"after {counted(len(plan['moves']), 'move')}" if plan["moves"] else "already"
    return [f"It fits on {plan['host']} {when}."]


def _balance_remarks(plan: Json) -> list[str]:
    load = plan["peak_load"]
    change = f"takes the fullest host from {load['before']:.0%} to {load['after']:.0%}"
    remark = f"A plan of {counted(len(plan['moves']), 'move')} {change}." if plan["moves"] else "No move would help."
    return [remark, *(f"Not repaired: {breach}" for breach in plan["unrepaired"])]


def _show_and_apply(
    scheduler: Scheduler, options: Namespace, output: Output, plan: Json, rows: list[Json], remarks: list[str]
) -> bool:
    """Show the plan and, on --apply, begin it. False if --wait ran out first."""
    if options.format != "json":
        output.show(plan, rows, _COLUMNS)
    for remark in remarks:
        output.say(remark)
    finished = True
    if options.apply:
        plan = plan | _apply(scheduler, options, plan["moves"])
        unconfirmed, waiting = len(plan["unconfirmed"]), len(plan["waiting"])
        finished = not (options.wait and (unconfirmed or waiting))
        if plan["moves"]:
            begun = counted(len(plan["moves"]) - waiting, "move")
            output.say(f"Began {begun}; {unconfirmed:,} not yet confirmed (see `scheduler move list`).")
        if waiting:
            output.say(f"{waiting:,} must wait: {plan['reason']}")
            output.say("Run this again once the moves under way are confirmed, or use --wait.")
    elif plan["moves"]:
        output.say("Nothing has changed. Add --apply to begin.")
    if options.format == "json":
        output.show(plan, (), ())
    return finished


def _apply(scheduler: Scheduler, options: Namespace, moves: list[Json]) -> Json:
    deadline, waiting = time.monotonic() + options.wait, moves
    planned = {(move["kind"], move["id"]) for move in moves}
    in_flight, cross_cell = False, getattr(options, "cross_cell", None)
    while True:
        step = scheduler.call("begin_moves", moves=waiting, allow_cross_cell_move=cross_cell, reason=options.reason)
        stalled = not in_flight and step["waiting"] == waiting  # No confirmation is left that could make room.
        unconfirmed = [one for one in scheduler.call("list_moves")["moves"] if (one["kind"], one["id"]) in planned]
        waiting, in_flight = step["waiting"], bool(unconfirmed)
        if stalled or not (waiting or unconfirmed) or time.monotonic() >= deadline:
            return {"unconfirmed": unconfirmed, "waiting": waiting, "reason": step["reason"]}
        time.sleep(_POLL_SECONDS)


def _check_wait(options: Namespace) -> None:
    if options.wait and not options.apply:
        raise InvalidRequest("--wait goes only with --apply")


def _hosts_of_rack(scheduler: Scheduler, rack: str, topic: str | None) -> list[str]:
    """The hosts of one rack. A name that racks of several zones or cells share is refused as ambiguous."""
    racks: dict[str, list[str]] = {}
    for host in scheduler.listing("hosts", topic=topic):
        path = "/".join(filter(None, (host["zone"], host["cell"], host["rack"])))
        if host["rack"] and rack in (host["rack"], f"{host['zone']}/{host['rack']}", path):
            racks.setdefault(path, []).append(host["host"])
    if not racks:
        raise NotFound(f"no host is in rack {rack!r}")
    if len(racks) > 1 and rack not in racks:
        raise InvalidRequest(f"there are several racks {rack!r}; give one of {text_of(sorted(racks))}")
    return racks.get(rack) or next(iter(racks.values()))
