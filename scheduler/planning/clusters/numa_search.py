"""The problem restated with a row for each NUMA node, so that local search can pack nodes as it packs hosts.

A member becomes one item for each node that it spans. The hosts' own room becomes limits by host.
"""

from dataclasses import replace

import numpy as np

from scheduler.model import NUMA_RESOURCES
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.formulation import VAST, Formulation
from scheduler.planning.solvers import joint
from scheduler.planning.solvers.local_search import MAX_CELLS
from scheduler.planning.solvers.problem import DomainLimit, GroupConstraint, Ints, Problem, SameDomain


def solve_by_node(
    formulation: Formulation, problem: Problem, budget: Budget
) -> tuple[Ints, dict[int, list[int]]] | None:
    """The row of each item, and the nodes of each member that asks for some, if the search finds them."""
    fleet, requests = formulation.engine.fleet, formulation.members.requests
    width = fleet.numa_width
    if problem.rows * width * (len(problem.masks) + len(problem.constraints)) > MAX_CELLS:
        return None
    host_of = np.arange(problem.rows).repeat(width)
    own_node = np.arange(len(host_of))
    free = [
        [formulation.free("compute", ("numa", resource, node)) for node in range(width)] for resource in NUMA_RESOURCES
    ]
    capacity = np.array(free).transpose(2, 1, 0).reshape(-1, len(NUMA_RESOURCES))

    owners: list[int | None] = []  # The member of each new item, or None for a bundle without NUMA nodes.
    first: list[int] = []  # For each old item, the new one that takes over its constraints and its share of the host.
    constraints: list[GroupConstraint] = []
    none_taken, one_each = np.zeros_like(own_node), np.ones_like(own_node)
    for bundle in formulation.bundles:
        first.append(len(owners))
        for member in bundle:
            spans = requests[member].spec.numa_nodes if requests[member].topic == "compute" else 0
            if spans > 1:
                shares = dict.fromkeys(range(len(owners), len(owners) + spans), (1, 1))
                constraints.append(DomainLimit("nodes", own_node, shares, none_taken, one_each))
            owners += [member] * spans
        owners += [None] * (len(owners) == first[-1])
        if len(owners) > first[-1] + 1:
            constraints.append(SameDomain("host", host_of, dict.fromkeys(range(first[-1], len(owners)))))
    domains = {id(constraint.domain): constraint.domain[host_of] for constraint in problem.constraints}
    for constraint in problem.constraints:
        terms = {first[item]: own for item, own in constraint.by_item.items()}
        constraints.append(replace(constraint, domain=domains[id(constraint.domain)], by_item=terms))
    for dim in formulation.host_dimensions:
        needs = {first[item]: (amount, VAST) for item, amount in enumerate(problem.demands[:, dim].tolist()) if amount}
        constraints.append(
            DomainLimit("room", host_of, needs, np.zeros(problem.rows, np.int64), problem.capacity[:, dim])
        )

    demands = np.array([(0, 0) if member is None else requests[member].spec.numa_share() for member in owners])
    shape = problem.shape.repeat(np.diff([*first, len(owners)]))
    outcome = joint.solve(Problem(demands, capacity, problem.masks[:, host_of], shape, constraints), budget)
    if not outcome.feasible or outcome.rows is None:
        return None
    nodes: dict[int, list[int]] = {}
    for owner, row in zip(owners, outcome.rows.tolist(), strict=True):
        if owner is not None:
            nodes.setdefault(owner, []).append(row % width)
    return host_of[outcome.rows[first]], nodes
