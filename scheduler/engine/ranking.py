"""Minimax regret: order by the largest regret, then the total, then the row.

A host's regret under one preference is how far its weighted score falls short of the best eligible host's. So no
wish is sacrificed to a sum of small gains, and none decides alone merely because its scale is the lowest.
Scores are whole numbers held as floats, one array a preference, so that ties are exact.
"""

from collections.abc import Sequence

import numpy as np

from scheduler.engine.fleet import Ints, Mask, Scores

# One float holds a largest and a total regret exactly while both are below this.
_PACKED = 2.0**26


def all_rows(scores: Sequence[Scores], eligible: Mask) -> Ints:
    """Every eligible row, best first."""
    rows = eligible.nonzero()[0]
    if not scores or not len(rows):
        return rows
    return _in_order(rows, *_negated_regrets(scores, rows))


def best_rows(scores: Sequence[Scores], eligible: Mask, count: int) -> list[int]:
    """The first `count` of `all_rows`, without sorting. At least that many rows are eligible."""
    if len(scores) == 1 and eligible[scores[0].argmax()]:
        # The emptiest hosts usually have room, and then the others need not be sifted out.
        best = _highest(scores[0], count)
        if all(map(eligible.item, best)):
            return best
    rows = eligible.nonzero()[0]
    if not scores:
        return list(rows[:count].tolist())
    if len(scores) == 1:
        return list(map(rows.item, _highest(scores[0].take(rows), count)))
    worst, total = _negated_regrets(scores, rows)
    packed = worst * _PACKED
    packed += total
    best = _highest(packed, count)
    if -packed.item(best[-1]) * len(scores) >= _PACKED**2:
        return list(_in_order(rows, worst, total)[:count].tolist())
    return list(map(rows.item, best))


def best_granting_all(score: Scores, wishes: Sequence[Scores], eligible: Mask, count: int) -> list[int] | None:
    """A shortcut to `best_rows`, where each of `wishes` gives a host full marks or none.

    If `score` never exceeds those marks, a host that grants every wish and has some score beats all that deny one.
    Returns None unless there are `count` such hosts.
    """
    granted = score * eligible
    for wish in wishes:
        np.minimum(granted, wish, out=granted)
    rows = []
    for _ in range(count):
        rows.append(row := int(granted.argmax()))
        if granted.item(row) <= 0:
            return None
        granted[row] = 0
    highest = score.item(score.argmax())
    for wish in wishes:
        if highest > wish.item(row):
            return None
    return rows


def _in_order(rows: Ints, worst: Scores, total: Scores) -> Ints:
    return rows[np.lexsort((-total, -worst))]


def _negated_regrets(scores: Sequence[Scores], rows: Ints) -> tuple[Scores, Scores]:
    """The largest and the total, negated so that higher is better."""
    others = iter(scores)
    worst = _shortfall(next(others), rows)
    total = worst.copy()
    for score in others:
        shortfall = _shortfall(score, rows)
        np.minimum(worst, shortfall, out=worst)
        total += shortfall
    return worst, total


def _shortfall(score: Scores, rows: Ints) -> Scores:
    shortfall: Scores = score.take(rows)
    shortfall -= shortfall.item(shortfall.argmax())
    return shortfall


def _highest(score: Scores, count: int) -> list[int]:
    # Hiding each winner in turn and putting it back beats both a copy and a partial sort.
    rows, values = [int(score.argmax())], []
    for _ in range(count - 1):
        values.append(score.item(rows[-1]))
        score[rows[-1]] = -np.inf
        rows.append(int(score.argmax()))
    for row, value in zip(rows, values, strict=False):
        score[row] = value
    return rows
