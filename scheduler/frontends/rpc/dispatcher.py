"""Passes messages from any bus to the manager, and tells a message that always fails from a database that is away.

Both raise `Unavailable`. Dead-lettering a message for an outage would lose it, so the message is blamed only on
evidence: it failed several times by itself, a test commit succeeded after each failure, and another placement was
committed between the last two. An idle service has no other placement to show, so there time stands in for it.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from scheduler.exception import Unavailable
from scheduler.frontends.rpc.refusals import Refusals
from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.rpc.timers import Timer
from scheduler.manager import Handled, Message, SchedulerManager

LOG = logging.getLogger(__name__)
_MAX_FAILURES = 3
_IDLE_VERDICT_SECONDS = 30
_LOG_SECONDS = 30


class MessageFailed(Unavailable):
    """The first message could not be committed, though the database takes commits. Try others before it again."""


@dataclass
class _Failures:
    message: Message  # Keeps its `id` from being reused.
    count: int = 0
    first_at: float = field(default_factory=time.monotonic)
    last_at: float = field(default_factory=time.monotonic)


class Dispatcher:
    def __init__(self, manager: SchedulerManager, refusals: Refusals, status: BusStatus) -> None:
        self._manager = manager
        self._refusals = refusals
        self._status = status
        self._failing: dict[int, _Failures] = {}
        self._to_try_singly = 0
        self._idle_verdict_at = -1.0
        self._log_timer = Timer(_LOG_SECONDS)

    def decide(self, messages: Sequence[Message], *, backlog: bool = False) -> Handled:
        """Commit all of `messages`, or after a failure only the first. Raises `Unavailable` if none was committed."""
        if len(messages) > 1 and self._to_try_singly > 0:
            self._to_try_singly -= 1
            messages = messages[:1]
        try:
            handled = self._commit(messages, backlog)
        except Unavailable as error:
            if not isinstance(error, MessageFailed):
                self.forget_failures()
                self.log_outage(error)
            raise
        if handled.outbox_batch:
            self._status.placed_at = time.monotonic()
        if messages:
            self._failing.pop(id(messages[0]), None)
        for message, outcome in zip(messages, handled.outcomes, strict=False):
            if outcome.error is not None and not message.is_call:
                self._refusals.report(message, outcome.error)
        return handled

    def forget_failures(self) -> None:
        self._failing.clear()
        self._to_try_singly = 0

    def log_outage(self, error: Unavailable) -> None:
        if self._log_timer.is_due():
            LOG.error("Requests are waiting in the broker or the worker, and are retried every 2 s: %s", error)

    def _commit(self, messages: Sequence[Message], backlog: bool) -> Handled:
        while True:
            try:
                return self._manager.handle(messages, from_bus=True, backlog=backlog)
            except Exception as error:
                if all(message.fault for message in messages):  # Then only the database can be the cause.
                    raise _as_outage(error) from error
                self._check_database()
                if len(messages) > 1:
                    # Singly, not by halves: each failure may cost a whole time-out.
                    LOG.warning("A batch of %d failed, so its messages are tried singly: %s", len(messages), error)
                    self._to_try_singly, messages = len(messages) - 1, messages[:1]
                elif self._is_to_blame(messages[0], error):
                    LOG.error("Dead-lettering a %.80r message that keeps failing", messages[0].method, exc_info=error)
                    messages = [_at_fault(messages[0], error)]

    def _check_database(self) -> None:
        try:
            self._manager.check_writable()
        except Exception as error:
            raise _as_outage(error) from error

    def _is_to_blame(self, message: Message, error: Exception) -> bool:
        """Count a failure. False asks for another try at once, and `MessageFailed` for one later."""
        now, placed_at = time.monotonic(), self._status.placed_at
        failures = self._failing.setdefault(id(message), _Failures(message))
        others_commit, failures.last_at = placed_at > failures.last_at, now
        failures.count += 1
        if failures.count == 1:
            LOG.warning("A %.80r message failed, and is tried again: %s", message.method, error)
            return False
        if not isinstance(error, Unavailable) or (others_commit and failures.count >= _MAX_FAILURES):
            return True
        is_alone = len(self._failing) == 1 and placed_at > self._idle_verdict_at
        if is_alone and failures.count >= _MAX_FAILURES and now - failures.first_at > _IDLE_VERDICT_SECONDS:
            self._idle_verdict_at = now  # If the next one fails too, the database is the cause.
            return True
        LOG.warning("A %.80r message failed %d times, and must wait: %s", message.method, failures.count, error)
        raise MessageFailed(str(error)) from error


def _as_outage(error: Exception) -> Unavailable:
    if isinstance(error, Unavailable):
        return Unavailable(str(error))
    LOG.error("Cannot commit", exc_info=error)
    return Unavailable(f"cannot commit: {type(error).__name__}")


def _at_fault(message: Message, error: Exception) -> Message:
    fault = f"the scheduler kept failing on this message, with {type(error).__name__}; its log has the details"
    return Message(
        method=message.method, args=message.args, context=message.context, is_call=message.is_call, fault=fault
    )
