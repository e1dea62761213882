"""The most requests that any packer could place before its first refusal, were it told the future.

A linear programme shares each model of host among whole packings. Its dual gives each shape a price, and no prefix of
the requests can fit if it is worth more than the best packings of all hosts at those prices. It knows vCPUs and
memory, on hosts with up to two NUMA nodes.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from ortools.linear_solver import pywraplp

from scheduler.model import NUMA_RESOURCES, Host, Request

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Size: TypeAlias = tuple[int, int]  # vCPUs and memory, in units that divide every request.


class Knapsack:
    """The most valuable packing of a node, for every size up to `largest`."""

    def __init__(self, sizes: Ints, prices: Floats, largest: Size) -> None:
        self.sizes = sizes
        self.value = np.zeros((largest[0] + 1, largest[1] + 1))
        self.last = np.full(self.value.shape, -1)
        for shape, (vcpus, memory) in enumerate(sizes.tolist()):
            if prices[shape] > 0 and memory <= largest[1]:
                for row in range(vcpus, largest[0] + 1):
                    offer = self.value[row - vcpus, : largest[1] + 1 - memory] + prices[shape]
                    self.last[row, memory:][offer > self.value[row, memory:]] = shape
                    self.value[row, memory:] = np.maximum(offer, self.value[row, memory:])

    def packing(self, size: Ints) -> Ints:
        counts = np.zeros(len(self.sizes), np.int64)
        while (shape := self.last[size[0], size[1]]) >= 0:
            counts[shape] += 1
            size = size - self.sizes[shape]
        return counts


def best_packings(models: Ints, sizes: Ints, wide: NDArray[np.bool_], prices: Floats) -> Ints:
    """For each model of host, the count of each shape. A `wide` shape takes its size from both nodes."""
    most_vcpus, most_memory = models.max(axis=(0, 1)).tolist()
    on_one = Knapsack(sizes, prices * ~wide, (most_vcpus, most_memory))
    on_both = Knapsack(sizes, prices * wide, (most_vcpus, most_memory))
    packings = []
    for nodes in models:
        vcpus, memory = nodes.min(axis=0) + 1
        value = on_both.value[:vcpus, :memory].copy()
        for node in nodes:
            value += on_one.value[node[0] :: -1, node[1] :: -1][:vcpus, :memory]
        shared = np.array(np.unravel_index(value.argmax(), value.shape))
        packings.append(on_both.packing(shared) + sum(on_one.packing(node - shared) for node in nodes))
    return np.array(packings)


def upper_bound(hosts: Sequence[Host], requests: Sequence[Request]) -> int:
    spans = np.array([max(request.spec.numa_nodes, 1) for request in requests])
    asked = np.array([[request.spec.resources[name] for name in NUMA_RESOURCES] for request in requests])
    asked //= spans[:, None]
    units = np.gcd.reduce(asked)
    shapes, sequence = np.unique(np.column_stack([asked // units, spans]), axis=0, return_inverse=True)
    by_node = bool(requests[0].spec.numa_nodes)
    models, counts = np.unique([_nodes(host, by_node) // units for host in hosts], axis=0, return_counts=True)

    solver = pywraplp.Solver.CreateSolver("GLOP")
    served = solver.NumVar(0, solver.infinity(), "")  # The part of the prefix's demand that is met.
    solver.Maximize(served)
    demands = [solver.Constraint(-solver.infinity(), 0) for _ in shapes]
    supplies = [solver.Constraint(0, count) for count in counts.tolist()]
    known: set[tuple[int, ...]] = set()
    bound = len(requests)
    while True:
        wanted = Counter(sequence.ravel()[:bound].tolist())
        for shape, demand in enumerate(demands):
            demand.SetCoefficient(served, wanted[shape])
        if solver.Solve() != solver.OPTIMAL:
            raise RuntimeError("the linear programme was not solved")
        prices = np.maximum([demand.dual_value() for demand in demands], 0)
        packings = best_packings(models, shapes[:, :2], shapes[:, 2] == 2, prices)
        worth = float(packings @ prices @ counts)
        affordable = int(np.searchsorted(prices[sequence.ravel()].cumsum(), worth * (1 + 1e-9), "right"))
        new = {(model, *packing) for model, packing in enumerate(packings.tolist())} - known
        if not new and affordable >= bound:
            return bound
        bound = min(bound, affordable)
        known |= new
        for model, *packing in sorted(new):
            uses = solver.NumVar(0, solver.infinity(), "")
            supplies[model].SetCoefficient(uses, 1)
            for demand, count in zip(demands, packing, strict=True):
                demand.SetCoefficient(uses, -count)


def _nodes(host: Host, by_node: bool) -> Ints:
    if not by_node:
        return np.array([[host.resources[name].capacity for name in NUMA_RESOURCES], [0, 0]])
    if len(host.numa) != 2:
        raise ValueError(f"{host.host} has {len(host.numa)} NUMA nodes; the bound needs two on each host")
    return np.array([[node.vcpus, node.memory_mb] for node in host.numa])
