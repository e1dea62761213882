"""How a command reaches the manager: on the database itself, or through a running service."""

import contextlib
import getpass
import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

from oslo_config import cfg

from scheduler import conf as configuration
from scheduler.exception import Unavailable
from scheduler.frontends.cli.terminal import counted, note
from scheduler.frontends.web import access
from scheduler.frontends.web.client import HttpClient
from scheduler.model import Json

NULL = object()  # As an argument, it is sent as null, which clears a setting.
_PAGE = 10_000
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


class Scheduler:
    """Calls methods as an admin. An argument that is None is left out."""

    def __init__(self, call: Callable[[str, Json], Any]) -> None:
        self.mirror: Json | None = None  # Its age, as of the last answer that gave it.
        self._call = call

    def call(self, method: str, /, **args: Any) -> Any:
        given = {name: None if value is NULL else value for name, value in args.items() if value is not None}
        answer = self._call(method, given)
        if isinstance(answer, dict):
            self.mirror = answer.get("mirror", self.mirror)
        return answer

    def listing(self, subject: str, **filters: Any) -> list[Json]:
        """Every page of `list_SUBJECT`."""
        found, marker = [], 0
        while marker is not None:
            page = self.call(f"list_{subject}", marker=marker, limit=_PAGE, **filters)
            found += page[subject]
            marker = page["next"]
        return found


@contextlib.contextmanager
def connect(options: Namespace) -> Iterator[Scheduler]:
    """What is asked of a mirror comes with a note on its age."""
    with _connect(options) as scheduler:
        try:
            yield scheduler
        finally:
            if scheduler.mirror:
                note(_describe_age(scheduler.mirror))


def _describe_age(mirror: Json) -> str:
    cloud, seconds = mirror["cloud"], mirror["age_seconds"]
    if seconds is None:
        words = f"the cloud {cloud} has not been read yet; run `scheduler openstack sync`"
    else:
        unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), ("second", 1))
        words = f"this is the cloud {cloud} as it was {counted(round(seconds / size), unit)} ago"
    return f"{words}; the last sync met an error: {mirror['error']}" if mirror["error"] else words


@contextlib.contextmanager
def _connect(options: Namespace) -> Iterator[Scheduler]:
    conf = configuration.load(options.config_files)
    context = {"is_admin": True, "project_id": getattr(options, "project", None), "user_name": _system_user()}
    if options.url is not None:
        client = HttpClient(options.url, _token(conf))
        yield Scheduler(lambda method, args: client.call(method, args, context))
        return
    from scheduler.manager import SchedulerManager  # Most of a second, which --url saves.

    with contextlib.closing(SchedulerManager.from_config(conf)) as manager:
        yield Scheduler(lambda method, args: manager.call(method, args, context))


def _system_user() -> str:
    """Whoever runs the command, also through sudo."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"


def _token(conf: cfg.ConfigOpts) -> str:
    token = access.find_token(conf)
    if token is None:
        raise Unavailable(f"there is no token in {access.token_file(conf)}; set OS_API__TOKEN or [api] token")
    return token
