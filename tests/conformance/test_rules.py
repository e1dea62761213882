"""Placing, the audit, repair, capacity and cluster search each agree with brute force, under every rule."""

import contextlib
import itertools
import random
import unittest
from collections import Counter

import testscenarios
from msgspec.structs import replace

from scheduler.engine import registry
from scheduler.exception import InvalidRequest, NoValidHost, WillNotSchedule
from scheduler.model import Request
from scheduler.rules import Reads
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec
from tests.conformance.brute_force import World, claim_of
from tests.conformance.subjects import SUBJECTS, FillsAtMost, Subject
from tests.planning.base import SCALE, PlanningTestCase
from tests.planning.every_order import try_every_order

load_tests = testscenarios.load_tests_apply_scenarios


SEEDS = 8 * SCALE
REFUSED = (NoValidHost, WillNotSchedule)


def merged(base, part):
    return base | {
        name: merged(base[name], value) if isinstance(base.get(name), dict) and isinstance(value, dict) else value
        for name, value in part.items()
    }


class SmallWorlds(PlanningTestCase):
    subjects = ()
    host_count = 3

    def worlds(self):
        """A small seeded fleet at a time, each in an empty database."""
        outside = [subject.source for subject in self.subjects if subject.source not in registry.SOURCES]
        self.refusing_sources = set()
        for seed in range(SEEDS):
            self.seed, self.rng, self.placed, self.ids = seed, random.Random(seed), {}, itertools.count()
            self.manager.close()
            self.connection = "sqlite://"
            self.install(*outside)
            hosts = [self.random_host(f"h{number}") for number in range(self.host_count)]
            self.world = World(hosts, [*registry.SOURCES, *outside])
            self.add_hosts(*self.world.hosts.values())
            yield self.world
            self.refusing_sources |= self.world.refusing_sources

    def with_examples(self, base, part, parse):
        """`base`, with an example of some of the subjects laid over it."""
        while True:
            made = base
            for subject in self.rng.sample(self.subjects, min(len(self.subjects), 2)):
                if (examples := subject.examples.get(part)) and self.rng.random() < 0.8:
                    made = merged(made, self.rng.choice(examples))
            with contextlib.suppress(InvalidRequest):  # Two examples may be at odds.
                parse({name: value for name, value in made.items() if name != "up"})
                return made

    def random_host(self, name):
        sizes = {resource: self.rng.choice([8, 10, 12]) for resource in ("vcpus", "memory_mb")}
        return self.with_examples({"host": name, "resources": sizes}, "hosts", parse_host)

    def random_request(self, project=None, largest=4):
        sizes = {resource: self.rng.randint(1, largest) for resource in ("vcpus", "memory_mb")}
        given = self.with_examples({"resources": sizes}, "request_specs", parse_spec)
        return self.request_for(given, project or self.rng.choice("pppq")), given

    def request_for(self, given, project):
        spec = parse_spec(given)
        pool = spec.pool or self.world.hosts.get(spec.forced_host, {}).get("pool", "default")
        return Request("instance", f"i{next(self.ids)}", spec, project, spec.near and spec.near.id, pool=pool)

    def ask(self, method, project, **args):
        return self.call(method, {"is_admin": True, "project_id": project}, **args)

    def redefine_a_host(self):
        name = self.rng.choice(list(self.world.hosts))
        host = {"enabled": True, "pool": "default", **self.random_host(name)}
        self.world.set_hosts(list((self.world.hosts | {name: host}).values()))
        self.add_hosts(host)


class Conformance(SmallWorlds):
    def place_and_check(self, request, given):
        refusals = self.world.refusals(self.placed, request)
        try:
            placement = self.ask("run_instance", request.project, instance_id=request.id, request_spec=given)
        except REFUSED:
            self.assertTrue(all(refusals.values()), (self.seed, given))
            placement = None
        else:
            claim = claim_of(request, placement)
            self.assertTrue(self.world.can_place_as(self.placed, {request.id: (request, claim)}), (self.seed, given))
            self.placed[request.id] = (request, claim)
        causes = Counter(rules[0].cause for rules in refusals.values() if rules)
        self.assertEqual(causes, self.call("explain", kind="instance", id=request.id)["refused_by"], (self.seed, given))
        return placement

    def fill_carelessly(self):
        """Place some, import others anywhere, and then change a host under them."""
        for _ in range(3):
            self.place_and_check(*self.random_request())
        for _ in range(self.rng.randint(1, 4)):
            request, given = self.random_request()
            entry = {"id": request.id, "host": self.rng.choice(list(self.world.hosts)), "request_spec": given}
            self.ask("import_placements", request.project, placements=[entry])
            placement = self.call("explain", kind="instance", id=request.id)["placement"]
            request = replace(request, pool=given.get("pool") or self.world.hosts[entry["host"]].get("pool", "default"))
            self.placed[request.id] = (request, claim_of(request, placement))
        self.redefine_a_host()

    def audited(self):
        return {breach["subject"] for breach in self.call("audit")["breaches"]}

    def test_placing(self):
        for _ in self.worlds():
            repeated = self.random_request()[1]
            for _ in range(12):
                chance = self.rng.random()
                if chance < 0.15:
                    self.redefine_a_host()
                elif chance < 0.3 and self.placed:
                    self.call("release", kind="instance", id=self.placed.pop(self.rng.choice(list(self.placed)))[0].id)
                elif chance < 0.6:
                    self.place_and_check(self.request_for(repeated, self.rng.choice("pq")), repeated)
                else:
                    self.place_and_check(*self.random_request())

    def test_the_audit(self):
        faulty = 0
        for world in self.worlds():
            self.fill_carelessly()
            faults = world.faults(self.placed)
            self.assertEqual(faults, self.audited(), self.seed)
            faulty += bool(faults)
        self.assertTrue(faulty)

    def test_repair(self):
        for world in self.worlds():
            self.fill_carelessly()
            before = world.faults(self.placed)
            plan = self.call("plan_rebalance", max_moves=50, repair_only=True)
            for move in plan["moves"]:
                self.assertIn(move["dest"], world.destinations(self.placed, move["id"]), self.seed)
                self.move("begin", move["id"], dest=move["dest"])
                request, _ = self.placed[move["id"]]
                self.placed[move["id"]] = (request, claim_of(request, self.move("confirm", move["id"])))
            left = world.faults(self.placed)
            self.assertLessEqual(left, before, self.seed)
            self.assertEqual(left, {line.partition(":")[0] for line in plan["unrepaired"]}, self.seed)
            self.assert_no_move_mends(left)
        if len(self.subjects) == 1:
            self.assertIn(
                self.subjects[0].source, self.refusing_sources, "its rules never refuse a host; give it EXAMPLES"
            )

    def test_evacuation_and_recovery(self):
        for world in self.worlds():
            self.fill_carelessly()
            name = next(iter(self.placed.values()))[1].host
            plan = self.call("plan_evacuation", hosts=[name], move_groups=True)
            try_every_order(self.manager, plan["moves"], max_states=50)
            for one in plan["stuck"] if not plan["moves"] else ():
                self.assertEqual([], world.destinations(self.placed, one["id"]), self.seed)
            domains = self.call("check_survival", scope="host")["domains"]
            self.call("fence_host", host=name)
            plan = self.call("plan_evacuation", hosts=[name], move_groups=True)
            try_every_order(self.manager, plan["moves"], max_states=50)
            if any(one["survives"] for one in domains if one["name"] == name):
                self.assertEqual([], plan["stuck"], self.seed)

    def assert_no_move_mends(self, faults):
        """Repair does not look for the cure of one placement's breach among those on other hosts."""
        for id_, (request, old) in self.placed.items():
            neighbours = {f"instance {other}" for other, (_, claim) in self.placed.items() if claim.host == old.host}
            for name in self.world.destinations(self.placed, id_):
                claim = next(self.world.claims(self.placed, request, name))
                after = self.world.faults(self.placed | {id_: (request, claim)})
                mended = {fault for fault in faults - after if fault in neighbours or not fault.startswith("instance")}
                self.assertFalse(after < faults and mended, (self.seed, id_, name, faults))

    def test_capacity(self):
        total = 0
        for _ in self.worlds():
            self.fill_carelessly()
            request, given = self.random_request(largest=3)
            capacity = self.ask("capacity", request.project, request_spec=given)
            count = 0
            while self.place_and_check(self.request_for(given, request.project), given):
                count += 1
            self.assertEqual((count, True), (capacity["count"], capacity["exact"]), (self.seed, given))
            total += count
        self.assertTrue(total)

    def test_cluster_search(self):
        verdicts = set()
        for world in self.worlds():
            self.place_and_check(*self.random_request())
            for cluster, (size, drawn) in enumerate([(4, 4), (3, 3), (2, 2), (2, 12)]):
                members = [self.random_request("p", largest=7) for _ in range(drawn)]
                # Under many rules at once, few requests have any host, so the last cluster picks those that do.
                members = sorted(members, key=lambda member: not world.valid_hosts(self.placed, member[0]))[:size]
                requests = [request for request, _ in members]
                listed = [{"id": request.id, "request_spec": given} for request, given in members]
                try:
                    placements = self.ask("schedule_cluster", "p", cluster_id=cluster, members=listed)["placements"]
                except REFUSED:
                    self.assertFalse(world.can_place_all(self.placed, requests), (self.seed, listed))
                    verdicts.add("refused")
                else:
                    found = {one.id: (one, claim_of(one, at)) for one, at in zip(requests, placements, strict=True)}
                    self.assertTrue(world.can_place_as(self.placed, found), (self.seed, listed))
                    self.placed |= found
                    verdicts.add("placed")
        self.assertEqual({"placed", "refused"}, verdicts)


SCENARIOS = [(name, {"subjects": [subject]}) for name, subject in SUBJECTS.items()] + [
    (
        "all that a request chooses",
        {"subjects": [one for one in SUBJECTS.values() if "request_specs" in one.examples]},
    )
]


class ConformanceTest(Conformance):
    scenarios = SCENARIOS


class Untruthful(FillsAtMost):
    reads = Reads.HOST


class SabotageTest(unittest.TestCase):
    def test_a_rule_that_reads_more_than_it_declares_fails_the_suite(self, suite=Conformance):
        for check in ("test_placing", "test_the_audit", "test_capacity"):
            case = suite(check)
            case.subjects = [Subject(lambda request, _: [Untruthful(50, request.spec.resources["vcpus"])], {})]
            result = unittest.TestResult()
            case.run(result)
            self.assertTrue(result.failures, check)


del Conformance  # Only its scenarios are tests.
