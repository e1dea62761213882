"""Every error that the API answers with. Clients rely on the types and their statuses."""

import msgspec

from scheduler.exception import SchedulerError


class Unauthorized(SchedulerError):
    """The bearer token is missing, wrong or revoked."""


class MethodNotAllowed(SchedulerError):
    """The route exists, under another HTTP verb."""


class TooLarge(SchedulerError):
    """The body is past its limit."""


STATUS_OF = {
    "InvalidRequest": 400,
    "Unauthorized": 401,
    "Forbidden": 403,
    "NotFound": 404,
    "MethodNotAllowed": 405,
    "NoValidHost": 409,
    "WillNotSchedule": 409,
    "TooLarge": 413,
    "OverQuota": 409,
    "Undecided": 422,
    "SchedulerError": 500,
    "Unavailable": 503,
}


def answer_to(error: SchedulerError) -> tuple[int, bytes]:
    """The status and the body. A plug-in's own error goes by the name of its nearest known ancestor."""
    name = next(kind.__name__ for kind in type(error).__mro__ if kind.__name__ in STATUS_OF)
    message = str(error).encode(errors="backslashreplace").decode()
    return STATUS_OF[name], msgspec.json.encode({"error": {"type": name, "message": message}})
