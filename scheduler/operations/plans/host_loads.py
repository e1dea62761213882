"""How full a plan leaves each host that it touches."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, NotRequired, TypeAlias, TypedDict

from scheduler.engine.host_state import HostState
from scheduler.planning.moves.plan import Plan, Step
from scheduler.schema.types import Topic, doc


class HostLoad(TypedDict):
    """The share that is allocated of a host's fullest resource or kind of device, where 1 is all of it."""

    host: str
    topic: Topic
    before: float
    after: float


class WithHostLoads(TypedDict):
    host_loads: NotRequired[Annotated[list[HostLoad], doc("If asked for: each host that a move leaves or reaches.")]]


WantsHostLoads: TypeAlias = Annotated[bool, doc("Also give `host_loads`.")]


def host_loads(plan: Plan) -> list[HostLoad]:
    return host_loads_by_stage(plan, [len(plan.steps)])[0]


def host_loads_by_stage(plan: Plan, lengths: Sequence[int]) -> list[list[HostLoad]]:
    """`lengths` divides all of the plan's steps into consecutive stages. The plan ends as it began."""
    steps, stages = list(plan.steps), []
    plan.undo_to(0)
    for length in lengths:
        stages.append(_replay(plan, steps[len(plan.steps) :][:length]))
    return stages


def _replay(plan: Plan, steps: Sequence[Step]) -> list[HostLoad]:
    rows = sorted({plan.row_of(claim) for step in steps for claim in (step.before, step.after)})
    before = [_fullness(plan.fleet[row]) for row in rows]
    plan.redo(steps)
    return [
        {"host": state.name, "topic": state.host.topic, "before": load, "after": _fullness(state)}
        for state, load in zip((plan.fleet[row] for row in rows), before, strict=True)
    ]


def _fullness(state: HostState) -> float:
    capacity, used = Counter[object](), Counter[object]()
    for key, amount in state.capacity.items():
        if isinstance(key, str) or key[0] == "pci":
            name = key if isinstance(key, str) else key[:2]  # Devices of one kind count together, on any NUMA node.
            capacity[name] += amount
            used[name] += amount - state.free(key)
    return max((used[name] / total if total else min(used[name], 1) for name, total in capacity.items()), default=0)
