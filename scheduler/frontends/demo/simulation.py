"""The life of the made-up cloud: a month that is played in a moment, and then the present."""

import time

from scheduler.frontends.demo import cloud
from scheduler.frontends.demo.hosts import SimulatedHosts
from scheduler.frontends.demo.users import Users, request_instances
from scheduler.frontends.rpc.timers import Timer
from scheduler.manager import SchedulerManager
from scheduler.model import DEFAULT_POOL, Json

_HOUR = 3600
_PAST_DAYS = 30
# The share of each pool's vCPUs that its services hold, on the first day and today.
_FIRST_SHARE, _SHARE = 0.5, 0.67
_FIRST_GPU_SHARE, _GPU_SHARE = 0.25, 0.5
_DELETED_PER_DAY = 8
_HEARTBEAT_SECONDS = 5
_REQUEST_SECONDS = 3
_OPERATOR: Json = {"is_admin": True, "user_id": "operator"}


class Clock:
    """The real time, less `behind` seconds."""

    behind = 0.0

    def __call__(self) -> float:
        return time.time() - self.behind


class Simulation:
    """Everything goes through the service's own methods. The seeds are fixed, so the past is always the same."""

    def __init__(self, manager: SchedulerManager, clock: Clock) -> None:
        self.hosts = SimulatedHosts(manager)
        self._manager = manager
        self._clock = clock
        self._users = Users(manager, DEFAULT_POOL, cloud.SERVICES, seed=1)
        self._gpu_users = Users(manager, cloud.GPU_POOL, cloud.GPU_SERVICES, seed=2)
        self._heartbeat_timer, self._request_timer = Timer(_HEARTBEAT_SECONDS), Timer(_REQUEST_SECONDS)

    def play_the_past(self) -> None:
        """Fill an empty database, and leave the clock at the real time."""
        self._clock.behind = _PAST_DAYS * 24 * _HOUR
        self._build()
        for day in range(1, _PAST_DAYS + 1):
            self._live_a_day(day / _PAST_DAYS)
            self._go_to(hours_ago=(_PAST_DAYS - day) * 24 or 6)
        disable = {"host": cloud.DISABLED_HOST, "enabled": False, "reason": "a memory module reports errors"}
        self._operate("set_host_enabled", disable)
        self.hosts.down.add(cloud.DOWN_HOST)
        for hours_ago in (2, 1):
            self._go_to(hours_ago)
        request_instances(self._manager, cloud.REFUSED)
        self._go_to(hours_ago=0)
        while batches := self._manager.outbox.due():  # The hosts built all of these long ago.
            self._manager.outbox.settle([batch.id for batch in batches])

    def step(self) -> None:
        """Do what is due now. As much is deleted as is started, so the cloud never fills up."""
        if self._heartbeat_timer.is_due():
            self.hosts.send_heartbeats()
        if self._request_timer.is_due():
            self._users.delete(1)
            self._users.grow_to(_SHARE)
        self.hosts.work()

    def _build(self) -> None:
        self._operate("import_hosts", {"hosts": cloud.hosts()})
        gpu_projects = sorted({service.project for service in cloud.GPU_SERVICES})
        self._operate("set_pool", {"pool": cloud.GPU_POOL, "projects": gpu_projects, "policy": "pack"})
        for project, quota in cloud.QUOTAS.items():
            self._operate("set_project", {"project": project, "quota": quota})
        request_instances(self._manager, cloud.PERMANENT)

    def _live_a_day(self, progress: float) -> None:
        """`progress` runs from 0 to 1 over the past days."""
        self._users.delete(_DELETED_PER_DAY)
        self._users.grow_to(_FIRST_SHARE + (_SHARE - _FIRST_SHARE) * progress)
        self._gpu_users.grow_to(_FIRST_GPU_SHARE + (_GPU_SHARE - _FIRST_GPU_SHARE) * progress)

    def _go_to(self, hours_ago: int) -> None:
        self._clock.behind = hours_ago * _HOUR
        self.hosts.send_heartbeats()

    def _operate(self, method: str, args: Json) -> None:
        self._manager.call(method, args, _OPERATOR)
