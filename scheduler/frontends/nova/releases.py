"""The releases of Nova that are supported, and all that differs between them."""

import importlib
import importlib.metadata
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

OLDEST, NEWEST = 29, 34
VERSION_CHECK_SECONDS = 60


def installed() -> str:
    return importlib.metadata.version("nova")


def why_unsupported(version: str) -> str | None:
    major = version.partition(".")[0]
    if major.isdigit() and OLDEST <= int(major) <= NEWEST:
        return None
    return f"Nova {version} is not supported, only {OLDEST} to {NEWEST} are; keep running nova-scheduler"


def unpatched(module: str) -> Any:
    """A module of the standard library, with real threads. Older releases run their scheduler under eventlet."""
    patcher = sys.modules.get("eventlet.patcher")
    return (
        patcher.original(module) if patcher and patcher.is_monkey_patched("thread") else importlib.import_module(module)
    )


def skip_sleep_at_shutdown(conf: Any) -> None:
    """Nova 33 sleeps for minutes in case a request is still under way. Call this once none is."""
    if installed().startswith("33."):
        conf.set_override("manager_shutdown_timeout", 0)


def remember_service_versions(request_filter: Any) -> None:
    """From Nova 34, a request filter asks every cell for its oldest compute, so one hung cell stalls every request."""
    ask = getattr(request_filter, "_should_filter_by_owner", None)
    if ask is not None:
        request_filter._should_filter_by_owner = _Remembered(ask)


class _Remembered:
    """One request at a time renews the answer, and the others go on with the last."""

    def __init__(self, ask: Callable[[Any], bool]) -> None:
        self._ask = ask
        self._answer: bool | None = None
        self._due_at = 0.0
        self._asking = threading.Lock()

    def __call__(self, context: Any) -> bool:
        if time.monotonic() >= self._due_at and self._asking.acquire(blocking=self._answer is None):
            try:
                if time.monotonic() >= self._due_at:
                    self._answer = self._ask(context)
                    self._due_at = time.monotonic() + VERSION_CHECK_SECONDS
            finally:
                self._asking.release()
        return bool(self._answer)
