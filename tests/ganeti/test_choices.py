"""Which nodes are chosen, alone and jointly, and the jobs that get there."""

import testtools

from benchmarks.ganeti import message as mixed_cluster
from tests.ganeti import checker
from tests.ganeti.clusters import CLUSTER_TAGS, cluster, group, install, instance, node
from tests.ganeti.programs import done, hail, ours

REPLACE, MIGRATE = "OP_INSTANCE_REPLACE_DISKS", "OP_INSTANCE_MIGRATE"


def checked(message, request, *flags):
    message["request"] = request
    answer = ours(message, *flags)
    checker.check(message, answer, flags)
    return answer


def allocate(message, *args, **changes):
    return checked(message, {"type": "allocate"} | instance("new", *args, **changes))


def evacuation(mode, *names):
    return {"type": "node-evacuate", "evac_mode": mode, "instances": list(names)}


def steps(answer):
    (job,) = answer["result"][2]
    return [(opcode["OP_ID"], opcode.get("remote_node") or opcode.get("target_node")) for opcode in job]


def two_groups(**second):
    groups = {"uuid-0": group("first"), "uuid-1": group("second", **second)}
    nodes = {"a": node(), "b": node(), "x": node(65536, group="uuid-1"), "y": node(65536, group="uuid-1")}
    return cluster(nodes, groups=groups)


class Ranking(testtools.TestCase):
    def test_the_emptier_node_wins(self):
        message = cluster({"a": node(), "b": node(), "c": node()})
        install(message, instance("one", "rbd"), "a")
        install(message, instance("two", "rbd"), "c")
        self.assertEqual(["b"], allocate(message, "rbd")["result"])

    def test_a_last_resort_group_is_used_only_when_needed(self):
        self.assertEqual({"a", "b"}, set(allocate(two_groups(alloc_policy="last_resort"))["result"]))
        self.assertEqual({"x", "y"}, set(allocate(two_groups(alloc_policy="last_resort"), memory=20000)["result"]))

    def test_a_pair_shares_no_location(self):
        both = node(65536, tags=["power:a", "power:b"])
        message = cluster({"both": both, "a": node(tags=["power:a"]), "b": node(tags=["power:b"])}, tags=CLUSTER_TAGS)
        self.assertEqual({"a", "b"}, set(allocate(message)["result"]))

    def test_a_desired_location_outweighs_balance(self):
        message = cluster({"a": node(65536, tags=["power:a"]), "b": node(2048, tags=["power:b"])}, tags=CLUSTER_TAGS)
        self.assertEqual(["b"], allocate(message, "rbd", tags=["power:b"])["result"])

    def test_siblings_spread_over_locations(self):
        nodes = {"a1": node(tags=["power:a"]), "a2": node(65536, tags=["power:a"]), "b": node(4096, tags=["power:b"])}
        message = cluster(nodes, tags=CLUSTER_TAGS)
        install(message, instance("old", "rbd", tags=["service:dns"]), "a1")
        self.assertEqual(["b"], allocate(message, "rbd", tags=["service:dns"])["result"])

    def test_soft_errors_are_a_last_resort_even_when_allowed(self):
        message = cluster({"few cpus": node(65536, cpus=1), "small": node(2048)})
        answer = checked(message, {"type": "allocate"} | instance("new", "rbd", vcpus=4), "--ignore-soft-errors")
        self.assertEqual(["small"], answer["result"])

    def test_the_flag_overrides_the_requests_restriction(self):
        request = {"type": "allocate", "restrict-to-nodes": ["a"]} | instance("new", "rbd")
        answer = checked(cluster({"a": node(), "b": node()}), request, "--restrict-allocation-to=b")
        self.assertEqual(["b"], answer["result"])

    def test_a_refusal_counts_causes_and_names_the_nearest_miss(self):
        message = cluster({"a": node(512), "b": node(1000), "c": node(drained=True)})
        info = allocate(message)["info"]
        self.assertIn("out of service 1, memory 2. Nearest miss: b (needs 1024 MB of memory, is 25 short", info)

    def test_redundancy_is_found_where_the_roomiest_node_first_fails(self):
        message = cluster({"a": node(), "b": node(6001), "c": node(5001)})
        for number, memory in enumerate([3000, 3000]):
            install(message, instance(f"old{number}", "rbd", memory), "a")
        self.assertEqual(["a"], allocate(message, "rbd", 5000)["result"])


class Moves(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.message = cluster({"p": node(), "s": node(), "big": node(65536), "small": node(2048)}, tags=CLUSTER_TAGS)
        install(self.message, instance("vm"), "p", "s")

    def test_primary_only_is_a_migration(self):
        self.assertEqual([(MIGRATE, None)], steps(checked(self.message, evacuation("primary-only", "vm"))))

    def test_secondary_only_replaces_disks(self):
        self.assertEqual([(REPLACE, "big")], steps(checked(self.message, evacuation("secondary-only", "vm"))))

    def test_all_copies_migrates_and_copies(self):
        answer = checked(self.message, evacuation("all", "vm"))
        self.assertEqual([(REPLACE, "big"), (MIGRATE, None), (REPLACE, "small")], steps(answer))

    def test_a_dead_primary_is_left_before_any_copy(self):
        self.message["nodes"]["p"]["offline"] = True
        answer = checked(self.message, evacuation("all", "vm"))
        self.assertEqual([(MIGRATE, None), (REPLACE, "big"), (MIGRATE, None), (REPLACE, "small")], steps(answer))

    def test_shared_storage_migrates_to_a_named_node(self):
        install(self.message, instance("shared", "rbd"), "p")
        self.assertEqual([(MIGRATE, "big")], steps(checked(self.message, evacuation("all", "shared"))))

    def test_a_forthcoming_instance_fails_over(self):
        install(self.message, instance("soon", forthcoming=True), "p", "s")
        answer = checked(self.message, evacuation("primary-only", "soon"))
        self.assertEqual([("OP_INSTANCE_FAILOVER", None)], steps(answer))

    def test_what_cannot_move_is_listed_and_the_rest_moves(self):
        install(self.message, instance("stuck", "plain"), "p")
        moved, failed, _ = checked(self.message, evacuation("primary-only", "stuck", "vm"))["result"]
        self.assertEqual([["vm", "default", ["s", "p"]]], moved)
        self.assertEqual([["stuck", "a plain instance cannot be moved"]], failed)

    def test_nothing_fails_over_to_a_drained_node(self):
        self.message["nodes"]["s"]["drained"] = True
        ((_, reason),) = checked(self.message, evacuation("primary-only", "vm"))["result"][1]
        self.assertIn("s (is drained)", reason)

    def test_a_failover_may_go_to_a_node_that_is_short_of_its_reserve_already(self):
        install(self.message, instance("other", memory=16384), "big", "s")
        self.assertEqual([(MIGRATE, None)], steps(checked(self.message, evacuation("primary-only", "vm"))))

    def test_relocation_from_the_wrong_node_is_refused(self):
        answer = checked(self.message, {"type": "relocate", "name": "vm", "required_nodes": 1, "relocate_from": ["p"]})
        self.assertIn("must be its secondary, s", answer["info"])

    def test_a_new_secondary_is_one_name(self):
        install(self.message, instance("plain", "plain", 4096), "p")
        self.message["nodes"]["s"]["drained"] = True
        self.assertEqual("big", checked(self.message, {"type": "allocate-secondary", "name": "plain"})["result"])

    def test_change_group(self):
        message = two_groups()
        install(message, instance("vm"), "a", "b")
        answer = checked(message, {"type": "change-group", "instances": ["vm"], "target_groups": ["uuid-1"]})
        self.assertEqual([["vm", "second", ["x", "y"]]], answer["result"][0])


class Jointly(testtools.TestCase):
    def assert_beats_hail(self, message, request, *flags):
        answer = checked(message, request, "--search-seconds=600", *flags)  # A slow machine must not end the search.
        self.assertEqual(len(request["instances"]), done(message, answer))
        self.assertLess(done(message, hail(message, *flags)), len(request["instances"]))

    def test_an_allocation_that_no_order_by_size_solves(self):
        wanted = [instance(f"vm{n}", "rbd", memory) for n, memory in enumerate([3000, 3000, 2000, 2000, 2000])]
        message = cluster({"a": node(6001), "b": node(6001)})
        self.assert_beats_hail(message, {"type": "multi-allocate", "instances": wanted}, "--no-capacity-checks")

    def test_an_evacuation_that_fits_one_way_only(self):
        message = cluster({"p": node(disk=10**6), "s": node(disk=10**6), "a": node(disk=60001), "b": node(disk=60001)})
        for number, disk in enumerate([30000, 30000, 20000, 20000, 20000]):
            install(message, instance(f"vm{number}", disk=disk), "p", "s")
        self.assert_beats_hail(message, evacuation("secondary-only", *message["instances"]))

    def test_a_mixed_cluster_takes_more_than_hail_fits(self):
        message = mixed_cluster(nodes=10, instances=101, seed=3)
        self.assert_beats_hail(message, message["request"])

    def test_a_batch_is_all_or_nothing(self):
        wanted = [instance(f"vm{n}", memory=6000) for n in range(3)]
        answer = checked(cluster({"a": node(), "b": node()}), {"type": "multi-allocate", "instances": wanted})
        self.assertFalse(answer["success"])
        self.assertIn("room was found for 2 of 3 instances", answer["info"])

    def test_each_instance_of_a_batch_may_name_its_group(self):
        wanted = [instance("one", group_name="second"), instance("two", group_name="first")]
        placed = dict(checked(two_groups(), {"type": "multi-allocate", "instances": wanted})["result"][0])
        self.assertEqual(({"x", "y"}, {"a", "b"}), (set(placed["one"]), set(placed["two"])))

    def test_a_search_that_is_cut_short_says_so(self):
        answer = ours(mixed_cluster(nodes=10, instances=104, seed=3), "--search-seconds=0")
        self.assertIn("before --search-seconds ran out", answer["info"])
