"""Writes decisions from a thread of its own, so that a slow or locked file never holds up a build."""

import logging
import os
import sqlite3
import time
from collections.abc import Sequence
from typing import Any

from scheduler.frontends.nova.records import DecisionLog, DecisionRecord, Entry
from scheduler.frontends.nova.releases import unpatched

LOG = logging.getLogger(__name__)

MAX_WAITING = 1000  # Requests. Past it, decisions are dropped.
PURGE_SECONDS = 3600
# Where Nova runs under eventlet, a green thread that waited for the disk would stop all the others.
_threading, _queue = unpatched("threading"), unpatched("queue")


class Recorder:
    def __init__(self, log: DecisionLog, retention_days: int) -> None:
        self._log, self._retention_days = log, retention_days
        self._process = 0
        self._waiting: Any = None
        self._trouble = ""

    def add(self, decisions: Sequence[DecisionRecord], seconds: float) -> None:
        if self._process != os.getpid():  # Nova forks its workers after building us, and threads do not follow.
            self._process, self._waiting = os.getpid(), _queue.Queue(MAX_WAITING)
            _threading.Thread(target=self._run, args=[self._waiting], name="recorder", daemon=True).start()
        try:
            self._waiting.put_nowait(Entry(decisions, time.time(), seconds))
        except _queue.Full:
            self._trouble = "it takes them too slowly"
        if trouble := self._trouble:  # Logged from here, as the log's locks may be eventlet's.
            self._trouble = ""
            LOG.warning("Decisions are missing from %s: %s", self._log.path, trouble)

    def flush(self, seconds: float = 5) -> None:
        deadline = time.monotonic() + seconds
        while self._process == os.getpid() and self._waiting.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.005)

    def _run(self, waiting: Any) -> None:
        purge_at = 0.0
        while True:
            entries = [waiting.get()]
            entries += [waiting.get() for _ in range(waiting.qsize())]
            try:
                self._log.add(entries)
                if time.monotonic() >= purge_at:
                    purge_at = time.monotonic() + PURGE_SECONDS
                    self._log.purge(self._retention_days)
            except (sqlite3.Error, OSError) as error:
                self._trouble = str(error)
            for _ in entries:
                waiting.task_done()
