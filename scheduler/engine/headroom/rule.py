"""The rule that keeps a pool's spare hosts."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine.criteria import Change, Rule
from scheduler.engine.fleet import Mask, Scores
from scheduler.engine.headroom.cell import MAX_SHAPES_PLACED
from scheduler.engine.headroom.cells import Cells
from scheduler.engine.headroom.judge import Judge
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.instances import Instance
from scheduler.engine.pipeline import FilterPipeline
from scheduler.model import Request, RequestSpec

GAP = 0.001  # A host that it refuses has passed every other rule, and so is the nearest miss.
MAX_GROUPS_TRIED = 3


class KeepsHeadroom(Rule, frozen=True):
    """With the request placed, the instances of any `spare_hosts` hosts could still restart within their cell."""

    judge: Judge
    cause: ClassVar[str] = "headroom"
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return self.judge.admitted()[hosts.rows]

    def why_not(self, host_state: HostState) -> str:
        pool = host_state.host.pool
        if self.judge.has_too_many_shapes(host_state.row):
            return f"is in a cell with {MAX_SHAPES_PLACED} shapes of instance, the most that spare_hosts can check"
        spares = self.judge.fleet.spare_hosts(pool)
        failed = "any one host" if spares == 1 else f"any {spares} hosts"
        return f"would leave no proven room in its cell to restart the instances of {failed} of pool {pool}"

    def gap(self, hosts: Hosts) -> Scores:
        return ~self.admits(hosts) * GAP

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change | None:
        return next((one for one in _lesser(spec) if self.judge.admits_instead(one.spec, host_state.row)), None)


def for_request(cells: Cells, pipeline: FilterPipeline, request: Request, rules: Sequence[Rule]) -> list[Rule]:
    """A move may use the room, unless it is a resize that grows. `rules` are the request's others."""
    instances = cells.fleet.instances
    if instances is None or request.kind != "instance":
        return []
    known = instances.expected.setdefault(request.id, Instance(request, ()))
    if not cells.fleet.spare_hosts(request.pool):
        return []
    if not request.moving:
        return [KeepsHeadroom(Judge(cells, pipeline, request, rules, None))]
    old = known.claims[0] if known.claims else None
    if old and any(amount > old.resources.get(name, 0) for name, amount in request.spec.resources.items()):
        return [KeepsHeadroom(Judge(cells, pipeline, request, rules, old))]
    return []


def _lesser(spec: RequestSpec) -> Iterator[Change]:
    """Ways to ask for something that is easier to restart."""
    if spec.near and spec.near.within:
        yield Change("drop near.within", replace(spec, near=replace(spec.near, within=None)))
    for terms in spec.groups[:MAX_GROUPS_TRIED]:
        others = tuple(one for one in spec.groups if one != terms)
        yield Change(f"leave group {terms.name}", replace(spec, groups=others))
    if spec.require:
        yield Change("drop require", replace(spec, require={}))
    if spec.forbid:
        yield Change("drop forbid", replace(spec, forbid={}))
    step = max(spec.numa_nodes, 1)  # A size must split evenly over its nodes.
    for parts in (2 * step, 4 * step, 8 * step):
        smaller = {name: min(amount, max(amount // parts, 1) * step) for name, amount in spec.resources.items()}
        if smaller != spec.resources:
            sizes = " and ".join(f"{amount} {name}" for name, amount in smaller.items())
            yield Change(f"ask for {sizes}", replace(spec, resources=smaller))
