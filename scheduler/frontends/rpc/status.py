"""What the rest of the process may know about the bus."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class BusStatus:
    transport: str
    nudge: Callable[[], None]
    """Ask for a sweep of the outbox now, after committing casts by another way than the bus."""
    ready: bool = False
    queue_depth: int | None = None
    placed_at: float = 0.0
    """When the bus last committed a placement, by `time.monotonic`."""
