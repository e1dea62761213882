"""The vectorised, remembered counts against plain ones, on seeded random fleets that keep changing."""

import itertools
from random import Random

import numpy as np
import testtools
from msgspec.structs import replace

from scheduler.engine.criteria import SCALE
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.packing.appraisal import Appraisal
from scheduler.engine.packing.frame import Frame
from scheduler.engine.packing.mix import shape_of
from scheduler.engine.packing.policy import Pack
from scheduler.engine.packing.reference_flavors import ReferenceFlavors, copies_by_row
from scheduler.engine.packing.shadow_prices import compute_prices
from scheduler.engine.packing.states import States
from scheduler.model import Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec


def random_host(chance, name):
    nodes = [
        {"socket": node, "vcpus": chance.randint(0, 9), "memory_mb": chance.randint(0, 20)}
        for node in range(chance.choice([0, 1, 2, 2, 4]))
    ]
    vcpus = {"total": chance.randint(2, 16), "ratio": chance.choice([1, 1, 2.5])}
    given = {"host": name, "resources": {"vcpus": vcpus, "memory_mb": chance.randint(4, 50)}, "numa": nodes}
    pci = [{"kind": "gpu", "count": chance.randint(1, 4)}] * (chance.random() < 0.3)
    return parse_host({**given, "pci": pci, "labels": {"disk": chance.choice(["ssd", "hdd"])}})


def random_request(chance, id_="id"):
    nodes = chance.choice([0, 0, 1, 1, 2, 3])
    spec = {"resources": {name: chance.randint(1, 4) * max(nodes, 1) for name in ("vcpus", "memory_mb")}}
    extras = [(bool(nodes), "numa_nodes", nodes), (0.2, "pci", [{"kind": "gpu"}]), (0.3, "require", {"disk": "ssd"})]
    spec.update({name: value for share, name, value in extras if chance.random() < share})
    return Request("instance", id_, parse_spec(spec))


def copies_by_trial(fleet, row, request):
    """Place copies until one is refused. Taking the nodes that hold most shares first is optimal."""
    service, spec = fleet[row], request.spec
    if any(service.host.label(name) not in values for name, values in spec.require.items()):
        return 0
    if any(amount > service.total[name] for name, amount in spec.resources.items()):
        return 0
    most = min(service.free(name) // amount for name, amount in spec.resources.items())
    if spec.pci:
        most = min(most, service.free(("pci", "gpu", None)))
    if not spec.numa_nodes:
        return max(most, 0)
    vcpus, memory = spec.numa_share()
    shares = [
        min(service.free(("numa", "vcpus", node)) // vcpus, service.free(("numa", "memory_mb", node)) // memory)
        for node in range(len(service.host.numa))
    ]
    copies = 0
    while copies < most and sum(count > 0 for count in shares) >= spec.numa_nodes:
        shares = [count - (rank < spec.numa_nodes) for rank, count in enumerate(sorted(shares, reverse=True))]
        copies += 1
    return copies


class AgainstPlainCounting(testtools.TestCase):
    def test_copies_that_fit(self):
        for seed in range(60):
            chance = Random(seed)
            fleet = Fleet(random_host(chance, f"h{row}") for row in range(12))
            request = random_request(chance)
            expected = [copies_by_trial(fleet, row, request) for row in range(12)]
            self.assertEqual(expected, copies_by_row(fleet, shape_of(request.spec)).tolist(), f"seed {seed}")

    def test_scores_are_the_price_of_the_copies_lost(self):
        checked = 0
        for seed in range(12):
            chance = Random(seed)
            fleet = Fleet(random_host(chance, f"h{row}") for row in range(8))
            common = {shape_of(one.spec): one for one in (random_request(chance) for _ in range(8))}
            asked = random_request(chance)
            shapes = sorted(common, key=repr)
            states = States(fleet, Frame.around([*shapes, shape_of(asked.spec)], numa_width=4))
            shares = dict.fromkeys(shapes, 1 / len(shapes))
            # Without sizes, free room has no price, and copies are the whole cost.
            shadow_prices = compute_prices(ReferenceFlavors(shapes, states.frame), states, shares, np.ones(8, bool), {})
            appraisal, engine = Appraisal(shape_of(asked.spec), shadow_prices), Engine(fleet)

            def worth(row, fleet=fleet, common=common, shapes=shapes, prices=shadow_prices.prices):
                return prices @ [copies_by_trial(fleet, row, common[shape]) for shape in shapes]

            for _ in range(10):
                fleet.put(random_host(chance, f"h{chance.randrange(8)}"))
                if claim := engine.choose(random_request(chance)).claim:
                    fleet.take(claim)
                numbers, losses = states.by_row().copy(), {}
                for row in np.flatnonzero(engine.filter(asked).eligible).tolist():
                    nodes = tuple(np.flatnonzero(appraisal.nodes(numbers[row])).tolist())
                    self.assertEqual(asked.spec.numa_nodes, len(nodes))
                    claim = replace(engine.claim_on(asked, row), numa_nodes=nodes)
                    before = worth(row)
                    fleet.take(claim)
                    losses[row] = before - worth(row)
                    fleet.give_back(claim)
                # A score is SCALE * k / (k + loss), for one k.
                odds = SCALE / appraisal.scores(numbers)[list(losses)] - 1
                if losses:
                    np.testing.assert_allclose(
                        odds * sum(losses.values()), odds.sum() * np.array([*losses.values()]), atol=1e-9
                    )
                    self.assertEqual([loss > 1e-9 for loss in losses.values()], (odds > 1e-12).tolist())
                    checked += len(losses)
        self.assertGreater(checked, 150)

    def test_pack_places_whatever_fits_as_hosts_come_and_go(self):
        for seed in range(6):
            chance = Random(seed)
            fleet, names, held = Fleet(), (f"h{index}" for index in itertools.count()), []
            engine = Engine(fleet, Pack())
            for step in range(250):
                if chance.random() < 0.15:
                    fleet.put(random_host(chance, next(names)))
                if held and chance.random() < 0.3:
                    fleet.give_back(held.pop(chance.randrange(len(held))))
                if idle := [service.row for service in fleet if not service.used and chance.random() < 0.02]:
                    fleet.remove(idle[0])
                request = random_request(chance, str(step))
                engine.policy.observe(request)
                claim = engine.choose(request).claim
                self.assertEqual(any(copies_by_trial(fleet, one.row, request) for one in fleet), bool(claim))
                if claim:
                    fleet.take(claim)
                    held.append(claim)
                    self.assertGreaterEqual(min(map(fleet.find(claim.host).free, claim.amounts())), 0)
