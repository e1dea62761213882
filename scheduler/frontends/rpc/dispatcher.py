"""Passes messages from any bus to the manager."""

import logging
import time
from collections.abc import Sequence

from scheduler.exception import Unavailable
from scheduler.frontends.rpc.refusals import Refusals
from scheduler.frontends.rpc.status import BusStatus
from scheduler.manager import Handled, Message, SchedulerManager

LOG = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, manager: SchedulerManager, refusals: Refusals, status: BusStatus) -> None:
        self._manager = manager
        self._refusals = refusals
        self._status = status

    def decide(self, messages: Sequence[Message], *, backlog: bool = False) -> Handled:
        """Commit the first of `messages` and as many more as can be: all of them, unless one breaks the manager.

        Raises `Unavailable` when nothing could be committed.
        """
        started = time.perf_counter()
        second_try = False
        while True:
            try:
                handled = self._manager.handle(messages, from_bus=True, backlog=backlog)
                break
            except Unavailable:
                raise
            except Exception as error:
                if len(messages) > 1:
                    messages = messages[: len(messages) // 2]
                elif not messages or messages[0].fault:  # Even its refusal cannot be stored, so it is not to blame.
                    LOG.exception("Cannot commit")
                    raise Unavailable(f"cannot commit: {type(error).__name__}") from error
                elif not second_try:
                    second_try = True
                else:
                    LOG.exception("Dead-lettering a %r message that the scheduler fails on", messages[0].method)
                    messages = [_at_fault(messages[0], error)]
        for message, outcome in zip(messages, handled.outcomes, strict=True):
            if outcome.error is not None and not message.is_call:
                self._refusals.report(message, outcome.error)
        if messages:
            for observer in self._status.observers:
                observer(messages, handled.outcomes, time.perf_counter() - started)
        return handled


def _at_fault(message: Message, error: Exception) -> Message:
    fault = f"the scheduler failed on this message with {type(error).__name__}; its log has the details"
    return Message(method=message.method, args={}, context=message.context, is_call=message.is_call, fault=fault)
