"""Rewrites the steps of a plan. Every step that is put in is judged by the engine again."""

from collections.abc import Sequence

from scheduler.planning.moves.plan import Plan, Step, batches


def replace_steps(plan: Plan, steps: Sequence[Step], since: int = 0) -> bool:
    """Make these moves in place of those from `since` on, if the engine admits each in turn."""
    steps, old = list(steps), plan.steps[since:]
    plan.undo_to(since)
    if all(_replay(plan, batch) for batch in batches(steps)):
        return True
    plan.undo_to(since)
    plan.redo(old)
    return False


def merge_repeats(plan: Plan) -> None:
    """Where the order allows it, an allocation that moves twice goes straight to its last host."""
    first: dict[int, Step] = {}
    last: dict[int, Step] = {}
    for step in plan.steps:
        first.setdefault(step.allocation, step)
        last[step.allocation] = step
    in_company = {step.allocation for step in plan.steps if step.together is not None}
    for number, final in last.items():
        if final is first[number] or number in in_company or plan.budget.spent:
            continue
        own = [position for position, step in enumerate(plan.steps) if step.allocation == number]
        others = [step for step in plan.steps[own[0] :] if step.allocation != number]
        direct = [] if final.after.host == first[number].before.host else [final._replace(reason=first[number].reason)]
        for position in (own[-1] - own[0] - len(own) + 1, 0):
            if replace_steps(plan, [*others[:position], *direct, *others[position:]], own[0]):
                break


def replayed(plan: Plan) -> list[Step]:
    """The steps, once the engine has admitted them all again from the start."""
    if not replace_steps(plan, plan.steps):
        raise RuntimeError("a rule refused a move that it had admitted on the same fleet")
    return plan.steps


def _replay(plan: Plan, batch: list[Step]) -> bool:
    rows = {step.allocation: plan.row_of(step.after) for step in batch}
    if len(batch) == 1 and not (batch[0].pinned or batch[0].overbooks):
        [(number, row)] = rows.items()
        claims = None if plan.broken_rules(number, row) else [plan.claim_for(number, row)]
    else:
        claims = plan.claims_together(rows, {one.allocation: one.after.numa_nodes for one in batch if one.pinned})
    for step, claim in zip(batch, claims, strict=True) if claims else ():
        plan.redo([step._replace(before=plan.claims[step.allocation], after=claim)])
    return claims is not None
