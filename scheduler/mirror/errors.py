"""The error for a request that a cloud has refused."""

from scheduler.exception import Forbidden


class Refused(Forbidden):
    """The cloud has answered, and has done nothing."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
