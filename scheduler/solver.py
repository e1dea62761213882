"""The engine's way of choosing, for any kind of candidate. It knows nothing of hosts, buses or SQL."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scheduler.engine import ranking
from scheduler.engine.criteria import SCALE

__all__ = ["Candidate", "Constraint", "Solver"]


@dataclass(frozen=True)
class Candidate:
    name: str
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]


@dataclass(frozen=True)
class Constraint:
    """A hard rule (`admits`), a preference (`score`, from 0 to 1, higher is better), or both."""

    name: str
    admits: Callable[[Candidate], bool] | None = None
    score: Callable[[Candidate], float] | None = None
    weight: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.weight < math.inf:
            raise ValueError(f"constraint {self.name}: weight is {self.weight}; give a finite number, 0 or more")


class Solver:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self.trace: list[str] = []  # The reasoning of the latest iterator, as far as it has gone.
        self._candidates = list(candidates)
        self._constraints: list[Constraint] = []

    def add_constraint(self, constraint: Constraint) -> None:
        self._constraints.append(constraint)

    def get_solutions_iterator(self) -> Iterator[Candidate]:
        """The candidates that every constraint admits: by largest regret, then total regret, then as given.

        Nothing is worked out before the first is asked for, and refused candidates are never scored.
        """
        trace = self.trace = []
        admitted = []
        for candidate in self._candidates:
            refusing = next((one for one in self._constraints if one.admits and not one.admits(candidate)), None)
            if refusing:
                trace.append(f"{candidate.name}: refused by {refusing.name}")
            else:
                admitted.append(candidate)
        if not admitted:
            return
        scored = [constraint for constraint in self._constraints if constraint.score]
        scores = [np.array([_weighted(constraint, candidate) for candidate in admitted]) for constraint in scored]
        bests = [score.max() for score in scores]
        for rank, row in enumerate(ranking.all_rows(scores, np.ones(len(admitted), bool)).tolist(), 1):
            regrets = [
                f"{constraint.name} {(best - score[row]) / SCALE:g}"
                for constraint, score, best in zip(scored, scores, bests, strict=True)
                if score[row] < best
            ]
            trace.append(f"{admitted[row].name}: rank {rank}, regret: {', '.join(regrets) or 'none'}")
            yield admitted[row]


def _weighted(constraint: Constraint, candidate: Candidate) -> float:
    assert constraint.score
    score = constraint.score(candidate)
    if not 0 <= score <= 1:
        raise ValueError(f"constraint {constraint.name} scored {candidate.name} {score}; give a number from 0 to 1")
    return float(round(score * SCALE * constraint.weight))
