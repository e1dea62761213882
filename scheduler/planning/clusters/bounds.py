"""Proof by counting: quick at any size, and its reasons are plain to read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.clusters.formulation import MAX_CELLS, Formulation, Infeasible
from scheduler.planning.solvers.problem import (
    DomainLimit,
    Floats,
    GroupConstraint,
    Ints,
    Mask,
    Problem,
    SameDomain,
    SeparateDomains,
    copies_that_fit,
)

ROUNDING = 1 - 1e-12  # Sums past 2**53 are not exact, and a proof must not rest on their last digits.


class Need(NamedTuple):
    items: list[int]
    amount: float
    on_offer: Floats | Ints  # In each domain.
    what: str


def narrowed(formulation: Formulation, budget: Budget) -> Problem:
    """The problem without the rows that counting rules out. Raises `Infeasible` if too little is left."""
    problem = formulation.problem
    masks = {mask.tobytes(): index for index, mask in enumerate(problem.masks)}
    shape = problem.shape.copy()

    def restrict(items: list[int], mask: Mask) -> None:
        if (len(masks) + len(items)) * problem.rows <= MAX_CELLS:
            known = list(masks)
            for old in set(shape[items].tolist()):
                new = masks.setdefault((np.frombuffer(known[old], bool) & mask).tobytes(), len(masks))
                shape[[item for item in items if shape[item] == old]] = new

    for items in problem.equivalence_classes():
        if len(formulation.bundles[items[0]]) > 1:
            fits = (copies_that_fit(problem.capacity, problem.demands[items[0]], 1) > 0) & problem.allowed(items[0])
            if not fits.any():
                raise Infeasible(formulation.bundles[items[0]], "they must share a host, and none can take them all")
            restrict(items, fits)
    constraints_of: dict[int, list[GroupConstraint]] = {}
    for constraint in problem.constraints:
        for item in constraint.by_item:
            constraints_of.setdefault(item, []).append(constraint)
    for constraint in problem.constraints:
        if isinstance(constraint, SameDomain) and not budget.spent:
            items = list(constraint.by_item)
            touching = list(dict.fromkeys(other for item in items for other in constraints_of[item]))
            part = replace(problem, constraints=touching).subproblem(items)
            possible = np.ones(int(constraint.domain.max()) + 1, bool)
            for need in _needs(part, constraint.domain, formulation.dimensions, budget):
                possible &= need.on_offer >= need.amount * ROUNDING
                if not possible.any():
                    reason = (
                        f"{constraint.name} keeps them together, and no such place has {need.amount:.0f} {need.what}"
                    )
                    raise Infeasible(formulation.members_of(items), f"{reason} with all else that they need")
            restrict(items, possible[constraint.domain])
    problem = replace(problem, masks=np.frombuffer(b"".join(masks), bool).reshape(len(masks), -1), shape=shape)
    for need in _needs(problem, np.zeros(problem.rows, np.int64), formulation.dimensions, budget):
        if need.on_offer[0] < need.amount * ROUNDING:
            reason = f"they need {need.amount:.0f} {need.what}, and the hosts open to them offer {need.on_offer[0]:.0f}"
            raise Infeasible(formulation.members_of(need.items), reason)
    return problem


def _needs(problem: Problem, domain: Ints, dimensions: list[str], budget: Budget) -> Iterator[Need]:
    """What a domain must offer, if all the items are to go into it."""

    def open_to(items: list[int]) -> Mask:
        budget.charge(60 + problem.rows / 40)
        return np.asarray(problem.masks[np.unique(problem.shape[items])].any(axis=0))

    def places(items: list[int]) -> Ints:
        return copies_that_fit(problem.capacity, problem.demands[items].min(axis=0), len(items)) * open_to(items)

    def summed(constraint: GroupConstraint, by_row: Ints, most: Ints) -> Ints:
        """`by_row` summed by domain, counting no more than `most` in one domain of the constraint."""
        budget.charge(problem.rows / 10)
        pairs, pair_of_row = np.unique(domain * len(most) + constraint.domain, return_inverse=True)
        return np.bincount(pairs // len(most), np.minimum(np.bincount(pair_of_row, by_row), most[pairs % len(most)]))

    for constraint in problem.constraints:
        items = list(constraint.by_item)
        if budget.spent:
            break
        if isinstance(constraint, DomainLimit):
            seats = [seats for seats, _ in constraint.by_item.values()]
            most = constraint.free_slots(max(most for _, most in constraint.by_item.values()))
            yield Need(
                items,
                sum(seats),
                summed(constraint, places(items) * max(seats), most),
                f"places under {constraint.name}",
            )
        elif isinstance(constraint, SeparateDomains):
            offer = summed(constraint, places(items), np.ones(int(constraint.domain.max()) + 1, np.int64))
            yield Need(items, len(set(constraint.by_item.values())), offer, f"separate places under {constraint.name}")
    for dim, name in enumerate(dimensions):
        if items := np.flatnonzero(problem.demands[:, dim]).tolist():
            offer = np.bincount(domain, problem.capacity[:, dim] * open_to(items))
            yield Need(items, problem.demands[:, dim].sum(dtype=float), offer, name)
    for items in problem.equivalence_classes():
        if not budget.spent:
            yield Need(items, len(items), np.bincount(domain, places(items)), "places of their size")
