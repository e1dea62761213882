"""The only module that imports OR-Tools. Import it only when a search needs it: it takes half a second to load."""

from typing import Any

from ortools.sat.python import cp_model

from scheduler.planning.budget import UNITS, Budget
from scheduler.planning.solvers import native

EFFORT_PER_DETERMINISTIC_SECOND = 2.0
# The work for each variable that the solver's own count leaves out.
UNITS_TO_BUILD = 15
UNITS_TO_LOAD = 20


class SatModel:
    """A CP-SAT model whose building and solving are charged to a `Budget`."""

    def __init__(self) -> None:
        self.cp: Any = cp_model.CpModel()
        self._solver = cp_model.CpSolver()
        self._variables = self._charged = 0

    def new_variable(self, maximum: int) -> Any:
        """An integer variable from 0 to `maximum`."""
        self._variables += 1
        return self.cp.new_bool_var("") if maximum == 1 else self.cp.new_int_var(0, maximum, "")

    def weighted_sum(self, terms: list[tuple[Any, int]]) -> Any:
        return cp_model.LinearExpr.weighted_sum([variable for variable, _ in terms], [weight for _, weight in terms])

    def solve(self, budget: Budget, favor_lp: bool = False) -> bool | None:
        """True with a solution, False with proof that there is none, or None if the budget ran out."""
        budget.charge(1000 + UNITS_TO_BUILD * (self._variables - self._charged))
        self._charged = self._variables
        if budget.effort_left * UNITS <= UNITS_TO_LOAD * self._variables:
            return None
        budget.charge(UNITS_TO_LOAD * self._variables)
        settings = self._solver.parameters
        settings.num_workers = 1
        settings.max_deterministic_time = budget.effort_left / EFFORT_PER_DETERMINISTIC_SECOND
        settings.catch_sigint_signal = False
        if favor_lp:
            settings.linearization_level = 2
            settings.add_lp_constraints_lazily = settings.cp_model_presolve = False
            settings.cp_model_probing_level = settings.symmetry_level = settings.cut_level = 0
        status = native.call(self._solver.solve, self.cp)
        budget.charge(self._solver.deterministic_time * EFFORT_PER_DETERMINISTIC_SECOND * UNITS)
        if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return True
        return False if status == cp_model.INFEASIBLE else None

    def value(self, variable: Any) -> int:
        return int(self._solver.value(variable))
