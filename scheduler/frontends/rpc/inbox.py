"""The deliveries that a worker has not acknowledged, and the order in which it takes them.

That is the order of arrival, with two exceptions. A heavy request, and whatever its project sent after it, gives way
to other projects. And a message that has failed by itself gives way to all.
"""

import time
from collections import deque
from collections.abc import Sequence

import msgspec

from scheduler.frontends.rpc import wire
from scheduler.frontends.rpc.timers import Backoff
from scheduler.manager import Message, SchedulerManager

HEAVY_SPEC_BYTES = 2 << 10  # Each label or group in a spec costs a pass over the hosts.
_HEAVY_MESSAGE_BYTES = 256 << 10
_MAX_BATCH_WEIGHT = 16 << 10
_MAX_BATCH_BYTES = 2 << 20  # Keeps a transaction short when messages are large.
_MAX_HELD_BYTES = 32 << 20
# One project's share of searches and heavy requests. A cast past it can be deferred, but a call can only be refused.
MAX_SLOW_CASTS = 8
MAX_SLOW_CALLS = 100
MAX_SLOW_BYTES = 8 << 20


class Delivery(msgspec.Struct, gc=False):
    tag: int
    size: int
    message: Message
    reply_to: wire.ReplyAddress | None
    project: str
    is_search: bool
    weight: int
    """The bytes that make it a heavy request, or 0."""

    @classmethod
    def decode(cls, tag: int, body: bytes) -> "Delivery":
        message, reply_to = wire.decode(body)
        context, size = message.context, len(body)
        project = str(context.get("project_id") or context.get("project") or context.get("tenant") or "")
        is_search = SchedulerManager.is_search(message.method)
        weight = _weight(message, size) if size > HEAVY_SPEC_BYTES and not is_search else 0
        return cls(tag, size, message, reply_to, project, is_search, weight)


def _weight(message: Message, size: int) -> int:
    if message.fault or "request_spec" not in message.args:
        return 0
    if size > _HEAVY_MESSAGE_BYTES:
        return size
    spec_size = len(msgspec.json.encode(message.args["request_spec"]))
    return spec_size if spec_size > HEAVY_SPEC_BYTES else 0


class Inbox:
    """Call `hold` when a delivery arrives, `add` to queue it, `take` to decide it, and `release` to acknowledge it."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._ordinary: deque[Delivery] = deque()
        self._behind_heavy: dict[str, deque[Delivery]] = {}
        self._failed: deque[Delivery] = deque()
        self._taken_from = self._ordinary
        self._retry = Backoff(0.5, 30)
        self._retried_tag = 0
        self._heavy_began: float | None = None
        self._heavy_waits_until = 0.0
        self._held: dict[int, None] = {}  # Tags, in rising order.
        self._held_bytes = 0
        self._slow: dict[str, dict[int, int]] = {}  # By project: the tag and size of each search and heavy request.

    @property
    def has_work(self) -> bool:
        return bool(self._ordinary or any(self._behind_heavy.values()) or self._retry_is_due)

    @property
    def has_full_batch(self) -> bool:
        return len(self._ordinary) >= self._batch_size

    @property
    def is_drained(self) -> bool:
        """Whether all is answered, other than messages that have failed."""
        return len(self._held) == len(self._failed)

    @property
    def is_full(self) -> bool:
        """Prefetch bounds how many messages wait here, but not their size."""
        return self._held_bytes > _MAX_HELD_BYTES and self.has_work

    @property
    def _retry_is_due(self) -> bool:
        return bool(self._failed) and not self._retry.is_pausing

    def hold(self, delivery: Delivery) -> None:
        self._held[delivery.tag] = None
        self._held_bytes += delivery.size

    def is_past_share(self, delivery: Delivery) -> bool:
        """Whether this is one more search or heavy request than its project may have here."""
        if not (delivery.is_search or delivery.weight):
            return False
        sizes = self._slow.get(delivery.project, {})
        limit = MAX_SLOW_CALLS if delivery.reply_to else MAX_SLOW_CASTS
        return len(sizes) >= limit or sum(sizes.values()) >= MAX_SLOW_BYTES

    def add(self, delivery: Delivery) -> None:
        project = delivery.project
        if delivery.is_search or delivery.weight:
            self._slow.setdefault(project, {})[delivery.tag] = delivery.size
        if delivery.weight or self._behind_heavy.get(project):
            self._behind_heavy.setdefault(project, deque()).append(delivery)
        else:
            self._ordinary.append(delivery)

    def take(self) -> list[Delivery]:
        """The next batch, or one search, which so sees all that was sent before it. Only while it `has_work`."""
        if self._retry_is_due:
            self._taken_from = self._failed
            self._retried_tag = self._failed[0].tag
            self._retry.fail()
            return [self._failed.popleft()]
        queue = self._taken_from = self._next_queue()
        batch = [queue.popleft()]
        size, weight = batch[0].size, batch[0].weight
        while queue and len(batch) < self._batch_size and not (batch[0].is_search or queue[0].is_search):
            size, weight = size + queue[0].size, weight + queue[0].weight
            if size > _MAX_BATCH_BYTES or (queue[0].weight and weight > _MAX_BATCH_WEIGHT):
                break
            batch.append(queue.popleft())
        return batch

    def _next_queue(self) -> deque[Delivery]:
        """While ordinary messages wait, they get as much time as the last heavy batch took."""
        now, ordinary = time.monotonic(), self._ordinary
        if self._heavy_began is not None:
            self._heavy_waits_until = now + min(now - self._heavy_began, 1)
            self._heavy_began = None
        if ordinary and now < self._heavy_waits_until:
            return ordinary
        for project, queue in list(self._behind_heavy.items()):
            if not queue:
                del self._behind_heavy[project]
            elif not ordinary or queue[0].tag < ordinary[0].tag:
                self._behind_heavy[project] = self._behind_heavy.pop(project)  # To the back.
                self._heavy_began = now
                return queue
        return ordinary

    def put_back(self, deliveries: Sequence[Delivery]) -> None:
        """Undo the last `take`, for these."""
        self._taken_from.extendleft(reversed(deliveries))

    def retry_later(self, delivery: Delivery) -> None:
        if not self._failed and delivery.tag != self._retried_tag:
            self._retry.reset()
        self._retry.fail()  # Counted from the end of the attempt, which may have taken longer than the pause.
        self._failed.append(delivery)

    def retry_now(self) -> None:
        """What has failed may succeed now, or be shown to be at fault."""
        self._retry.reset()

    def release(self, deliveries: Sequence[Delivery]) -> bool:
        """Forget them, and return whether nothing that arrived before the last of them is still held."""
        for delivery in deliveries:
            del self._held[delivery.tag]
            self._held_bytes -= delivery.size
            if sizes := self._slow.get(delivery.project):
                sizes.pop(delivery.tag, None)
                if not sizes:
                    del self._slow[delivery.project]
        if deliveries[0].tag == self._retried_tag:
            self._failed = deque(sorted(self._failed, key=lambda delivery: delivery.tag))
            self.retry_now()
        last = max(delivery.tag for delivery in deliveries)
        return next(iter(self._held), last + 1) > last
