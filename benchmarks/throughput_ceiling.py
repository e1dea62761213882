"""Makes a `scheduler serve` process forward each request without deciding or storing anything."""

from collections.abc import Sequence
from typing import Any
from unittest import mock

from scheduler.datastore.outbox import Cast, Outbox, OutboxBatch
from scheduler.manager import Handled, Message, Outcome, SchedulerManager


def _forward(_manager: SchedulerManager, messages: Sequence[Message], **_: Any) -> Handled:
    casts = [_onward(message, f"host-{index}") for index, message in enumerate(messages)]
    return Handled([Outcome()] * len(casts), OutboxBatch(casts=casts) if casts else None)


def _onward(message: Message, host: str) -> Cast:
    """As large as a real one."""
    placement = {"kind": "instance", "id": message.args["instance_id"], "host": host, "generation": 1}
    args = {**message.args, "placement": {**placement, "numa_nodes": [], "pci": []}}
    return Cast("compute", host, "run_instance", args, message.context)


def install() -> None:
    mock.patch.object(SchedulerManager, "handle", _forward).start()
    mock.patch.object(Outbox, "settle").start()
