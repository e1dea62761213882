"""Keep hosts with devices for the requests that need them."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, ScoresSingly
from scheduler.engine.fleet import Fleet, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Request


class SparesDevices(ScoresSingly, frozen=True):
    """Full marks unless the host has free devices of a kind that the request does not use."""

    kinds_used: frozenset[str]
    name: ClassVar[str] = "devices"
    max_scored_singly: ClassVar[int] = 1000
    is_yes_or_no: ClassVar[bool] = True

    def score(self, hosts: Hosts) -> Scores:
        equipped = hosts.column("has_pci", lambda host_state: bool(host_state.host.pci), bool)
        return np.where(hosts.narrow(equipped, self._would_strand), 0, SCALE)

    def rescore(self, scores: Scores, host_states: Sequence[HostState | None], rows: list[int], weight: float) -> None:
        full_marks = round(SCALE * weight)
        for row in rows:
            host_state = host_states[row]
            scores[row] = 0 if host_state and host_state.host.pci and self._would_strand(host_state) else full_marks

    def input_version(self, fleet: Fleet) -> int:
        return fleet.device_version

    def _would_strand(self, host_state: HostState) -> bool:
        return not self.kinds_used.issuperset(host_state.devices.nodes_with_free)


def for_request(request: Request, fleet: Fleet) -> list[Preference]:
    if not fleet.has_devices or request.kind != "instance":
        return []
    return [SparesDevices(frozenset([devices.kind for devices in request.spec.pci]))]
