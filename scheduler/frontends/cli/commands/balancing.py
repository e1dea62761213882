"""`scheduler rebalance` and `consolidate`: each shows a plan, and begins its moves only on --apply."""

from argparse import Namespace

from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import KINDS, Parser, whole_number
from scheduler.frontends.cli.commands.hosts import services_named, set_enabled
from scheduler.frontends.cli.commands.plans import check_wait, show_and_apply
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, text_of
from scheduler.frontends.cli.request_spec import request_spec
from scheduler.frontends.cli.terminal import counted
from scheduler.model import Json

_CUT_SHORT = "More could be done: raise --max-moves, or run this again after these."


def declare_rebalance(parser: Parser) -> None:
    parser.runs(rebalance)
    parser.add_argument("--max-moves", type=whole_number, default=10, metavar="N", help="default: 10")
    parser.add_argument("--by", choices=("allocation", "load"), help="what to even out (default: allocation)")
    parser.add_flag("--repair-only", "only mend what `audit` finds")
    parser.add_flag("--cross-cell", "let placements leave their cell and zone")
    parser.add_argument("--kind", choices=KINDS, default="instance", help="of the request to make room for")
    parser.add_apply()
    parser.add_request_spec("a request to make room for, in place of evening out")


def declare_consolidate(parser: Parser) -> None:
    parser.runs(consolidate)
    parser.add_argument("--max-moves", type=whole_number, metavar="N", help="default: as many as it takes")
    parser.add_apply()


def rebalance(options: Namespace) -> int:
    check_wait(options)
    fit = request_spec(options) or ({"resources": {"networks": 1}} if options.kind == "network" else None)
    with connect(options) as scheduler:
        plan = scheduler.call(
            "plan_rebalance",
            max_moves=options.max_moves,
            fit=fit,
            kind=options.kind,
            repair_only=options.repair_only,
            by=options.by,
            allow_cross_cell_move=options.cross_cell,
            move_groups=True,
        )
        remarks = _fit_remarks(plan) if fit else _balance_remarks(plan)
        if not plan["complete"]:
            remarks.append(_CUT_SHORT)
        finished = show_and_apply(scheduler, options, Output(options.format), plan, plan["moves"], remarks)
    is_blind = "load" in plan and not plan["load"]["measured"] and any(plan["load"].values())
    succeeded = finished and plan.get("fits", True) and not (plan.get("unrepaired") or is_blind)
    return exits.DONE if succeeded else exits.REFUSED


def consolidate(options: Namespace) -> int:
    check_wait(options)
    with connect(options) as scheduler:
        plan = scheduler.call("plan_consolidation", max_moves=options.max_moves)
        sources, spare = {move["source"] for move in plan["moves"]}, set(plan["keep_on"])
        gained = [name for name in plan["emptied"] if name in sources and name not in spare]
        if options.apply:  # First, or new requests would go to the hosts that are emptiest.
            options.reason = options.reason or "consolidate"
            set_enabled(scheduler, services_named(scheduler, gained, None), False, options.reason)
        remarks = ["No move would empty a host."]
        if gained:
            state = "Being emptied, and now disabled" if options.apply else "To be emptied, and disabled by --apply"
            remarks = [f"A plan of {counted(len(plan['moves']), 'move')} empties {counted(len(gained), 'host')}."]
            remarks.append(f"{state}: {text_of(gained)}")
        if idle := [name for name in plan["emptied"] if name not in sources and name not in spare]:
            remarks.append(f"Empty already: {text_of(idle)}")
        if spare:
            remarks.append(f"Empty, but needed as spare hosts: {text_of(plan['keep_on'])}")
        if not plan["complete"]:
            remarks.append(_CUT_SHORT)
        finished = show_and_apply(scheduler, options, Output(options.format), plan, plan["moves"], remarks)
    return exits.DONE if finished else exits.REFUSED


def _fit_remarks(plan: Json) -> list[str]:
    if not plan["fits"]:
        return ["No plan was found that makes room for it."]
    when = f"after {counted(len(plan['moves']), 'move')}" if plan["moves"] else "already"
    return [f"It fits on {plan['host']} {when}."]


def _balance_remarks(plan: Json) -> list[str]:
    load, host = plan["peak_load"], "busiest" if "load" in plan else "fullest"
    change = f"takes the {host} host from {load['before']:.0%} to {load['after']:.0%}"
    remark = f"A plan of {counted(len(plan['moves']), 'move')} {change}." if plan["moves"] else "No move would help."
    return [
        remark,
        *(f"Not repaired: {breach}" for breach in plan["unrepaired"]),
        *(f"Note: {text}" for text in plan["notes"]),
    ]
