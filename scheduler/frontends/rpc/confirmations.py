"""What one channel has published, until the broker confirms it."""

from collections import OrderedDict
from collections.abc import Callable

from scheduler.frontends.rpc import frames

ConfirmCallback = Callable[[bytes, bool], None]
"""Called with a published body, and whether a queue took it."""
Publication = tuple[bytes, ConfirmCallback | None]


class PublishingChannel:
    def __init__(self, number: int, frame_max: int) -> None:
        self.writer = frames.Writer(number, frame_max)
        self.published = 0
        self.unconfirmed: OrderedDict[int, Publication] = OrderedDict()

    def publish(self, exchange: bytes, key: bytes, bodies: list[bytes], on_confirm: ConfirmCallback | None) -> bytes:
        """The frames to send."""
        for body in bodies:
            self.published += 1
            self.unconfirmed[self.published] = body, on_confirm
        return self.writer.publish(exchange, key, bodies)

    def take(self, number: int, and_earlier: bool) -> list[Publication]:
        unconfirmed = self.unconfirmed
        first = next(iter(unconfirmed), number) if and_earlier else number
        return [unconfirmed.pop(each) for each in range(first, number + 1) if each in unconfirmed]
