"""The order in which timed requests arrive and leave."""

import heapq
from collections.abc import Iterator

from scheduler.frontends.cli.files.requests import Line, Requests
from scheduler.operations.placing.place import Place
from scheduler.operations.registry import OPERATIONS

SAMPLES = 240
DEPARTURE = 0  # The number of a line that is in no file.
_KIND_OF = {name: method.kind for name, method in OPERATIONS.items() if issubclass(method, Place)}


class Timetable:
    """Lines run in the order of their times. One without a time has that of the line before it."""

    def __init__(self, requests: Requests, times: list[float]) -> None:
        self._requests = requests
        self._times = times
        self.start, self.end = min(times), max(times)

    @classmethod
    def of(cls, requests: Requests) -> "Timetable | None":
        stated = [line.at for line in requests] if requests.may_be_timed else []
        latest = next((at for at in stated if at is not None), None)
        if latest is None:
            return None
        return cls(requests, [latest := latest if at is None else at for at in stated])

    def periods(self) -> Iterator[tuple[float, list[Line]]]:
        """Evenly spaced moments up to the last arrival, each with the arrivals and departures since the one before."""
        waiting = sorted(range(len(self._times)), key=self._times.__getitem__)[::-1]
        leaving: list[tuple[float, int, Line]] = []
        for step in range(1 if self.end > self.start else SAMPLES, SAMPLES + 1):
            moment = self.end - (self.end - self.start) * (SAMPLES - step) / SAMPLES
            lines = []
            while True:
                arrival = self._times[waiting[-1]] if waiting else float("inf")
                if leaving and leaving[0][0] <= min(arrival, moment):  # At one time, departures come first.
                    lines.append(heapq.heappop(leaving)[2])
                elif arrival <= moment:
                    lines.append(line := self._requests[waiting.pop()])
                    if line.lifetime is not None and (release := _release_of(line)):
                        heapq.heappush(leaving, (arrival + line.lifetime, line.number, release))
                else:
                    break
            yield moment, lines


def _release_of(line: Line) -> Line | None:
    if not (isinstance(line.args, dict) and isinstance(line.method, str)):
        return None
    if kind := _KIND_OF.get(line.method):
        return Line(DEPARTURE, "release", {"kind": kind, "id": line.args.get(f"{kind}_id")}, line.context)
    if line.method == "schedule_cluster":
        return Line(DEPARTURE, "release_cluster", {"cluster_id": line.args.get("cluster_id")}, line.context)
    return None
