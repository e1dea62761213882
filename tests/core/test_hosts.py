from scheduler.exception import InvalidRequest, NotFound, NoValidHost
from scheduler.manager import Message
from tests.base import ADMIN, ManagerTestCase, host


class RegistrationTest(ManagerTestCase):
    def test_an_import_registers_all_or_none(self):
        for bad in (host("b", -1), host("a"), {"host": "a", "topic": "volume", "rack": "r2"}):
            self.assertRaises(InvalidRequest, self.add_hosts, host("a", rack="r1"), bad)
        self.assertEqual([], self.call("list_hosts")["hosts"])

    def test_registering_again_keeps_usage_and_a_drain(self):
        self.add_hosts(host("h"))
        self.place("x")
        self.call("set_host_enabled", host="h", topic="compute", enabled=False)
        self.call("register_host", host=host("h", 16))
        shown = self.call("show_host_resources", host="h")
        self.assertEqual(({"capacity": 16, "used": 1}, False), (shown["resources"]["vcpus"], shown["enabled"]))

    def test_a_service_takes_the_location_of_its_hosts_other_topics(self):
        self.add_hosts(host("h", zone="z", rack="r"))
        self.call("register_host", host={"host": "h", "topic": "volume"})
        self.assertEqual("h", self.place("v", kind="volume", availability_zone="z", require={"rack": "r"})["host"])

    def test_groups_follow_a_host_to_its_new_rack(self):
        apart = [{"name": "g", "policy": "anti-affinity", "scope": "rack"}]
        self.add_hosts(host("a", rack="r1"), host("b", rack="r1"))
        self.place("x", groups=apart)
        self.assertRaises(NoValidHost, self.place, "y", groups=apart)
        self.add_hosts(host("a", rack="r2"))
        self.assertEqual("b", self.place("y", groups=apart)["host"])

    def test_removal_is_refused_with_the_list_until_the_host_is_empty(self):
        self.add_hosts(host("h"))
        other_worker = self.new_manager()
        self.place("x")
        other_worker.call("status")
        self.assert_raises_saying(InvalidRequest, "instance x", self.call, "remove_host", host="h")
        self.call("release", kind="instance", id="x")
        self.call("remove_host", host="h")
        self.manager = other_worker
        self.assertRaises(NotFound, self.call, "heartbeat", host="h")
        self.assertRaises(NoValidHost, self.place, "y")
        self.add_hosts(host("new"), host("h"))
        self.assertEqual({"new", "h"}, {self.place(id_)["host"] for id_ in "yz"})
        self.assert_audit_is_clean()

    def test_listings_come_in_pages(self):
        self.add_hosts(*(host(name) for name in "abcde"))
        for id_ in "abcde":
            self.place(id_)
        for name in ("hosts", "placements"):
            pages = [self.call(f"list_{name}", limit=2)]
            while pages[-1]["next"] is not None:
                pages.append(self.call(f"list_{name}", limit=2, marker=pages[-1]["next"]))
            self.assertEqual(["ab", "cd", "e"], ["".join(row["host"] for row in page[name]) for page in pages])


class OutageTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("alive"), host("long dead"))
        self.listen(200, beating=["alive"])

    def listen(self, seconds, beating=(), backlog=False):
        for _ in range(seconds // 5):
            self.clock.now += 5
            beats = [Message("heartbeat", {"host": name}, ADMIN) for name in beating]
            self.manager.handle(beats, from_bus=True, backlog=backlog)

    def up(self):
        return [service["host"] for service in self.call("list_hosts")["hosts"] if service["up"]]

    def test_hosts_that_were_up_get_one_more_down_time(self):
        self.assertEqual(["alive"], self.up())
        self.clock.now += 3600
        self.manager = self.new_manager()
        self.listen(55)
        self.assertEqual(["alive"], self.up())
        self.listen(15)
        self.assertEqual([], self.up())

    def test_heartbeats_stuck_behind_a_backlog_are_not_silence(self):
        self.listen(300, backlog=True)
        self.assertEqual(["alive"], self.up())

    def test_a_backlog_that_carries_heartbeats_hides_no_dead_host(self):
        self.listen(70, beating=["long dead"], backlog=True)
        self.assertEqual(["long dead"], self.up())
