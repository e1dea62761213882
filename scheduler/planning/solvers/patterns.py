"""Set covering over packing patterns, for tight problems with two or three items a row, where exchanges seldom help.

A pattern is a combination of items that fits one row. The fullest are listed, and CP-SAT chooses one for each row so
that every item is covered. Other patterns are never tried, so failure proves nothing.
"""

import itertools
import math
from typing import Any

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.solvers.problem import LEFT_OUT, Ints, Problem

MAX_PATTERN_SIZE = 4
MAX_PATTERNS = 120_000
MAX_ITEMS_PER_ROW = 3
PATTERNS_PER_ROW = (6, 15, 50)  # Of each length, in each try.


def solve_by_patterns(problem: Problem, budget: Budget) -> Ints | None:
    classes = problem.equivalence_classes()
    alike: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(problem.masks.any(axis=0)).tolist():
        alike.setdefault(problem.capacity[row].tobytes() + problem.masks[:, row].tobytes(), []).append(row)
    size = max((n for n in range(MAX_PATTERN_SIZE + 1) if math.comb(len(classes) + n, n) <= MAX_PATTERNS), default=0)
    is_sparse = problem.items <= MAX_ITEMS_PER_ROW * sum(map(len, alike.values()))
    work = math.comb(len(classes) + size, size) * (1 + (len(alike) + 20) * len(problem.demands.T) / 100)
    if problem.constraints or size < 2 or not is_sparse or work > budget.effort_left * 250_000:
        return None
    budget.charge(work)
    ranked = _ranked_patterns(problem, classes, list(alike.values()), size)
    for count in PATTERNS_PER_ROW:
        if not budget.spent and (rows := _cover(problem, classes, ranked, count, budget.part(0.6))) is not None:
            return rows
    return None


def _ranked_patterns(
    problem: Problem, classes: list[list[int]], row_sets: list[list[int]], size: int
) -> list[tuple[list[int], list[Ints]]]:
    """Each set of identical rows with its patterns of each length, fullest first.

    A pattern lists classes, and is padded with the number after the last class's.
    """
    firsts = [items[0] for items in classes]
    patterns = np.array(list(itertools.combinations_with_replacement(range(len(classes) + 1), size)))
    supply = np.array([*map(len, classes), size])
    for position in range(size):
        patterns = patterns[(patterns == patterns[:, position, None]).sum(axis=1) <= supply[patterns[:, position]]]
    loads = np.pad(problem.demands[firsts], ((0, 1), (0, 0)))[patterns].sum(axis=1)
    fullest = np.argsort(-np.append(problem.sizes()[firsts], 0)[patterns].sum(axis=1), kind="stable")
    patterns, loads = patterns[fullest], loads[fullest].T.copy()
    ranked = []
    for rows in row_sets:
        fitting = patterns[(loads <= problem.capacity[rows[0], :, None]).all(axis=0)]
        allowed = np.append(problem.masks[problem.shape[firsts], rows[0]], True)
        fitting = fitting[allowed[fitting].all(axis=1)]
        # Small items combine in so many ways that their patterns would crowd out those of large ones.
        lengths = (fitting < len(classes)).sum(axis=1)
        ranked.append((rows, [fitting[lengths == n][: PATTERNS_PER_ROW[-1] * len(rows)] for n in range(1, size + 1)]))
    return ranked


def _cover(
    problem: Problem, classes: list[list[int]], ranked: list[tuple[list[int], list[Ints]]], count: int, budget: Budget
) -> Ints | None:
    from scheduler.planning.solvers.sat import SatModel

    model = SatModel()
    covering: list[list[tuple[Any, int]]] = [[] for _ in range(len(classes) + 1)]
    choices = []
    for rows, by_length in ranked:
        own = [
            (pattern, model.new_variable(len(rows)))
            for patterns in by_length
            for pattern in patterns[: count * len(rows)].tolist()
        ]
        model.cp.add(model.weighted_sum([(times, 1) for _, times in own]) <= len(rows))
        for pattern, times in own:
            for index in pattern:
                covering[index].append((times, 1))
        choices.append((rows, own))
    for items, terms in zip(classes, covering, strict=False):
        model.cp.add(model.weighted_sum(terms) >= len(items))
    if not model.solve(budget, favor_lp=True):
        return None
    assignment, waiting = np.full(problem.items, LEFT_OUT), [*map(list, classes), []]
    for rows, own in choices:
        chosen = [pattern for pattern, times in own for _ in range(model.value(times))]
        for row, pattern in zip(rows, chosen, strict=False):
            for index in pattern:
                if waiting[index]:
                    assignment[waiting[index].pop()] = row
    return assignment
