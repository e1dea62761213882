"""The joint search: local search to find an assignment, and CP-SAT to find one or prove that there is none."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.solvers.exact import ExactModel
from scheduler.planning.solvers.local_search import LocalSearch, is_searchable
from scheduler.planning.solvers.patterns import solve_by_patterns
from scheduler.planning.solvers.problem import LEFT_OUT, Ints, Mask, Problem, copies_that_fit

RESTARTS = 3


class SolverResult(NamedTuple):
    feasible: bool | None  # True with an assignment, False with proof that there is none, None if undecided.
    rows: Ints | None = None  # The assignment, or else the last one tried, which violates a constraint.


def solve(
    problem: Problem, budget: Budget, start: Ints | None = None, exact: Callable[[], ExactModel] | None = None
) -> SolverResult:
    """Search for an assignment. Each method gets a short try first, as that settles most problems."""
    if not np.count_nonzero(problem.masks, axis=1)[problem.shape].all():
        return SolverResult(False)
    if budget.spent:
        return SolverResult(None)
    if not is_searchable(problem):
        return _solve_exactly(exact(), budget) if exact else SolverResult(None)
    search = LocalSearch(problem, budget, start)
    if search.run(budget.part(0.15, most=problem.items**2 / 4000)):
        return SolverResult(True, search.rows)
    model = exact() if exact else None
    if model and (result := _solve_exactly(model, budget.part(0.08))).feasible is not None:
        return result
    if model and (rows := solve_by_patterns(problem, budget.part(0.45))) is not None:
        return SolverResult(True, rows)
    searching = budget.part(0.7 if model else 1)
    for restart in range(RESTARTS):
        if restart and not searching.spent:
            search = LocalSearch(problem, searching, seed=restart)
        if search.run(searching.part(1 / (RESTARTS - restart))):
            return SolverResult(True, search.rows)
    if model and (result := _solve_exactly(model, budget)).feasible is not None:
        return result
    return SolverResult(None, search.rows)


def assign(demands: Ints, capacity: Ints, allowed: Mask, effort: float = 0.5, exact: bool = False) -> Ints:
    """A row for each item, or -1 for those left out of the fullest assignment found.

    `demands` is items by dimensions, `capacity` rows by dimensions, and `allowed` items by rows. A row whose capacity
    is negative still takes items that need none of that dimension. An effort of 1 is about a second's work.
    """
    capacity = np.maximum(capacity, 0)
    fits = [copies_that_fit(capacity, demand, 1) > 0 for demand in demands]
    masks = allowed & np.array(fits, bool).reshape(allowed.shape)
    problem = Problem(demands, capacity, masks, np.arange(len(demands)))
    by_size = np.argsort(problem.sizes(), kind="stable")
    best = _keep_what_fits(problem, by_size[::-1])
    wanted = _largest_subset_by_total_capacity(problem, by_size)
    if np.count_nonzero(best >= 0) < len(masks):
        best = max(best, _keep_what_fits(problem, by_size), key=_placed)
    budget, fewest, most = Budget(effort), _placed(best) + 1, len(wanted)
    count = most  # All that could fit first, then by halves, leaving out the largest.
    while fewest <= most and not budget.spent:
        chosen = wanted[:count]
        part = problem.subproblem(chosen)
        model = partial(ExactModel, part) if exact else None
        result = solve(part, budget.part(1 if fewest == most else 0.5), best[chosen], model)
        if result.rows is not None:
            tried = np.full(problem.items, LEFT_OUT)
            tried[chosen] = result.rows
            best = max(best, _keep_what_fits(problem, by_size, tried), key=_placed)
        fewest, most = max(fewest, _placed(best) + 1), most if _placed(best) >= count else count - 1
        count = (fewest + most) // 2
    return best


def _solve_exactly(model: ExactModel, budget: Budget) -> SolverResult:
    feasible = model.solve(budget)
    return SolverResult(feasible, model.rows() if feasible else None)


def _placed(rows: Ints) -> int:
    return int(np.count_nonzero(rows != LEFT_OUT))


def _largest_subset_by_total_capacity(problem: Problem, by_size: Ints) -> list[int]:
    """The items that have somewhere to go, smallest first, as far as the rows' total room reaches."""
    room = problem.capacity[problem.masks.any(axis=0)].sum(axis=0, dtype=float)
    wanted = []
    for item in by_size.tolist():
        if problem.allowed(item).any() and (problem.demands[item] <= room).all():
            room -= problem.demands[item]
            wanted.append(item)
    return wanted


def _keep_what_fits(problem: Problem, order: Ints, tried: Ints | None = None) -> Ints:
    """Items keep their rows in `tried` while room lasts. The rest take the first row with room, in `order`."""
    free, rows = problem.capacity.copy(), np.full(problem.items, LEFT_OUT)
    if tried is not None:
        for item in order[tried[order] != LEFT_OUT].tolist():
            if (problem.demands[item] <= free[tried[item]]).all():
                rows[item] = tried[item]
                free[rows[item]] -= problem.demands[item]
    for item in order[rows[order] == LEFT_OUT].tolist():
        open_rows = np.flatnonzero(copies_that_fit(free, problem.demands[item], 1) * problem.allowed(item))
        if len(open_rows):
            rows[item] = open_rows[0]
            free[rows[item]] -= problem.demands[item]
    return rows
