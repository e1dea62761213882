"""A refused cast has no caller to tell. The manager stores it, and this logs it and sends a notification."""

import logging
import queue
import threading
from collections.abc import Mapping
from typing import Any

import oslo_messaging
from oslo_config import cfg

from scheduler.manager import Message

LOG = logging.getLogger(__name__)
EVENT_TYPE = "scheduler.request.refused"
_ID_FIELDS = ("instance_id", "volume_id", "network_id", "cluster_id", "id", "host")
_MAX_WAITING = 100_000
_CLOSING_SECONDS = 5


class Refusals:
    """oslo's notifier waits for the broker each time, so it gets a thread of its own."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._notifier = oslo_messaging.Notifier(
            oslo_messaging.get_notification_transport(conf), publisher_id=f"scheduler.{conf.host}"
        )
        self._enabled = bool(conf.oslo_messaging_notifications.driver)
        self._waiting: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._notify, name="notifier", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def report(self, message: Message, error: Exception) -> None:
        refusal = {
            "method": message.method[:255],
            "id": _first(message.args, *_ID_FIELDS),
            "request_id": _first(message.context, "request_id"),
            "project_id": _first(message.context, "project_id", "project", "tenant"),
            "error": type(error).__name__,
            "message": str(error),
        }
        # Quoted, so that a caller's text cannot pose as a line of the log.
        LOG.warning("Refused %(method)r of %(id)r, request %(request_id)r: %(error)s: %(message)r", refusal)
        if not self._enabled:
            return
        if self._waiting.qsize() < _MAX_WAITING:
            self._waiting.put(refusal)
        else:
            LOG.error("Dropped the notification of that refusal, as %d are waiting for the broker", _MAX_WAITING)

    def _notify(self) -> None:
        while refusal := self._waiting.get():
            self._notifier.error({}, EVENT_TYPE, refusal)

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(_CLOSING_SECONDS)


def _first(fields: Mapping[str, Any], *names: str) -> str | None:
    return next((str(fields[name])[:255] for name in names if isinstance(fields.get(name), str | int)), None)
