"""Keep hosts with devices for the requests that need them."""

from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, Reads
from scheduler.engine.fleet import Fleet, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Request


class SparesDevices(Preference, frozen=True):
    """Full marks unless the host has free devices of a kind that the request does not use."""

    kinds_used: frozenset[str]
    name: ClassVar[str] = "devices"
    reads: ClassVar[Reads] = Reads.USAGE
    is_yes_or_no: ClassVar[bool] = True

    def score(self, hosts: Hosts) -> Scores:
        equipped = hosts.column("has_pci", lambda host_state: bool(host_state.host.pci), bool)
        return np.where(hosts.narrow(equipped, self._would_strand), 0, SCALE)

    def input_version(self, fleet: Fleet) -> int:
        return fleet.device_version

    def _would_strand(self, host_state: HostState) -> bool:
        return bool(host_state.nodes_with_other_devices(self.kinds_used))


def for_request(request: Request, fleet: Fleet) -> list[Preference]:
    if not fleet.has_devices or request.kind != "instance":
        return []
    return [SparesDevices(frozenset([devices.kind for devices in request.spec.pci]))]
