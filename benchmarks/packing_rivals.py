"""The classic packing rules, as policies of the real engine, and the loop that fills a fleet."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, Reads
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.policies import Policy, Spread
from scheduler.engine.pool_policies import Policies
from scheduler.engine.registry import POLICIES
from scheduler.model import WHOLE_DEVICE, Claim, Host, Request

MOST_DEVICES = 8  # Of a host.


class FreeRoom(Preference, frozen=True):
    """The free amounts of some resources, each against the largest host's, times `sign`."""

    largest: tuple[tuple[str, int], ...]
    sign: int
    reads: ClassVar[Reads] = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        shares: Scores = sum(hosts.free(name) / largest for name, largest in self.largest)  # type: ignore[assignment]
        return shares * (self.sign * SCALE / len(self.largest))


def free_room(request: Request, fleet: Fleet, sign: int) -> FreeRoom:
    return FreeRoom(tuple((name, max(1, int(fleet.capacity(name).max()))) for name in request.spec.resources), sign)


class FewestFreeDevices(Preference, frozen=True):
    kind: str
    reads: ClassVar[Reads] = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        states = [hosts.fleet[row] for row in np.arange(hosts.fleet.size)[hosts.rows].tolist()]
        free = [sum(pool.free_thousandths for pool in state.devices.of(self.kind).values()) for state in states]
        return np.array(free) * (-SCALE / (MOST_DEVICES * WHOLE_DEVICE))


class MostFreeRoom(Spread):
    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]:
        return (free_room(request, fleet, 1),)


class BestFit(Spread):
    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]:
        return (free_room(request, fleet, -1), *[FewestFreeDevices(wanted.kind) for wanted in request.spec.pci])

    def node_order(self, request: Request, host_state: HostState) -> Iterable[int]:
        return reversed(list(super().node_order(request, host_state)))


class FirstFit(Spread):
    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]:
        return ()

    def node_order(self, request: Request, host_state: HostState) -> Iterable[int]:
        return range(len(host_state.host.numa))


CONTENDERS: dict[str, Callable[[], Policy]] = {
    "most free room": MostFreeRoom,
    "first fit": FirstFit,
    "best fit": BestFit,
    **POLICIES,
}


def place(engine: Engine, request: Request) -> Claim | None:
    """What the manager does with a new request."""
    engine.observe(request)
    claim = engine.choose(request).claim
    if claim:
        engine.fleet.take(claim)
    return claim


def placed_before_refusal(policy: Policy, hosts: Sequence[Host], requests: Iterable[Request]) -> int:
    engine = Engine(Fleet(hosts), Policies(policy))
    placed = 0
    for request in requests:
        if not place(engine, request):
            break
        placed += 1
    return placed


def refusals(policy: Policy, hosts: Sequence[Host], requests: Iterable[Request]) -> int:
    engine = Engine(Fleet(hosts), Policies(policy))
    return sum(not place(engine, request) for request in requests)
