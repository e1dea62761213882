"""Replaces the manager of a `scheduler serve` process with one that decides and stores nothing."""

from collections.abc import Sequence
from typing import Any
from unittest import mock

from scheduler.datastore.outbox import Cast, OutboxBatch
from scheduler.manager import Handled, Message, Outcome, SchedulerManager


class Forwarder:
    is_search = staticmethod(SchedulerManager.is_search)

    def __init__(self, *_: Any) -> None:
        self.outbox = mock.Mock(**{"due.return_value": []})
        self.close = self.purge = self.check_writable = lambda: None

    def handle(self, messages: Sequence[Message], **_: Any) -> Handled:
        casts = [_onward(message, f"host-{index}") for index, message in enumerate(messages)]
        return Handled([Outcome()] * len(casts), OutboxBatch(casts=casts) if casts else None)


def _onward(message: Message, host: str) -> Cast:
    """As large as a real one."""
    placement = {"kind": "instance", "id": message.args["instance_id"], "host": host, "generation": 1}
    args = {**message.args, "placement": {**placement, "numa_nodes": [], "pci": []}}
    return Cast("compute", host, "run_instance", args, message.context)


def install() -> None:
    mock.patch.object(SchedulerManager, "from_config", Forwarder).start()
