"""Empties each of some hosts once, in waves: as few hosts left out as can be, then as few waves, then as few moves."""

from collections.abc import Mapping, Sequence

from scheduler.planning.moves.plan import Plan
from scheduler.planning.moves.rollout import Maintenance, Rollout, Tactic

# The share of the room on done hosts that each attempt counts on. The lower, the larger its early waves.
FILLS = (0.97, 0.9, 0.0, 1.0)
REORDERINGS = 3
SMALL = 300  # Allocations. Up to here every attempt is quick, and a forecast is too coarse to choose between them.


def plan_waves(
    plan: Plan, hosts: Mapping[str, Sequence[int]], max_hosts: int | None = None, max_waves: int | None = None
) -> Maintenance:
    """`hosts` has the rows of each. Any other host counts as done. The plan is left without steps.

    With `max_waves`, it plans only the first waves, and may not yet know of every host that cannot be emptied.
    """
    searches = plan.budget.part(1)
    most = min(max_hosts or len(hosts), len(hosts)) or 1
    is_small = len(plan.claims) <= SMALL

    def attempt(tactic: Tactic) -> Maintenance:
        return Rollout(plan, hosts, most, tactic, searches).run(None if is_small else max_waves)

    best = latest = attempt(Tactic(FILLS[0]))
    if max_waves and not is_small:
        return best

    def improve(tactic: Tactic) -> Maintenance:
        nonlocal best
        if plan.budget.spent:
            return best
        found = attempt(tactic)
        best = min(best, found, key=lambda maintenance: maintenance.rank)
        return found

    for fill in FILLS[1:]:
        if is_small or best.late:
            improve(Tactic(fill))
    # Rules that a forecast cannot see make some hosts hard to empty. Those do better if they go first.
    first: list[str] = []
    for _ in range(REORDERINGS):
        if hard := [name for name in (*latest.given_up, *latest.late) if name not in first]:
            first = hard + first
            latest = improve(Tactic(FILLS[0], first))
    if best.late:  # The forecast was missed, so aim at the number of waves that was reached, with fewer moves.
        for fill in FILLS[:2]:
            improve(Tactic(fill, waves=len(best.waves)))
    return best._replace(waves=best.waves[:max_waves])
