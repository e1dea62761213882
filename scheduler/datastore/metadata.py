"""What all workers share besides hosts and placements. Its JSON is a stored format."""

from msgspec import Struct


class FleetMetadata(Struct, omit_defaults=True):
    """Running totals, and when schedulers could last hear heartbeats.

    Silence says nothing about a host while nobody listens. So after an outage, a host that was up when it began has
    one more `service_down_time` to be heard.
    """

    counters: dict[str, float] = {}
    listened_at: float = 0.0
    heartbeat_at: float = 0.0
    outage_began: float = 0.0
    grace_until: float = 0.0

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
        return max(0.0, (self.outage_began if now < self.grace_until else now) - down_time)
