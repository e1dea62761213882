"""Away from hosts that keep failing builds."""

from typing import ClassVar

from scheduler.engine.criteria import SCALE, Preference, Reads
from scheduler.engine.fleet import Fleet, Scores
from scheduler.engine.hosts import Hosts
from scheduler.model import Request

WORST_PENALTY = 4


class Reliable(Preference, frozen=True):
    """At weight 8, each step of penalty outweighs any load, and matches a `prefer` entry."""

    name: ClassVar[str] = "failures"
    weight: ClassVar[float] = 8.0
    reads: ClassVar[Reads] = Reads.HOST

    def score(self, hosts: Hosts) -> Scores:
        return SCALE - hosts.fleet.penalty[hosts.rows] * (SCALE // WORST_PENALTY)


def for_request(request: Request, fleet: Fleet) -> list[Preference]:
    return [Reliable()] if fleet.penalised else []
