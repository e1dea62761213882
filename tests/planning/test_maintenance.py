"""Maintenance plans, carried out through the real moves."""

from benchmarks import busy_cloud
from scheduler.exception import InvalidRequest, NotFound
from tests.base import host
from tests.planning.base import PlanningTestCase, group, member, two_nodes, volume


class MaintenanceTest(PlanningTestCase):
    def plan(self, *hosts, **args):
        return self.call("plan_maintenance", hosts=list(hosts), **args)

    def maintain(self, *hosts, **args):
        """Carry the plan out. Returns the hosts of each wave, and the number of moves."""
        plan = self.plan(*hosts, **args)
        for wave in plan["waves"]:
            self.set_enabled(wave["hosts"], False)
            self.carry_out_at_once(wave["moves"])
            self.assertEqual(set(), {*wave["hosts"]} & {*self.where().values()})
            self.set_enabled(wave["hosts"], True)
        self.assert_audit_is_clean()
        waves = [sorted(wave["hosts"]) for wave in plan["waves"]]
        self.assertEqual(sorted(hosts), sorted([name for wave in waves for name in wave] + plan["left_out"]))
        return waves, sum(len(wave["moves"]) for wave in plan["waves"])

    def set_enabled(self, names, enabled):
        for one in self.call("list_hosts")["hosts"]:
            if one["host"] in names:
                self.call("set_host_enabled", host=one["host"], topic=one["topic"], enabled=enabled)

    def carry_out_at_once(self, moves):
        while moves:
            step = self.call("begin_moves", moves=moves)
            self.assertTrue(step["begun"], step["reason"])
            for one in step["begun"]:
                self.call("confirm_move", kind=one["kind"], id=one["id"])
            moves = step["waiting"]

    def test_half_full_hosts_take_two_waves(self):
        self.add_hosts(*(host(f"h{n}") for n in range(4)))
        self.adopt(**{f"h{n}": [member(f"i{n}", 4)] for n in range(4)})
        self.assertEqual(([["h0", "h1"], ["h2", "h3"]], 6), self.maintain("h0", "h1", "h2", "h3"))

    def test_an_empty_host_goes_first_so_that_each_guest_moves_once(self):
        self.add_hosts(host("h0"), host("h1"), host("h2"))
        self.adopt(h0=[member("a", 8)], h1=[member("b", 8)])
        self.assertEqual(([["h2"], ["h0"], ["h1"]], 2), self.maintain("h0", "h1", "h2"))

    def test_a_host_that_is_not_listed_counts_as_done(self):
        self.add_hosts(host("h0"), host("h1"), host("done"))
        self.adopt(h0=[member("a", 1)], h1=[member("b", 1)], done=[member("c", 7)])
        self.assertEqual(([["h0"], ["h1"]], 2), self.maintain("h0", "h1", max_hosts=1))

    def test_with_room_to_spare_guests_are_spread_as_the_policy_would(self):
        self.add_hosts(*(host(f"h{n}") for n in range(4)))
        self.adopt(h0=[member(f"i{n}") for n in range(3)])
        self.maintain("h0")
        self.assertEqual({"h1", "h2", "h3"}, {*self.where().values()})

    def test_no_hosts_make_no_waves(self):
        self.assertEqual(([], []), (self.plan()["waves"], self.plan()["stuck"]))

    def test_an_affinity_pair_moves_together(self):
        self.add_hosts(host("h0"), host("h1"))
        self.adopt(h0=[member(id_, 2, groups=group("affinity")) for id_ in "ab"])
        self.assertEqual([0, 0], [move["together"] for move in self.plan("h0")["waves"][0]["moves"]])
        self.assertEqual(([["h1"], ["h0"]], 2), self.maintain("h0", "h1"))

    def test_an_instance_follows_its_volume(self):
        self.add_hosts(*(host(name, topic=topic) for name in ("h0", "h1") for topic in ("compute", "volume")))
        self.adopt(h0=[volume("disk"), member("a", near={"volume": "disk", "within": "host"})])
        self.assertEqual(([["h1"], ["h0"]], 2), self.maintain("h0", "h1"))

    def test_a_bystander_makes_room(self):
        self.add_hosts(host("h0"), host("h1"), host("h2"))
        self.adopt(h0=[member("large", 6)], h1=[member("b", 4)], h2=[member("c", 4)])
        self.assertEqual(([["h0"]], 2), self.maintain("h0"))

    def test_guests_keep_their_cpu_level_while_it_has_room(self):
        self.add_hosts(*(host(f"h{n}", cpu_level=1 + n // 2) for n in range(4)))
        self.adopt(**{f"h{n}": [member(f"i{n}", 4)] for n in range(4)})
        self.assertEqual(2, len(self.maintain("h0", "h1", "h2", "h3")[0]))
        self.assertEqual({"i0", "i1"}, {id_ for id_, name in self.where().items() if name in ("h0", "h1")})

    def test_pools_and_zones_are_maintained_side_by_side(self):
        places = [{}, {"zone": "b"}, {"pool": "gold"}]
        self.add_hosts(*(host(f"h{n}", **places[n // 2]) for n in range(6)))
        self.adopt(**{f"h{n}": [member(f"i{n}", 4)] for n in range(6)})
        self.assertEqual([3, 3], [len(wave) for wave in self.maintain(*(f"h{n}" for n in range(6)))[0]])

    def test_numa_guests_fit_in_every_wave(self):
        self.add_hosts(*(host(f"h{n}", numa=two_nodes()) for n in range(4)))
        self.adopt(**{f"h{n}": [member(f"i{n}{k}", k, numa_nodes=1) for k in (1, 2, 3)] for n in range(4)})
        self.assertEqual(4, len(self.maintain("h0", "h1", "h2", "h3")[0]))

    def test_a_host_that_cannot_be_emptied_is_in_no_wave(self):
        for name, stays, prepare, words in [
            ("immovable", member("a", movable=False), None, "not movable"),
            ("too large", member("a", 16), None, "vcpus"),
            ("tied to its host", member("a", require={"host": "h0"}), None, "require"),
            ("on a down host", member("a"), lambda: self.add_hosts(host("h0", 16, up=False)), "down"),
            ("leaving", member("a"), lambda: self.move("begin", "a", dest="h3"), "moving to h3"),
        ]:
            with self.subTest(name):
                self.start_afresh()
                self.add_hosts(host("h0", 16), host("h1"), host("h2"), host("h3"))
                self.adopt(h0=[stays], h1=[member("b")])
                if prepare:
                    prepare()
                plan = self.plan("h0", "h1", "h2")
                self.assertEqual((["h0"], True), (plan["left_out"], plan["complete"]))
                self.assertEqual([("a", "h0")], [(one["id"], one["host"]) for one in plan["stuck"]])
                self.assertIn(words, plan["stuck"][0]["reason"])
                self.assertEqual({"h1", "h2"}, {name for wave in plan["waves"] for name in wave["hosts"]})

    def test_a_move_on_its_way_keeps_its_destination_out(self):
        self.add_hosts(host("h0"), host("h1"), host("h2"))
        self.adopt(h0=[member("a")])
        self.move("begin", "a", dest="h1")
        plan = self.plan("h1")
        self.assertEqual([], plan["waves"])
        self.assertIn("moving here from h0", plan["stuck"][0]["reason"])

    def test_nothing_goes_to_a_host_that_was_disabled_before(self):
        self.add_hosts(host("h0"), host("off", enabled=False), host("h1"))
        self.adopt(h0=[member("a")], h1=[member("b")])
        plan = self.plan("h0", "off", "h1")
        self.assertEqual([], plan["left_out"])
        self.assertNotIn("off", [move["dest"] for wave in plan["waves"] for move in wave["moves"]])

    def test_a_busy_cloud_takes_few_waves_and_few_second_moves(self):
        hosts, placements = busy_cloud.cloud(30, 0.8, seed=0)
        self.add_hosts(*hosts)
        self.call("import_placements", placements=placements)
        waves, moves = self.maintain(*(one["host"] for one in hosts))
        self.assertLessEqual(len(waves), 6)
        self.assertLess(moves, 1.22 * len(placements))

    def test_bad_arguments(self):
        self.add_hosts(host("h0"))
        self.assert_raises_saying(NotFound, "'nowhere'", self.plan, "h0", "nowhere")
        self.assert_raises_saying(InvalidRequest, "max_hosts", self.plan, "h0", max_hosts=0)
