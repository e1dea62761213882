"""The vectorised, remembered counts against plain ones, on seeded random fleets that keep changing."""

import itertools
from random import Random

import numpy as np
import testtools
from msgspec.structs import replace

from scheduler.engine.criteria import SCALE
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.packing.features import FeatureSchema
from scheduler.engine.packing.host_classes import HostClasses
from scheduler.engine.packing.mix import shape_of
from scheduler.engine.packing.policy import Pack
from scheduler.engine.packing.reference_flavors import ReferenceFlavors, copies_by_row
from scheduler.engine.packing.scorer import ShapeScorer
from scheduler.engine.packing.shadow_prices import compute_prices
from scheduler.engine.pool_policies import Policies
from scheduler.model import Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec


def random_host(rng, name):
    nodes = [
        {"socket": node, "vcpus": rng.randint(0, 9), "memory_mb": rng.randint(0, 20)}
        for node in range(rng.choice([0, 1, 2, 2, 4]))
    ]
    vcpus = {"total": rng.randint(2, 16), "ratio": rng.choice([1, 1, 2.5])}
    given = {"host": name, "resources": {"vcpus": vcpus, "memory_mb": rng.randint(4, 50)}, "numa": nodes}
    pci = [{"kind": "gpu", "count": rng.randint(1, 4)}] * (rng.random() < 0.3)
    return parse_host({**given, "pci": pci, "labels": {"disk": rng.choice(["ssd", "hdd"])}})


def random_request(rng, id_="id"):
    nodes = rng.choice([0, 0, 1, 1, 2, 3])
    spec = {"resources": {name: rng.randint(1, 4) * max(nodes, 1) for name in ("vcpus", "memory_mb")}}
    amount = rng.choice([{"count": 1}, {"share": 300}, {"share": 450}])
    extras = [
        (bool(nodes), "numa_nodes", nodes),
        (0.4, "pci", [{"kind": "gpu", **amount}]),
        (0.3, "require", {"disk": "ssd"}),
    ]
    spec.update({name: value for share, name, value in extras if rng.random() < share})
    return Request("instance", id_, parse_spec(spec))


def copies_by_trial(fleet, row, request):
    """Place copies until one is refused. Taking the nodes that hold most shares first is optimal."""
    host_state, spec = fleet[row], request.spec
    if any(host_state.host.label(name) not in values for name, values in spec.require.items()):
        return 0
    if any(amount > host_state.total[name] for name, amount in spec.resources.items()):
        return 0
    most = min(host_state.free(name) // amount for name, amount in spec.resources.items())
    for wanted in spec.pci:
        numbers = range(sum(pool.count for pool in host_state.host.pci))
        rooms = [1000 - host_state.used.get(("device", "gpu", number), 0) for number in numbers]
        most = min(most, sum(room // (wanted.share or 1000) for room in rooms))
    if not spec.numa_nodes:
        return max(most, 0)
    vcpus, memory = spec.numa_share()
    shares = [
        min(host_state.free(("numa", "vcpus", node)) // vcpus, host_state.free(("numa", "memory_mb", node)) // memory)
        for node in range(len(host_state.host.numa))
    ]
    copies = 0
    while copies < most and sum(count > 0 for count in shares) >= spec.numa_nodes:
        shares = [count - (rank < spec.numa_nodes) for rank, count in enumerate(sorted(shares, reverse=True))]
        copies += 1
    return copies


class AgainstPlainCounting(testtools.TestCase):
    def test_copies_that_fit(self):
        for seed in range(60):
            rng = Random(seed)
            fleet = Fleet(random_host(rng, f"h{row}") for row in range(12))
            request = random_request(rng)
            expected = [copies_by_trial(fleet, row, request) for row in range(12)]
            self.assertEqual(expected, copies_by_row(fleet, shape_of(request.spec)).tolist(), f"seed {seed}")

    def test_scores_are_the_price_of_the_copies_lost(self):
        checked = 0
        for seed in range(12):
            rng = Random(seed)
            fleet = Fleet(random_host(rng, f"h{row}") for row in range(8))
            common = {shape_of(one.spec): one for one in (random_request(rng) for _ in range(8))}
            asked = random_request(rng)
            shapes = sorted(common, key=repr)
            host_classes = HostClasses(fleet, FeatureSchema.for_shapes([*shapes, shape_of(asked.spec)], numa_width=4))
            shares = dict.fromkeys(shapes, 1 / len(shapes))
            # Without sizes, free room has no price, and copies are the whole cost.
            shadow_prices = compute_prices(
                ReferenceFlavors(shapes, host_classes.schema), host_classes, shares, np.ones(8, bool), {}
            )
            scorer, engine = ShapeScorer(shape_of(asked.spec), shadow_prices), Engine(fleet)

            def worth(row, fleet=fleet, common=common, shapes=shapes, prices=shadow_prices.prices):
                return prices @ [copies_by_trial(fleet, row, common[shape]) for shape in shapes]

            for _ in range(10):
                fleet.put(random_host(rng, f"h{rng.randrange(8)}"))
                if claim := engine.choose(random_request(rng)).claim:
                    fleet.take(claim)
                class_ids, losses = host_classes.by_row().copy(), {}
                for row in np.flatnonzero(engine.filter(asked).eligible).tolist():
                    nodes = tuple(np.flatnonzero(scorer.nodes(class_ids[row])).tolist())
                    self.assertEqual(asked.spec.numa_nodes, len(nodes))
                    claim = replace(engine.claim_on(asked, row), numa_nodes=nodes)
                    before = worth(row)
                    fleet.take(claim)
                    losses[row] = before - worth(row)
                    fleet.give_back(claim)
                # A score is SCALE * k / (k + loss), for one k.
                odds = SCALE / scorer.scores(class_ids)[list(losses)] - 1
                if losses:
                    np.testing.assert_allclose(
                        odds * sum(losses.values()), odds.sum() * np.array([*losses.values()]), atol=1e-9
                    )
                    self.assertEqual([loss > 1e-9 for loss in losses.values()], (odds > 1e-12).tolist())
                    checked += len(losses)
        self.assertGreater(checked, 150)

    def test_pack_places_whatever_fits_as_hosts_come_and_go(self):
        for seed in range(6):
            rng = Random(seed)
            fleet, names, held = Fleet(), (f"h{index}" for index in itertools.count()), []
            engine = Engine(fleet, Policies(Pack()))
            for step in range(250):
                if rng.random() < 0.15:
                    fleet.put(random_host(rng, next(names)))
                if held and rng.random() < 0.3:
                    fleet.give_back(held.pop(rng.randrange(len(held))))
                if idle := [host_state.row for host_state in fleet if not host_state.used and rng.random() < 0.02]:
                    fleet.remove(idle[0])
                request = random_request(rng, str(step))
                engine.observe(request)
                claim = engine.choose(request).claim
                self.assertEqual(any(copies_by_trial(fleet, one.row, request) for one in fleet), bool(claim))
                if claim:
                    fleet.take(claim)
                    held.append(claim)
                    self.assertGreaterEqual(min(map(fleet.find(claim.host).free, claim.amounts())), 0)
