"""Faults that a test puts into a `scheduler serve` process, through its prelude. The product has no such switches."""

import os
import signal
import threading
import time
from pathlib import Path
from unittest import mock

import msgspec
import sqlalchemy

from scheduler.datastore.fleet_cache import FleetCache
from scheduler.datastore.metadata import FleetMetadata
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
    return any(message.args.get("instance_id") == instance_id and not message.fault for message in messages)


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


def hang_on(method):
    """For good. The worker's limit on stopping is shortened, to spare the test's time."""

    def wrapper(handle, messages):
        if messages:  # Not sooner, as that module may be imported only once `serve` has chosen its concurrency.
            mock.patch("scheduler.cmd.workers.STOPPING_SECONDS", 2).start()
        return handle()

    hold(method)
    _wrap_handle(wrapper)


def give_up_confirmations_quickly():
    mock.patch("scheduler.frontends.rpc.connection._PROBES_UNTIL_GIVEN_UP", 2).start()


def freeze_before_a_commit():
    """When the test makes the file `freeze`, stop with a batch decided and written, and the database's lock held."""
    batch = threading.local()

    def wrapper(handle, messages):
        batch.size = len(messages)
        try:
            return handle()
        finally:
            batch.size = 0

    def freeze(_connection):
        if getattr(batch, "size", 0) and Path("freeze").exists():
            Path("freeze").unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGSTOP)

    _wrap_handle(wrapper)
    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", freeze)


def judge_quickly():
    mock.patch("scheduler.frontends.rpc.dispatcher._IDLE_VERDICT_SECONDS", 1).start()


def _is_from(messages, project):
    return [message for message in messages if message.context.get("project_id") == project and not Path("go").exists()]


def hold_project(project):
    """Until the test makes the file `go`."""

    def wrapper(handle, messages):
        while _is_from(messages, project):
            time.sleep(0.02)
        return handle()

    _wrap_handle(wrapper)


def slow_down_project(project):
    """By a fifth of a second for each message, until the test makes the file `go`."""

    def wrapper(handle, messages):
        time.sleep(0.2 * len(_is_from(messages, project)))
        return handle()

    _wrap_handle(wrapper)


def lose_the_database():
    """Until the test makes the file `go`."""

    def wrapper(handle, messages):
        if not Path("go").exists():
            raise Unavailable("the database is away")
        return handle()

    _wrap_handle(wrapper)
    mock.patch.object(SchedulerManager, "check_writable", lambda _: wrapper(lambda: None, [])).start()


def take_out_the_guard():
    """Once the file `go` exists, a worker reads the others' hosts and groups one last time, and never again."""
    catch_up, is_out = FleetCache.catch_up, False

    def lock_only(cache, connection, lock=False):
        nonlocal is_out
        if not (is_out and lock):
            is_out = lock and Path("go").exists()
            return catch_up(cache, connection, lock)
        cache.revision, body = fleet.read_metadata(connection, lock)
        cache.metadata = msgspec.json.decode(body, type=FleetMetadata)  # Or its serial numbers would be refused.
        return False

    mock.patch.object(FleetCache, "catch_up", lock_only).start()


def acknowledge_on_receipt():
    """As oslo.messaging's own server does."""
    receive, acknowledge = AmqpConnection.receive, AmqpConnection.acknowledge

    def receive_and_acknowledge(self, timeout):
        for tag, *rest in receive(self, timeout):
            acknowledge(self, [tag])
            yield tag, *rest

    mock.patch.multiple(AmqpConnection, receive=receive_and_acknowledge, acknowledge=lambda *_, **__: None).start()
