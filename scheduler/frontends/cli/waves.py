"""Prints the waves of a maintenance plan."""

from scheduler.frontends.cli import exits
from scheduler.frontends.cli.output import Output, text_of
from scheduler.frontends.cli.terminal import counted
from scheduler.model import Json


def print_waves(output: Output, plan: Json) -> int:
    """`plan` is what `plan_maintenance` returned. Returns the exit status, which is not 0 if a host is left out."""
    waves = plan["waves"]
    rows = [{"wave": n, "moves": len(wave["moves"]), "hosts": wave["hosts"]} for n, wave in enumerate(waves, 1)]
    output.show(plan, rows, ("wave", "moves", "hosts"))
    hosts, moves = (sum(len(wave[part]) for wave in waves) for part in ("hosts", "moves"))
    output.say(
        f"A plan of {counted(len(waves), 'wave')} and {counted(moves, 'move')} empties {counted(hosts, 'host')}."
    )
    if plan["left_out"]:
        output.say(f"In no wave: {text_of(plan['left_out'])}")
    for one in plan["stuck"]:
        output.say(f"Stuck on {one['host']}: {one['kind']} {one['id']}: {one['reason']}")
    if not plan["complete"]:
        output.say("The search ended before it had tried everything. A higher [planning] effort may empty more.")
    return exits.REFUSED if plan["left_out"] else exits.DONE
