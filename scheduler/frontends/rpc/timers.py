"""When something that repeats is due."""

import time


class Timer:
    """Is due at once, and then at most once in each interval."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._next = 0.0

    def is_due(self) -> bool:
        if time.monotonic() < self._next:
            return False
        self.restart()
        return True

    def restart(self) -> None:
        self._next = time.monotonic() + self._interval

    def expire(self) -> None:
        self._next = 0.0


class Backoff:
    """A pause that doubles with each failure, from `first` to `longest` seconds."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest = first, longest
        self._pause = 0.0
        self._until = 0.0

    @property
    def is_pausing(self) -> bool:
        return time.monotonic() < self._until

    def fail(self) -> float:
        """Begin the next pause, and return its length."""
        self._pause = min(2 * self._pause or self._first, self._longest)
        self._until = time.monotonic() + self._pause
        return self._pause

    def reset(self) -> None:
        self._pause = self._until = 0.0
