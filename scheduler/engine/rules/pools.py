"""A host takes only the placements of its own topic and pool."""

from typing import ClassVar

from scheduler.engine.criteria import NOT_ASKED_FOR_GAP, Reads, Rule
from scheduler.engine.evaluation import OTHER_TOPIC
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Request

EXAMPLES = {"hosts": [{"pool": "reserved"}, {}], "request_specs": [{"pool": "reserved"}, {}]}


class OnTopic(Rule, frozen=True):
    topic: str
    cause: ClassVar[str] = OTHER_TOPIC
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column(self, lambda host_state: host_state.host.topic == self.topic, bool)

    def why_not(self, host_state: HostState) -> str:
        return f"serves {host_state.host.topic}, not {self.topic}"


class InPool(Rule, frozen=True):
    """The host is in the request's pool. Pools keep projects apart, so no fix suggests another."""

    pool: str
    cause: ClassVar[str] = "pool"
    reads: ClassVar[Reads] = Reads.HOST

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.in_pool(self.pool)

    def why_not(self, host_state: HostState) -> str:
        return f"is in the pool {host_state.host.pool}, not {self.pool}"

    def gap(self, hosts: Hosts) -> Scores:
        return ~self.admits(hosts) * NOT_ASKED_FOR_GAP


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    """The topic comes first, as a host of another topic is no candidate at all."""
    if len(fleet.pool_names) == 1 and request.pool in fleet.pool_names:
        return [OnTopic(request.topic)]
    return [OnTopic(request.topic), InPool(request.pool)]
