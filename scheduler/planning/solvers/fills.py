"""For tight problems with two or three items a row, where exchanges seldom help.

List the fullest ways to fill each row, and have CP-SAT choose one for each so that every item is covered. Other fills
are never tried, so failure proves nothing.
"""

import itertools
import math
from typing import Any

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.solvers.problem import LEFT_OUT, Ints, Problem

LARGEST_FILL = 4
MAX_LISTED = 120_000
MAX_ITEMS_A_ROW = 3
FILLS_A_ROW = (6, 15, 50)  # Of each length, in each try.


def solve_by_fills(problem: Problem, budget: Budget) -> Ints | None:
    classes = problem.twins()
    alike: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(problem.masks.any(axis=0)).tolist():
        alike.setdefault(problem.capacity[row].tobytes() + problem.masks[:, row].tobytes(), []).append(row)
    size = max((n for n in range(LARGEST_FILL + 1) if math.comb(len(classes) + n, n) <= MAX_LISTED), default=0)
    is_sparse = problem.items <= MAX_ITEMS_A_ROW * sum(map(len, alike.values()))
    work = math.comb(len(classes) + size, size) * (1 + (len(alike) + 20) * len(problem.demands.T) / 100)
    if problem.links or size < 2 or not is_sparse or work > budget.effort_left * 250_000:
        return None
    budget.charge(work)
    ranked = _ranked_fills(problem, classes, list(alike.values()), size)
    for count in FILLS_A_ROW:
        if not budget.spent and (rows := _cover(problem, classes, ranked, count, budget.part(0.6))) is not None:
            return rows
    return None


def _ranked_fills(
    problem: Problem, classes: list[list[int]], row_sets: list[list[int]], size: int
) -> list[tuple[list[int], list[Ints]]]:
    """Each set of alike rows with its fills of each length, fullest first.

    A fill lists classes, and is padded with the number after the last class's.
    """
    firsts = [items[0] for items in classes]
    fills = np.array(list(itertools.combinations_with_replacement(range(len(classes) + 1), size)))
    supply = np.array([*map(len, classes), size])
    for position in range(size):
        fills = fills[(fills == fills[:, position, None]).sum(axis=1) <= supply[fills[:, position]]]
    loads = np.pad(problem.demands[firsts], ((0, 1), (0, 0)))[fills].sum(axis=1)
    fullest = np.argsort(-np.append(problem.sizes()[firsts], 0)[fills].sum(axis=1), kind="stable")
    fills, loads = fills[fullest], loads[fullest].T.copy()
    ranked = []
    for rows in row_sets:
        fitting = fills[(loads <= problem.capacity[rows[0], :, None]).all(axis=0)]
        allowed = np.append(problem.masks[problem.shape[firsts], rows[0]], True)
        fitting = fitting[allowed[fitting].all(axis=1)]
        # Small items combine in so many ways that their fills would crowd out those of large ones.
        lengths = (fitting < len(classes)).sum(axis=1)
        ranked.append((rows, [fitting[lengths == n][: FILLS_A_ROW[-1] * len(rows)] for n in range(1, size + 1)]))
    return ranked


def _cover(
    problem: Problem, classes: list[list[int]], ranked: list[tuple[list[int], list[Ints]]], count: int, budget: Budget
) -> Ints | None:
    from scheduler.planning.solvers.sat import Model

    model = Model()
    covering: list[list[tuple[Any, int]]] = [[] for _ in range(len(classes) + 1)]
    choices = []
    for rows, by_length in ranked:
        own = [(fill, model.number(len(rows))) for fills in by_length for fill in fills[: count * len(rows)].tolist()]
        model.rules.add(model.total([(times, 1) for _, times in own]) <= len(rows))
        for fill, times in own:
            for index in fill:
                covering[index].append((times, 1))
        choices.append((rows, own))
    for items, terms in zip(classes, covering, strict=False):
        model.rules.add(model.total(terms) >= len(items))
    if not model.solve(budget, lean_on_lp=True):
        return None
    arrangement, waiting = np.full(problem.items, LEFT_OUT), [*map(list, classes), []]
    for rows, own in choices:
        chosen = [fill for fill, times in own for _ in range(model.value(times))]
        for row, fill in zip(rows, chosen, strict=False):
            for index in fill:
                if waiting[index]:
                    arrangement[waiting[index].pop()] = row
    return arrangement
