import gc
import itertools
import tracemalloc
from random import Random

import testscenarios
import testtools

from benchmarks.packing_mixes import workload
from benchmarks.packing_rivals import place
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.packing.policy import Pack
from scheduler.engine.pool_policies import Policies
from scheduler.model import Request, RequestSpec
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec
from tests.base import ManagerTestCase, host

GB = 1024
IDS = map(str, itertools.count())


def engine_of(*hosts):
    return Engine(Fleet([parse_host(one) for one in hosts]), Policies(Pack()))


def request(vcpus=1, memory_mb=GB, more=None, near_host=None, **spec):
    resources = {"vcpus": vcpus, "memory_mb": memory_mb, **(more or {})}
    return Request("instance", next(IDS), parse_spec({"resources": resources, **spec}), near_host=near_host)


def numa_host(name, *nodes, **more):
    numa = [{"socket": index, "vcpus": vcpus, "memory_mb": vcpus * GB} for index, vcpus in enumerate(nodes)]
    return host(name, sum(nodes), sum(nodes) * GB, numa=numa, **more)


def teach(engine, *requests, times=20):
    for one in requests * times:
        engine.observe(one)


class Choices(testscenarios.WithScenarios, testtools.TestCase):
    scenarios = [
        (
            "with nothing learnt, the tightest fit",
            {"hosts": [host("wide", 16), host("tight", 4)], "past": [], "asked": request(2), "chosen": "tight"},
        ),
        (
            "a gap that the common shape would fill is kept",
            {
                "hosts": [host("exact", 8), host("spare", 11)],
                "past": [request(8)],
                "asked": request(3),
                "chosen": "spare",
            },
        ),
        (
            "memory is kept for the requests that are short of it",
            {
                "hosts": [host("deep", 8, 64 * GB), host("shallow", 64, 32 * GB)],
                "past": [request(8, 64 * GB)],
                "asked": request(2),
                "chosen": "shallow",
            },
        ),
        (
            "resources may have any name",
            {
                "hosts": [host("exact", resources={"watts": 500}), host("spare", resources={"watts": 700})],
                "past": [request(more={"watts": 500})],
                "asked": request(more={"watts": 200}),
                "chosen": "spare",
            },
        ),
        (
            "overcommitted room too narrow for the common shape is used first",
            {
                "hosts": [host("whole", 16), host("narrow", {"total": 4, "ratio": 8})],
                "past": [request(16)],
                "asked": request(4),
                "chosen": "narrow",
            },
        ),
        (
            "hosts with a label in demand are kept",
            {
                "hosts": [host("ssd", 4, labels={"disk": "ssd"}), host("plain", 8)],
                "past": [request(2, require={"disk": "ssd"})],
                "asked": request(2),
                "chosen": "plain",
            },
        ),
        (
            "a pair of whole NUMA nodes is kept",
            {
                "hosts": [numa_host("pair", 4, 4), numa_host("lopsided", 2, 16)],
                "past": [request(8, 8 * GB, numa_nodes=2)],
                "asked": request(4, numa_nodes=1),
                "chosen": "lopsided",
            },
        ),
        (
            "a scarce resource is kept before anyone asks for it",
            {
                "hosts": [host("fpga", 2, resources={"fpga": 1}), host("plain", 64)],
                "past": [],
                "asked": request(2),
                "chosen": "plain",
            },
        ),
        (
            "devices are kept before anyone asks for them",
            {
                "hosts": [host("gpu", 2, pci=[{"kind": "gpu", "count": 1}]), host("plain", 64)],
                "past": [request(64)],
                "asked": request(2),
                "chosen": "plain",
            },
        ),
        (
            "prefer outvotes the worst packing and a scarce resource",
            {
                "hosts": [host("tight", 2), host("wished", 64, labels={"new": "yes"}, resources={"fpga": 1})],
                "past": [request(64)],
                "asked": request(2, prefer={"new": "yes"}),
                "chosen": "wished",
            },
        ),
        (
            "one level of near outvotes the worst packing",
            {
                "hosts": [host("tight", 2, rack="r"), host("wished", 64, rack="r")],
                "past": [request(64)],
                "asked": request(2, near={"host": "wished"}, near_host="wished"),
                "chosen": "wished",
            },
        ),
        (
            "an affinity group opens where it can grow",
            {
                "hosts": [host("alone", 2, rack="small"), host("a", 8, rack="big"), host("b", 4, rack="big")],
                "past": [request(2)],
                "asked": request(2, groups=[{"name": "g", "policy": "affinity", "scope": "rack"}]),
                "chosen": "b",
            },
        ),
        (
            "absurd requests teach nothing",
            {
                "hosts": [host("exact", 8), host("spare", 11)],
                "past": [request(8), request(10**15), request(more={"unknown": 1}), request(8, 8 * GB, numa_nodes=8)],
                "asked": request(3),
                "chosen": "spare",
            },
        ),
    ]

    def test_choice(self):
        for hosts in (self.hosts, self.hosts[::-1]):
            engine = engine_of(*hosts)
            teach(engine, *self.past)
            self.assertEqual(self.chosen, place(engine, self.asked).host)


class Behaviour(testtools.TestCase):
    def test_takes_the_numa_node_that_spoils_no_pair(self):
        engine = engine_of(numa_host("only", 4, 7))
        teach(engine, request(8, 8 * GB, numa_nodes=2))
        self.assertEqual((1,), place(engine, request(3, numa_nodes=1)).numa_nodes)

    def test_leaves_the_numa_node_with_devices(self):
        engine = engine_of(numa_host("only", 4, 8, pci=[{"kind": "gpu", "count": 1, "numa_node": 0}]))
        self.assertEqual((1,), place(engine, request(4, numa_nodes=1)).numa_nodes)

    def test_soft_groups_outvote_packing(self):
        for policy, first in (("soft-anti-affinity", "tight"), ("soft-affinity", "wide")):
            engine = engine_of(host("tight", 4), host("wide", 64))
            teach(engine, request(62))
            groups = [{"name": "g", "policy": policy}]
            place(engine, request(1, groups=groups, availability_zone=f"nova:{first}"))
            self.assertEqual("tight", engine.choose(request(3)).claim.host)
            self.assertEqual("wide", place(engine, request(3, groups=groups)).host)

    def test_follows_a_mix_that_drifts(self):
        engine = engine_of(host("eight", 8), host("eleven", 11))
        teach(engine, request(8), times=20_000)
        self.assertEqual("eleven", engine.choose(request(3)).claim.host)
        teach(engine, request(11), times=10_000)
        self.assertEqual("eight", engine.choose(request(3)).claim.host)

    def test_a_fork_knows_the_mix_and_learns_alone(self):
        engine = engine_of(host("eight", 8), host("eleven", 11))
        teach(engine, request(8))
        clone = engine.on(engine.fleet.copy(), engine.policies.fork())
        teach(engine, request(11), times=200)
        self.assertEqual("eleven", clone.choose(request(3)).claim.host)

    def test_networks_fill_one_host_first(self):
        engine = engine_of(*({"host": name, "topic": "network", "resources": {"networks": 3}} for name in "ab"))
        claims = [place(engine, Request("network", next(IDS), parse_spec({}, "network"))) for _ in range(7)]
        self.assertEqual([*"aaabbb", None], [claim and claim.host for claim in claims])

    def test_dry_runs_foretell_and_change_nothing(self):
        hosts, endless = workload("numa", 20, seed=1)
        plain, probed = Engine(Fleet(hosts), Policies(Pack())), Engine(Fleet(hosts), Policies(Pack()))
        for one in itertools.islice(endless, 200):
            probed.choose(request(5))
            foretold = probed.choose(one).claim
            self.assertEqual([foretold, foretold], [place(probed, one), place(plain, one)])

    def test_memory_stops_growing_with_new_shapes(self):
        policy, rng = Pack(), Random(0)

        def held_after(count):
            for index in range(count):
                policy.observe(Request("instance", str(index), RequestSpec({"vcpus": rng.getrandbits(40)})))
            gc.collect()
            return tracemalloc.get_traced_memory()[0]

        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        early = held_after(500)
        self.assertLess(held_after(10_000) - early, 100_000)


class ThroughTheManager(ManagerTestCase):
    options = {"constraint": {"policy": "pack"}}

    def test_a_restart_remembers_the_mix(self):
        self.add_hosts(host("first", 8), host("exact", 8), host("spare", 11))
        self.place("large", {"vcpus": 8, "memory_mb": GB})
        self.manager = self.new_manager()
        self.assertEqual("spare", self.place("small", {"vcpus": 3, "memory_mb": GB})["host"])
