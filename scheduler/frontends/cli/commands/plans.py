"""`scheduler host drain`, and how a command shows a plan and, on --apply, begins its moves."""

import time
from argparse import Namespace

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli import exits
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.commands.hosts import services_named, set_enabled
from scheduler.frontends.cli.connection import Scheduler, connect
from scheduler.frontends.cli.host_choice import chosen_hosts, declare_host_choice
from scheduler.frontends.cli.output import Output, text_of
from scheduler.frontends.cli.terminal import counted
from scheduler.model import Json
from scheduler.wording import abridged

_POLL_SECONDS = 0.5
_HOSTS_NAMED = 10
_COLUMNS = ("kind", "id", "source", "dest", "reason")
_CSV_COLUMNS = (*_COLUMNS, "step", "after", "together")


def declare_drain(parser: Parser) -> None:
    command = parser.add_command("drain", drain, "plan the moves that empty hosts; --apply also disables them")
    declare_host_choice(command)
    command.add_topic()
    command.add_flag("--cross-cell", "let placements leave their cell and zone")
    command.add_apply()


def drain(options: Namespace) -> int:
    check_wait(options)
    if not (options.hosts or options.rack or options.zone):
        raise InvalidRequest("name the hosts to drain, or give --rack or --zone")
    output = Output(options.format)
    with connect(options) as scheduler:
        names = chosen_hosts(scheduler, options, options.topic)
        services = services_named(scheduler, names, options.topic)
        if options.apply:  # First, or new requests could land there behind the plan.
            options.reason = options.reason or "host drain"
            set_enabled(scheduler, services, False, options.reason)
        plan = scheduler.call(
            "plan_evacuation",
            hosts=names,
            topic=options.topic or "all",
            allow_cross_cell_move=options.cross_cell,
            move_groups=True,
        )
        stuck = [one | {"source": one["host"], "reason": f"stuck: {one['reason']}"} for one in plan["stuck"]]
        hosts = counted(len(set(names)), "host")
        verdict = f"leaves {len(stuck):,} stuck on {hosts}" if stuck else f"empties {hosts}"
        state = " It is disabled." if len(set(names)) == 1 else " They are disabled."
        remarks = [
            f"A plan of {counted(len(plan['moves']), 'move')} {verdict}.{state * options.apply}",
            *_drain_remarks(plan, options.topic),
        ]
        finished = show_and_apply(scheduler, options, output, plan, [*plan["moves"], *stuck], remarks)
    return exits.DONE if finished and not stuck else exits.REFUSED


def show_and_apply(
    scheduler: Scheduler, options: Namespace, output: Output, plan: Json, rows: list[Json], remarks: list[str]
) -> bool:
    """Show the plan and, on --apply, begin it. False if --wait ran out first."""
    if options.format != "json":
        columns = ("step", *_COLUMNS[:4], "after", "together", "reason") if options.format == "table" else _CSV_COLUMNS
        output.show(plan, _numbered(rows), columns)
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


def _numbered(rows: list[Json]) -> list[Json]:
    """Steps and groups count from 1 for people. The steps are numbered only if some must wait."""
    has_waits, numbered = any(row.get("after") for row in rows), []
    for step, row in enumerate(rows, 1):
        together = {"together": f"group {row['together'] + 1}"} if "together" in row else {}
        order = {"step": step, "after": [one + 1 for one in row["after"]]} if has_waits and "after" in row else {}
        numbered.append(row | together | order)
    return numbered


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


def check_wait(options: Namespace) -> None:
    if options.wait and not options.apply:
        raise InvalidRequest("--wait goes only with --apply")


def _drain_remarks(plan: Json, topic: str | None) -> list[str]:
    topics = plan["topics"]
    covered = f"It covers the topic{'s' * (len(topics) > 1)} {' and '.join(topics)}."
    remarks = [covered] if topic or topics != ["compute"] else []
    remarks += [f"{one['host']} keeps {text_of(one['used'])} on the topic {one['topic']}." for one in plan["remaining"]]
    after = plan["afterwards"]
    if at_risk := after["at_risk"]:
        names = abridged(at_risk, _HOSTS_NAMED)
        remarks.append(f"N+1 would not hold afterwards. If one of these failed, not all of it could restart: {names}.")
    elif after["survives"] is None:
        checked = f"{after['checked']:,} of {counted(after['hosts'], 'host')}"
        remarks.append(f"N+1 was checked for {checked}, and none was found at risk.")
    return remarks
