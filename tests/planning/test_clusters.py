import itertools
from typing import ClassVar

from benchmarks import planning_cases
from scheduler.engine.criteria import Rule
from scheduler.exception import Forbidden, InvalidRequest, NotFound, NoValidHost, Undecided, WillNotSchedule
from tests.base import ALICE, BOB, host
from tests.planning.base import PlanningTestCase, group, member, two_nodes, volume

# Two hosts of 10 take these only as 5 + 5 and 4 + 3 + 3, which spreading largest first misses.
AWKWARD = [5, 5, 4, 3, 3]


class HalfFull(Rule, frozen=True):
    amount: int
    cacheable: ClassVar[bool] = True

    def admits(self, hosts):
        return 2 * (hosts.used("vcpus") + self.amount) <= hosts.capacity("vcpus")


def half_full(request, fleet):
    return [HalfFull(request.spec.resources["vcpus"])]


def awkward(**spec):
    return [member(f"m{number}", size, **spec) for number, size in enumerate(AWKWARD)]


class SearchTest(PlanningTestCase):
    def refusal(self, *members):
        return str(self.assertRaises(NoValidHost, self.cluster, *members))

    def test_24_and_44_fit_48_and_28_in_either_order(self):
        self.add_hosts(host("big", 48), host("small", 28))
        for members in itertools.permutations([member("a", 24), member("b", 44)]):
            self.assertEqual({"a": "small", "b": "big"}, self.cluster(*members, options={"dry_run": True}))
        self.assertEqual({}, self.where())

    def test_finds_what_greedy_misses(self):
        self.add_hosts(host("h1", 10), host("h2", 10))
        self.cluster(*awkward())
        self.assertEqual([10, 10], [self.used("h1"), self.used("h2")])

    def test_a_last_member_that_does_not_fit_leaves_no_use_behind(self):
        self.add_hosts(host("h1"), host("h2"))
        said = self.refusal(member("a"), member("b"), member("last", 9))
        self.assertIn("instance last cannot be placed: 2 hosts refused, by cause: vcpus 2", said)
        self.assertEqual((0, 0, []), (self.used("h1"), self.used("h2"), self.casts()))
        self.assertIn("cluster c was refused", self.call("explain", kind="instance", id="a")["summary"])
        self.cluster(member("a"), member("b"), member("last", 7))

    def test_counting_proves_a_large_refusal_and_names_the_group(self):
        self.add_hosts(*planning_cases.compute_hosts(199))
        said = self.refusal(*(member(f"m{number}", groups=group("anti-affinity")) for number in range(200)))
        self.assertIn(
            "need 200 places under group g (anti-affinity by host), and the hosts open to them offer 199", said
        )

    def test_a_proof_by_search_names_only_the_members_in_conflict(self):
        self.add_hosts(host("h1", 10), host("h2", 10))
        said = self.refusal(member("a", 6), member("tiny"), member("b", 7), member("c", 5))
        self.assertIn("instance a, instance b, instance c cannot be placed together", said)

    def test_a_small_conflict_is_proved_on_a_large_fleet(self):
        self.add_hosts(*(host(f"h{number}", rack=f"r{number // 2}") for number in range(2000)))
        rules = group("affinity", "rack", "close") + group("anti-affinity")
        self.assertIn("group close", self.refusal(*(member(id_, groups=rules) for id_ in "abc")))

    def test_without_proof_it_is_undecided(self):
        hosts, members = planning_cases.planted(141)
        self.add_hosts(*hosts)
        self.manager = self.new_manager(planning={"effort": 0.01})
        self.assertRaises(Undecided, self.cluster, *members)
        self.assertEqual({}, self.where())

    def test_tight_clusters_are_placed_alike_every_time(self):
        for seed in range(1, 5):
            hosts, members = planning_cases.planted(seed)
            self.start_afresh()
            self.add_hosts(*hosts)
            self.assertEqual(self.cluster(*members, options={"dry_run": True}), self.cluster(*members))
            self.assert_audit_is_clean()

    def test_near_may_name_a_later_member_on_another_topic(self):
        disks = [{"host": name, "topic": "volume", "resources": {"gigabytes": 10}} for name in ("disk-only", "both")]
        self.add_hosts(*disks, host("cpu-only"), host("both"))
        placed = self.cluster(member("vm", near={"volume": "v", "within": "host"}), volume("v"))
        self.assertEqual({"vm": "both", "v": "both"}, placed)

    def test_members_may_be_near_each_other_in_a_ring(self):
        self.add_hosts(host("h1", rack="r"), host("h2", rack="r"))
        ring = [
            member("a", near={"instance": "b", "within": "host"}),
            member("b", near={"instance": "a", "within": "rack"}),
        ]
        for members in (ring, ring[::-1]):
            self.assertEqual(1, len(set(self.cluster(*members, options={"dry_run": True}).values())))

    def test_an_affinity_group_opens_in_the_rack_that_can_hold_it(self):
        lone = [host(f"lone{number}", 12) for number in range(20)]
        self.add_hosts(*lone, host("h1", 10, rack="r"), host("h2", 10, rack="r"))
        self.assertEqual({"h1", "h2"}, set(self.cluster(*awkward(groups=group("affinity", "rack"))).values()))

    def test_preferences_still_count_after_a_search(self):
        self.add_hosts(host("h1", 10), host("h2", 10), *(host(f"tiny{number}", 1) for number in range(5)))
        self.assertEqual("tiny3", self.cluster(*awkward(), member("fussy", prefer={"host": "tiny3"}))["fussy"])

    def test_numa_nodes_are_chosen_for_all_members_at_once(self):
        self.add_hosts(host("h1", 20, numa=two_nodes(10)))
        self.cluster(*awkward(numa_nodes=1))
        self.assert_audit_is_clean()

    def test_tight_numa_nodes_are_packed_like_hosts(self):
        nodes, members = planning_cases.planted(117)
        pairs = [
            [node["resources"] | {"socket": 0} for node in nodes[first : first + 2]]
            for first in range(0, len(nodes), 2)
        ]
        self.add_hosts(*(host(f"h{number}", 10**6, 10**9, numa=numa) for number, numa in enumerate(pairs)))
        self.cluster(*(one | {"request_spec": one["request_spec"] | {"numa_nodes": 1}} for one in members))
        self.assert_audit_is_clean()

    def test_two_members_a_host_leave_no_slack_for_exchanges_and_are_still_placed(self):
        hosts, members = planning_cases.planted(179)
        self.assertEqual(2 * len(hosts), len(members))
        self.add_hosts(*hosts)
        self.cluster(*members)
        self.assert_audit_is_clean()

    def test_devices_are_chosen_with_the_nodes(self):
        self.add_hosts(
            host("h1", numa=two_nodes(), pci=[{"kind": "gpu", "count": 1, "numa_node": 0}, {"kind": "gpu", "count": 1}])
        )
        strict = member("strict", 1, pci=[{"kind": "gpu", "numa_policy": "required"}])
        self.refusal(strict, strict | {"id": "twin"})
        self.cluster(member("loose", 4, numa_nodes=1, pci=[{"kind": "gpu"}]), strict)
        self.assert_audit_is_clean()

    def test_a_plug_in_rule_binds_the_search_and_its_proof(self):
        self.install(half_full)
        self.add_hosts(host("h1", 20), host("h2", 20))
        self.assertIn("HalfFull", self.refusal(*awkward(), member("extra")))
        self.cluster(*awkward())
        self.assertEqual([10, 10], [self.used("h1"), self.used("h2")])

    def test_huge_amounts_do_not_overflow(self):
        unit = 10**14
        self.add_hosts(host("h1", 10 * unit), host("h2", 10 * unit))
        members = [member(f"m{number}", size * unit) for number, size in enumerate(AWKWARD)]
        self.refusal(*members, member("one"))
        self.cluster(*members)


class LifeTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1"), host("h2"), {"host": "h1", "topic": "volume"}, {"host": "h2", "topic": "network"})

    def test_each_kind_is_cast_to_its_host(self):
        self.cluster(member("vm"), volume("v"), {"kind": "network", "id": "n"})
        self.assertEqual(
            {
                ("compute", "h1", "run_instance"),
                ("volume", "h1", "create_volume"),
                ("network", "h2", "set_network_host"),
            },
            {(cast.topic, cast.host, cast.method) for cast in self.casts()},
        )

    def test_asking_again_claims_and_casts_nothing(self):
        first = self.cluster(member("a"), member("b"))
        self.casts()
        self.assertEqual(first, self.cluster(member("a"), member("b")))
        self.assertEqual((2, []), (self.used("h1") + self.used("h2"), self.casts()))
        self.assertRaises(InvalidRequest, self.cluster, member("a", 2))
        self.assert_raises_saying(InvalidRequest, "belongs to cluster 'c'", self.cluster, member("a"), cluster_id="d")

    def test_it_grows_around_its_members_and_a_refused_growth_keeps_them(self):
        a, b, c = (member(id_, groups=group("anti-affinity")) for id_ in "abc")
        self.cluster(a)
        self.assertRaises(NoValidHost, self.cluster, a, b, c)
        self.cluster(b)
        shown = self.call("show_cluster", cluster_id="c")["placements"]
        self.assertEqual([("a", "h1"), ("b", "h2")], [(one["id"], one["host"]) for one in shown])

    def test_it_shrinks_and_is_released_whole(self):
        self.cluster(member("a"), member("b"), member("c"))
        self.place("outsider")
        self.assertRaises(
            NotFound, self.call, "release_cluster", cluster_id="c", members=[{"id": "a"}, {"id": "outsider"}]
        )
        for expected in ([{"kind": "instance", "id": "a"}], []):
            self.assertEqual(expected, self.call("release_cluster", cluster_id="c", members=[{"id": "a"}])["released"])
        for count in (2, 0):
            self.assertEqual(count, len(self.call("release_cluster", cluster_id="c")["released"]))
        self.assertEqual(["outsider"], list(self.where()))
        self.assertRaises(WillNotSchedule, self.cluster, member("b"), member("new"))
        self.assert_audit_is_clean()

    def test_it_is_private_to_its_project(self):
        self.cluster(member("a"), context=ALICE)
        self.assertRaises(Forbidden, self.cluster, member("b"), context=BOB)
        self.assertRaises(Forbidden, self.cluster, member("a"), cluster_id="other", context=BOB)
        for method in ("show_cluster", "release_cluster"):
            self.assertRaises(Forbidden, self.call, method, BOB, cluster_id="c")

    def test_only_an_admin_forces_a_host_and_never_a_down_one(self):
        forced = member("a", availability_zone="nova:h2")
        self.assertRaises(Forbidden, self.cluster, forced, context=ALICE)
        self.call("set_host_enabled", host="h2", enabled=False)
        self.assertEqual({"a": "h2"}, self.cluster(forced))
        self.add_hosts(host("h3", up=False))
        self.assertRaises(WillNotSchedule, self.cluster, member("b", availability_zone="nova:h3"))

    def test_bad_members_are_named(self):
        self.place("old", groups=group("affinity", name="taken"))
        for error, words, members in [
            (InvalidRequest, "members is empty", []),
            (InvalidRequest, "members[1] names instance '7' again", [member(7), member("7")]),
            (InvalidRequest, "members[1].request_spec.resources.vcpus", [member("a"), member("b", -1)]),
            (
                InvalidRequest,
                "members[0].request_spec.near names the member itself",
                [member("a", near={"instance": "a"})],
            ),
            (NotFound, "members[0].request_spec.near: volume 'v'", [member("a", near={"volume": "v"})]),
            (
                InvalidRequest,
                "members[0].request_spec.groups",
                [member("a", groups=group("anti-affinity", name="taken"))],
            ),
            (
                InvalidRequest,
                "different policies",
                [member("a", groups=group("affinity")), member("b", groups=group("affinity", "rack"))],
            ),
            (InvalidRequest, "the limit is 10000", [member("a")] * 10_001),
        ]:
            self.assert_raises_saying(error, words, self.cluster, *members)
        self.assertEqual(["old"], list(self.where()))
