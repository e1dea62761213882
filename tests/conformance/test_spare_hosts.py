"""Under every rule, whatever a pool with spare hosts admits can restart by brute force."""

import testscenarios

from tests.conformance import test_rules
from tests.conformance.brute_force import claim_of

load_tests = testscenarios.load_tests_apply_scenarios


class SpareHostsTest(test_rules.SmallWorlds):
    scenarios = test_rules.SCENARIOS
    host_count = 4

    def keep_spares(self):
        self.spares = 2 if self.seed % 4 == 3 else 1
        for pool in ("default", "reserved"):
            self.call("set_pool", pool=pool, spare_hosts=self.spares, policy=self.rng.choice(["spread", "pack"]))

    def try_to_place(self, request, given):
        try:
            placement = self.ask("run_instance", request.project, instance_id=request.id, request_spec=given)
        except test_rules.REFUSED:
            return False
        self.placed[request.id] = (request, claim_of(request, placement))
        return True

    def test_placing_and_clusters(self):
        verdicts = set()
        for world in self.worlds():
            self.keep_spares()
            for _ in range(7):
                if self.rng.random() < 0.2:
                    self.try_cluster([self.random_request("p", largest=6) for _ in range(2)])
                    continue
                request, given = self.random_request(largest=7)
                valid = world.valid_hosts(self.placed, request)
                is_placed = self.try_to_place(request, given)
                causes = self.call("explain", kind="instance", id=request.id)["refused_by"]
                if not is_placed:
                    self.assertEqual(len(valid), causes.get("headroom", 0), (self.seed, given))
                verdicts.add("placed" if is_placed else "headroom" if valid else "refused")
            # Whatever survives with more placed survived with less.
            self.assertTrue(world.survives(self.placed, self.spares), self.seed)
            self.assertNotIn("headroom", [breach["check"] for breach in self.call("audit")["breaches"]], self.seed)
        self.assertLessEqual({"placed", "headroom"}, verdicts)

    def try_cluster(self, members):
        listed = [{"id": request.id, "request_spec": given} for request, given in members]
        try:
            placements = self.ask("schedule_cluster", "p", cluster_id=members[0][0].id, members=listed)["placements"]
        except test_rules.REFUSED:
            return
        self.placed |= {one.id: (one, claim_of(one, at)) for (one, _), at in zip(members, placements, strict=True)}

    def test_capacity(self):
        total = 0
        for _ in self.worlds():
            self.keep_spares()
            self.try_to_place(*self.random_request())
            request, given = self.random_request(largest=6)
            capacity = self.ask("capacity", request.project, request_spec=given)
            count = 0
            while self.try_to_place(self.request_for(given, request.project), given):
                count += 1
            self.assertEqual(count, capacity["count"], (self.seed, given))
            total += count
        self.assertTrue(total or len(self.subjects) > 1)
