"""Plans that empty hosts for good."""

from benchmarks import busy_cloud
from tests.base import host
from tests.planning.base import PlanningTestCase, group, member, volume


class ConsolidationTest(PlanningTestCase):
    def fill(self, *sizes, **spec):
        """Hosts of 8 vCPUs, each with guests of these sizes."""
        self.add_hosts(*(host(f"h{n}") for n in range(len(sizes))))
        self.adopt(
            **{f"h{n}": [member(f"i{n}{k}", size, **spec) for k, size in enumerate(own)] for n, own in enumerate(sizes)}
        )

    def consolidate(self, **args):
        """Carry the plan out. Returns the numbers of moves and of hosts that may be switched off."""
        self.plan = plan = self.call("plan_consolidation", **args)
        self.carry_out(plan)
        names = {one["host"] for one in self.call("list_hosts")["hosts"]}
        self.assertEqual(names - {*self.where().values()}, {*plan["emptied"]})
        self.assert_audit_is_clean()
        return len(plan["moves"]), len(plan["emptied"]) - len(plan["keep_on"])

    def test_three_moves_empty_three_of_four_hosts_at_an_eighth(self):
        self.fill([1], [1], [1], [1])
        self.assertEqual((3, 3), self.consolidate())
        self.assertEqual((0, 3), self.consolidate())

    def test_a_fleet_with_nothing_on_it_is_empty_already(self):
        self.assertEqual((0, 0), self.consolidate())
        self.fill([], [])
        self.assertEqual((0, 2), self.consolidate())

    def test_max_moves_leaves_no_host_half_emptied(self):
        for most, expected in [(0, (0, 0)), (1, (0, 0)), (3, (2, 1)), (4, (4, 2))]:
            with self.subTest(most):
                self.start_afresh()
                self.fill([1, 1], [1, 1], [1, 1, 1])
                self.assertEqual((expected, most == 4), (self.consolidate(max_moves=most), self.plan["complete"]))

    def test_nothing_moves_unless_a_host_is_gained(self):
        self.fill([5], [5], [])
        self.assertEqual((0, 1), self.consolidate())

    def test_small_hosts_go_into_a_large_empty_one(self):
        self.fill([5], [5], [5])
        self.add_hosts(host("large", 16))
        self.assertEqual((3, 3), self.consolidate())

    def test_a_bystander_makes_room(self):
        self.fill([5, 1], [5, 1], [4])
        self.assertEqual((0, 0), self.consolidate())
        self.start_afresh()
        self.fill([4, 2], [4, 2], [4])
        self.assertEqual((2, 1), self.consolidate())

    def test_anti_affinity_keeps_hosts_on(self):
        self.fill([1], [1], [1], groups=group("anti-affinity", max_per_domain=2))
        self.assertEqual((1, 1), self.consolidate())

    def test_an_affinity_group_moves_together(self):
        self.fill([1, 1, 1], [])
        self.adopt(h1=[member(id_, groups=group("affinity")) for id_ in "ab"])
        self.assertEqual([0, 0], [move["together"] for move in self.call("plan_consolidation")["moves"]])

    def test_guests_gather_on_a_host_that_must_stay_on(self):
        for name, stays in [("immovable", member("stays", movable=False)), ("a volume", volume("stays"))]:
            with self.subTest(name):
                self.start_afresh()
                self.fill([1, 1, 1], [1, 1], [])
                self.add_hosts(host("h2", topic="volume"))
                self.adopt(h2=[stays])
                self.assertEqual((5, 2), self.consolidate())

    def test_each_pool_and_zone_keeps_its_own(self):
        places = [{}, {"zone": "b"}, {"pool": "gold"}]
        self.add_hosts(*(host(f"h{n}", **places[n // 2]) for n in range(6)))
        self.adopt(**{f"h{n}": [member(f"i{n}")] for n in range(6)})
        self.assertEqual((3, 3), self.consolidate())

    def test_spare_hosts_are_kept(self):
        for spares, sizes, expected, kept in [
            (1, ([1], [1], [1], [1]), (2, 2), 0),
            (2, ([1], [1], [1], [1]), (1, 1), 0),
            (1, ([4], [4], [4], [4]), (1, 1), 0),
            (1, ([5], [5], [], []), (0, 1), 1),
            (1, ([1], [], []), (0, 1), 1),
        ]:
            with self.subTest(spares=spares, sizes=sizes):
                self.start_afresh()
                self.fill(*sizes)
                self.call("set_pool", pool="default", spare_hosts=spares)
                self.assertEqual((expected, kept), (self.consolidate(), len(self.plan["keep_on"])))
                off = sorted({*self.plan["emptied"]} - {*self.plan["keep_on"]})
                self.assertIs(True, self.call("check_survival", scope="host", without=off)["survives"])

    def test_a_half_full_cloud_ends_within_one_host_of_the_bound(self):
        hosts, placements = busy_cloud.cloud(30, 0.5, seed=0)
        self.add_hosts(*hosts)
        self.call("import_placements", placements=placements)
        self.assertLessEqual(len(hosts) - self.consolidate()[1], busy_cloud.fewest_hosts(hosts, placements) + 1)
        self.assertEqual(len(self.plan["moves"]), len({move["id"] for move in self.plan["moves"]}))
