"""Faults that a test puts into a `scheduler serve` process, through its prelude. The product has no such switches."""

import os
import signal
import time
from pathlib import Path
from unittest import mock

from scheduler.db import fleet
from scheduler.exception import Unavailable
from scheduler.frontends.rpc.connection import AmqpConnection
from scheduler.manager import SchedulerManager


def prelude(function, *args):
    return f"from tests.rpc import sabotage; sabotage.{function.__name__}(*{args!r})"


def _wrap_handle(wrapper):
    handle = SchedulerManager.handle

    def wrapped(self, messages, **options):
        return wrapper(lambda: handle(self, messages, **options), messages)

    mock.patch.object(SchedulerManager, "handle", wrapped).start()


def _asks_for(messages, instance_id):
    return any(message.args.get("instance_id") == instance_id for message in messages)


def die_around_commits():
    """Die once before committing the instance `before`, and once after committing `after`."""

    def wrapper(handle, messages):
        for moment in ("before", "after"):
            if _asks_for(messages, moment) and not Path(moment).exists():
                Path(moment).touch()
                if moment == "after":
                    handle()
                os.kill(os.getpid(), signal.SIGKILL)
        return handle()

    _wrap_handle(wrapper)


def fail_on(instance_id):
    def wrapper(handle, messages):
        if _asks_for(messages, instance_id):
            raise ZeroDivisionError
        return handle()

    _wrap_handle(wrapper)


def hold(*methods):
    """Keep those methods waiting, and make the file `holding`, until the test makes the file `go`."""

    def wrapper(handle, messages):
        while any(message.method in methods for message in messages) and not Path("go").exists():
            Path("holding").touch()
            time.sleep(0.02)
        return handle()

    _wrap_handle(wrapper)


def lose_the_database():
    """Until the test makes the file `go`."""

    def wrapper(handle, messages):
        if not Path("go").exists():
            raise Unavailable("the database is away")
        return handle()

    _wrap_handle(wrapper)


def take_out_the_guard():
    """Once the file `go` exists, a worker reads the others' work one last time, and never again."""
    guard, is_out = fleet.advance_if_unchanged, False

    def advance(connection, revision):
        nonlocal is_out
        if not is_out:
            is_out = Path("go").exists()
            return guard(connection, revision)
        fleet.advance(connection)
        return True

    mock.patch.object(fleet, "advance_if_unchanged", advance).start()


def acknowledge_on_receipt():
    """As oslo.messaging's own server does."""
    receive, acknowledge = AmqpConnection.receive, AmqpConnection.acknowledge

    def receive_and_acknowledge(self, timeout):
        for tag, body in receive(self, timeout):
            acknowledge(self, [tag])
            yield tag, body

    mock.patch.multiple(AmqpConnection, receive=receive_and_acknowledge, acknowledge=lambda *_, **__: None).start()
