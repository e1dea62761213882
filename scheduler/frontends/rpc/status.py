"""What the rest of the process may know about the bus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from scheduler.manager import Message, Outcome

Observer = Callable[[Sequence[Message], Sequence[Outcome], float], None]


@dataclass
class BusStatus:
    transport: str
    nudge: Callable[[], None]
    """Ask for a sweep of the outbox now, after committing casts by another way than the bus."""
    ready: bool = False
    queue_depth: int | None = None
    observers: list[Observer] = field(default_factory=list)
    """Each is called with a committed batch, its outcomes and the seconds that it took."""
