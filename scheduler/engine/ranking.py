"""Minimax regret: order by the largest regret, then the total, then the row.

A host's regret under one preference is how far its weighted score falls short of the best eligible host's. So no
wish is sacrificed to a sum of small gains, and none decides alone merely because its scale is the lowest.
"""

import functools
from collections.abc import Sequence

import numpy as np

from scheduler.engine.fleet import Ints, Scores

EXCLUDED = -np.inf  # The score of a host that is not eligible. Others are whole numbers, so ties are exact.


def best_rows(scores: Sequence[Scores], count: int) -> list[int]:
    """The first `count` eligible rows. `scores` has one array a preference; at least `count` rows are eligible."""
    if len(scores) == 1:
        return _highest(scores[0], count)
    worst = functools.reduce(np.minimum, (score - score.max() for score in scores))
    rows: list[int] = []
    while len(rows) < count:
        tied = (worst == worst.max()).nonzero()[0]
        # The least total regret is the greatest total score.
        totals = functools.reduce(np.add, (score[tied] for score in scores))
        rows += [tied.item(index) for index in _highest(totals, min(count - len(rows), len(tied)))]
        worst[tied] = EXCLUDED
    return rows


def all_rows(scores: Sequence[Scores]) -> Ints:
    """Every eligible row, best first."""
    rows = np.flatnonzero(scores[0] > EXCLUDED)
    if not len(rows):
        return rows
    regrets = np.array([score.max() - score[rows] for score in scores])
    return rows[np.lexsort((regrets.sum(axis=0), regrets.max(axis=0)))]


def _highest(score: Scores, count: int) -> list[int]:
    # Hiding each winner in turn and putting it back beats both a copy and a partial sort.
    hidden = []
    for _ in range(count):
        row = int(score.argmax())
        hidden.append((row, score[row]))
        score[row] = EXCLUDED
    for row, value in hidden:
        score[row] = value
    return [row for row, _ in hidden]
