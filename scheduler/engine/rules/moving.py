"""What binds a retry or a move."""

from collections.abc import Iterator
from typing import ClassVar

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Request


class NotTried(Rule, frozen=True):
    hosts: frozenset[str]
    cause: ClassVar[str] = "tried"

    def admits(self, hosts: Hosts) -> Mask:
        return ~hosts.matches("host", self.hosts)

    def why_not(self, host_state: HostState) -> str:
        return "was tried already, or is being left"


class InCell(Rule, frozen=True):
    domain: int
    cause: ClassVar[str] = "cell"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.in_domains("cell", [self.domain])

    def why_not(self, host_state: HostState) -> str:
        return "is in another cell, and allow_cross_cell_move is not set"


def for_request(request: Request, fleet: Fleet) -> Iterator[Rule]:
    if request.avoid:
        yield NotTried(request.avoid)
    if request.stay_in_cell_of:
        yield InCell(fleet.domain("cell").item(fleet.named(request.stay_in_cell_of)[0].row))
