"""The errors that callers see. RPC clients rebuild them from this module, by name."""


class SchedulerError(Exception):
    """The base of every error that the scheduler raises on purpose."""

    cause = ""  # For a refusal that is stored as a decision, the word that it counts under. It does not cross the bus.


class NoValidHost(SchedulerError):
    """No host satisfies the request's hard rules."""


class WillNotSchedule(SchedulerError):
    """The forced host is down, or the id has been released."""


class InvalidRequest(SchedulerError):
    """The input is malformed, or at odds with what was asked before."""


class NotFound(SchedulerError):
    """The named host, placement or cluster is unknown."""


class Forbidden(SchedulerError):
    """Policy does not let the caller do this."""


class OverQuota(SchedulerError):
    """The project would use more than its quota."""


class Undecided(SchedulerError):
    """A search ran out of time without proof either way."""


class Unavailable(SchedulerError):
    """The database or the service cannot be reached. Asking again is safe."""
