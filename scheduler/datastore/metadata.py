"""What all workers share besides hosts and placements. Its JSON is a stored format."""

import math

import msgspec
from msgspec import Struct

from scheduler.db import fleet as queries
from scheduler.db.database import Connection

MAX_WRITERS = 64


class MirrorState(Struct, frozen=True, omit_defaults=True):
    """How a mirror stands to its cloud."""

    cloud: str
    synced_at: float = 0.0  # When the last whole sync began to read.
    read_all_at: float = 0.0
    changes_since: float = 0.0  # By the cloud's clock. Every change before this has been seen.
    tried_at: float = 0.0
    error: str = ""  # What went wrong the last time.
    unknown: tuple[str, ...] = ()
    # Hosts whose `enabled`, and whose `fenced`, was set here and has not been seen in Nova since.
    to_switch: tuple[str, ...] = ()
    to_fence: tuple[str, ...] = ()
    holder: str = ""  # Only the lease's holder reads the cloud or acts on it.
    lease_until: float = 0.0


class FleetMetadata(Struct, omit_defaults=True):
    """Who wrote the latest commits, running totals, and when schedulers could last hear heartbeats.

    A host's silence says nothing while nobody listens. So after an outage, a host that was up when it began has one
    more `service_down_time` to be heard.
    """

    writers: dict[str, int] = {}  # The revision of each one's last commit, oldest first.
    log_start: int = 0  # The change log has every commit after this revision.
    hosts_revision: int = 0  # That of the last change to a host's definition.
    pools_revision: int = 0  # And to a pool's settings.
    last_serial: int = 0  # Events and the rows of `placements` are numbered together.
    events_start: int = 0  # The events up to this number are past their retention.
    sampled_hour: int = 0  # That of the last sample of the pools.
    last_run: int = 0
    open_runs: tuple[int, ...] = ()  # Here, so that a worker knows without a query that it has none to advance.
    counters: dict[str, float] = {}
    listened_at: float = 0.0
    heartbeat_at: float = 0.0
    outage_began: float = 0.0
    grace_until: float = 0.0
    mirror: MirrorState | None = None

    @property
    def is_mirror(self) -> bool:
        return bool(self.mirror and self.mirror.synced_at)

    def descends_from(self, earlier: "FleetMetadata", revision: int) -> bool:
        """Whether the commit that stored `earlier`, as that revision, is certainly part of this one's history.

        A revision alone repeats after a restore or a fail-over. A writer's random name and a revision cannot, as a
        writer takes a new name unless its last commit is in the history that it is adding to.
        """
        writer = next(reversed(earlier.writers), None)
        return writer is not None and self.writers.get(writer, -1) >= revision

    def sign(self, writer: str, revision: int) -> None:
        others = [pair for pair in self.writers.items() if pair[0] != writer]
        self.writers = dict([*others[1 - MAX_WRITERS :], (writer, revision)])

    def correct_clock(self, now: float, down_time: float, clock_skew: float) -> bool:
        """Discard what a clock that was ahead has written, and say whether there was any."""
        if self.listened_at <= now + clock_skew:
            return False
        self.listened_at, self.heartbeat_at = now, min(self.heartbeat_at, now)
        if self.grace_until > now + down_time + clock_skew:  # Its jump forward was taken for an outage.
            self.grace_until = 0.0
        return True

    def listen(self, now: float, down_time: float, backlog: bool) -> bool:
        """Note that a scheduler is reading its queue, and say whether that is worth storing."""
        gap = down_time / 2
        # Heartbeats may also be stuck behind a long run of other messages.
        buried = backlog and now - self.heartbeat_at > gap
        if buried or now - self.listened_at > gap:
            if now >= self.grace_until:
                self.outage_began = self.listened_at
            self.grace_until = now + down_time
        elif now - self.listened_at < gap / 4:
            return False
        self.listened_at = now
        return True

    def up_if_seen_after(self, now: float, down_time: float) -> float:
        if self.is_mirror:
            return math.inf  # Nova judges. The hosts that it calls up are not monitored here.
        return max(0.0, (self.outage_began if now < self.grace_until else now) - down_time)


def read_metadata(connection: Connection) -> FleetMetadata:
    """For a query that needs no cached fleet."""
    return msgspec.json.decode(queries.read_metadata(connection, False)[1], type=FleetMetadata)
