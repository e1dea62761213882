import json

from scheduler.exception import NoValidHost
from tests.base import ADMIN, ALICE, ManagerTestCase, host

APART = [{"name": "web", "policy": "anti-affinity"}]
LARGE = {"vcpus": 4, "memory_mb": 32768}


class RefusalTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(
            *(host(f"node-g{index}", 8, 65536, zone="z1") for index in range(2)),
            *(host(f"node-far{index}", 8, 65536, zone="z2") for index in range(4)),
            host("node-off", 8, 65536, zone="z1", enabled=False),
            host("node-dead", 8, 65536, zone="z1", up=False),
            host("node-tiny", 8, 8192, zone="z1"),
            host("node-close", 8, 30720, zone="z1"),
        )
        for index in range(2):
            self.place(index, context=ALICE, availability_zone="z1", groups=APART)
        self.error = self.assertRaises(
            NoValidHost, self.place, "x", LARGE, context=ALICE, availability_zone="z1", groups=APART
        )

    def explain(self, context=ADMIN, **more):
        return self.call("explain", context, kind="instance", id="x", **more)

    def test_every_host_is_counted_under_one_cause(self):
        explanation = self.explain()
        self.assertEqual(("refused", 10), (explanation["outcome"], explanation["hosts"]))
        self.assertEqual({"zone": 4, "disabled": 1, "down": 1, "group": 2, "memory_mb": 2}, explanation["refused_by"])
        self.assertIn("zone 4, disabled 1, down 1, group 2, memory_mb 2", str(self.error))

    def test_the_nearest_miss_says_by_how_much(self):
        self.assertEqual(
            {"host": "node-close", "reasons": ["needs 32768 memory_mb, has 30720 free (2048 short)"]},
            self.explain()["nearest_miss"],
        )

    def test_each_fix_works(self):
        fixes = self.explain()["fixes"]
        self.assertEqual(
            [
                "ask for 2048 less memory_mb (30720)",
                "leave group web",
                "use zone z2",
                "enable node-off",
                "start the host node-dead or its agent",
            ],
            [fix["summary"] for fix in fixes],
        )
        for index, fix in enumerate(fixes):
            for message in fix["messages"]:
                self.call(message["method"], **message["args"])
            for name in fix["start_hosts"]:
                self.call("heartbeat", host=name)
            self.call("run_instance", ALICE, instance_id=f"fixed {index}", request_spec=fix["request_spec"])

    def test_counts_are_from_the_decision_and_fixes_from_today(self):
        self.call("set_host_enabled", host="node-off", topic="compute", enabled=True)
        explanation = self.explain()
        self.assertEqual(1, explanation["refused_by"]["disabled"])
        self.assertEqual(["ask again: a host can take it now"], [fix["summary"] for fix in explanation["fixes"]])

    def test_why_not_that_host(self):
        self.assertEqual("node-far0 is in zone z2, not z1", self.explain(host="node-far0")["why_not"]["summary"])

    def test_a_non_admin_sees_causes_and_no_host_names(self):
        explanation = self.explain(ALICE, host="node-off")
        self.assertEqual(["disabled"], explanation["why_not"]["causes"])
        self.assertEqual(3, len(explanation["fixes"]))
        self.assertNotIn("node-", json.dumps(explanation) + str(self.error))
        self.assertNotIn("node-tiny", json.dumps(self.call("explain", ALICE, kind="instance", id=1)))


class PlacementTest(ManagerTestCase):
    def test_names_the_runners_up_and_what_parted_them(self):
        self.add_hosts(host("plain"), *(host(name, labels={"ssd": "true"}) for name in ("busy", "best")))
        self.place("ballast", availability_zone="nova:busy")
        self.place("x", {"vcpus": 8}, availability_zone="nova:plain")
        self.call("release", kind="instance", id="x")
        self.place("y", prefer={"ssd": "true"})
        explanation = self.call("explain", kind="instance", id="y", host="plain")
        self.assertEqual("best", explanation["host"])
        self.assertEqual(
            [{"host": "busy", "parted_by": "load"}, {"host": "plain", "parted_by": "prefer"}], explanation["runners_up"]
        )
        self.assertEqual("plain could take it, and today ranks below best on prefer", explanation["why_not"]["summary"])
        self.assert_audit_is_clean()

    def test_a_fix_drops_what_has_since_become_an_error(self):
        self.add_hosts(host("h"))
        self.place("target")
        self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 99}, groups=APART, near={"instance": "target"})
        self.call("release", kind="instance", id="target")
        self.place("founder", groups=[{"name": "web", "policy": "affinity"}])
        [fix] = self.call("explain", kind="instance", id="x", host="h")["fixes"]
        self.assertEqual({"resources": {"vcpus": 7}}, fix["request_spec"])

    def test_a_resource_may_have_any_name(self):
        self.add_hosts(host("h", resources={"topic": 1}))
        self.assert_raises_saying(NoValidHost, "1 host refused, by cause: topic 1", self.place, "x", {"topic": 2})

    def test_a_fix_may_take_several_changes(self):
        self.add_hosts(host("h", 4, zone="z", enabled=False))
        spec = {"resources": {"vcpus": 6}, "availability_zone": "y", "require": {"ssd": "true"}}
        [fix] = self.call("explain_request", request_spec=spec)["fixes"]
        self.assertEqual({"resources": {"vcpus": 4}, "availability_zone": "z"}, fix["request_spec"])
        self.assertEqual(["set_host_enabled"], [message["method"] for message in fix["messages"]])
