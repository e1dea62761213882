"""The methods and fields that the console rests on."""

import testscenarios

from scheduler.exception import NoValidHost
from scheduler.policy import READER_ROLE
from tests.base import ALICE, BOB, ManagerTestCase, host
from tests.cli.base import CommandTestCase
from tests.store.base import DATABASES, StoreTestCase
from tests.web.base import ApiTestCase
from tests.web.fleets import guest

load_tests = testscenarios.load_tests_apply_scenarios

DAY = 24 * 3600


class QueriesTest(StoreTestCase):
    scenarios = DATABASES

    def found(self, text, **more):
        answer = self.call("search", text=text, **more)
        keys = {"hosts": "host", "placements": "id", "projects": "project"}
        return [[row[key] for row in answer[name]] for name, key in keys.items()], answer["complete"]

    def test_search_ignores_case_and_puts_an_exact_match_first(self):
        self.add_hosts(host("a-web"), host("web"), host("db"))
        for id_ in ("a-Web-1", "web", "100%", "1000"):
            self.place(id_, context={"project_id": "webshop"})
        self.assertRaises(NoValidHost, self.place, "web-huge", {"vcpus": 99})
        self.assertEqual(([["web", "a-web"], ["web", "a-Web-1", "web-huge"], ["webshop"]], True), self.found("web"))
        self.assertEqual(([["web"], ["web"], ["webshop"]], False), self.found("web", limit=1))
        self.assertEqual(([[], ["100%"], []], True), self.found("0%"))
        self.assertEqual(([[], [], []], True), self.found("w_b"))

    def test_the_newest_events_are_the_oldest_in_reverse_on_every_page(self):
        self.add_hosts(host("a"), host("b"))
        for number in range(6):
            self.place(f"i{number}", context=(ALICE, BOB)[number % 2])
            if number % 3 == 1:
                self.call("begin_move", kind="instance", id=f"i{number - 1}")
        for filters in ({}, {"host": "a"}, {"project": "alice"}, {"kind": "instance", "id": "i0"}):
            newest, marker = [], 0
            while marker is not None:
                page = self.call("list_events", newest_first=True, limit=2, marker=marker, **filters)
                newest, marker = newest + page["events"], page["next"]
            self.assertEqual(self.call("list_events", **filters)["events"][::-1], newest)
            self.assertGreater(len(newest), 1)


class HostLoadsTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("a"), host("b"))
        self.call("import_placements", placements=[guest("x", "a", 2), guest("y", "a", 2), guest("z", "b", 1)])

    def loads(self, plan):
        return {one["host"]: (one["before"], one["after"]) for one in plan["host_loads"]}

    def test_each_plan_gives_them_only_when_asked(self):
        for method, args, expected in [
            ("plan_evacuation", {"hosts": ["a"]}, {"a": (0.5, 0), "b": (0.125, 0.625)}),
            ("plan_rebalance", {"max_moves": 5}, {"a": (0.5, 0.25), "b": (0.125, 0.375)}),
            ("plan_consolidation", {}, {"a": (0.5, 0.625), "b": (0.125, 0)}),
        ]:
            self.assertEqual(expected, self.loads(self.call(method, host_loads=True, **args)), method)
            self.assertNotIn("host_loads", self.call(method, **args))

    def test_a_wave_starts_from_the_one_before(self):
        first, second = self.call("plan_maintenance", hosts=["a", "b"], host_loads=True)["waves"]
        [emptied], [other] = first["hosts"], second["hosts"]
        self.assertEqual({"a": 0.5, "b": 0.125}, {name: before for name, (before, _) in self.loads(first).items()})
        self.assertEqual({emptied: (0, 0.625), other: (0.625, 0)}, self.loads(second))

    def test_devices_count(self):
        self.add_hosts(*(host(name, pci=[{"kind": "a100", "count": 2}]) for name in ("g1", "g2")))
        self.place("job", pci=[{"kind": "a100", "count": 2}], prefer={"host": "g1"})
        plan = self.call("plan_evacuation", hosts=["g1"], host_loads=True)
        self.assertEqual({"g1": (1, 0), "g2": (0, 1)}, self.loads(plan))


class CallerTest(ManagerTestCase):
    def test_the_methods_follow_the_role(self):
        some = {"list_hosts", "release", "start_run", "fence_host"}
        reader = {"roles": [READER_ROLE], "system_scope": "all", "user_id": "ro"}
        for context, expected in [({"is_admin": True}, some), (reader, {"list_hosts"}), (ALICE, {"release"})]:
            self.assertEqual(expected, some.intersection(self.call("show_caller", context)["methods"]))
        self.assertEqual("ro", self.call("show_caller", reader)["actor"])


class FieldsTest(ApiTestCase):
    def test_a_query_can_hold_flags_and_lists(self):
        self.add_hosts(host("a"), host("b"), host("c"))
        for query, names in [("names=b", ["b"]), ("names=c&names=a&names=gone", ["a", "c"])]:
            self.assertEqual(names, [one["host"] for one in self.request("GET", f"/v1/hosts?{query}").json["hosts"]])
        self.assertEqual("c", self.request("GET", "/v1/events?newest_first=true").json["events"][0]["id"])
        self.assertEqual([], self.request("GET", "/v1/runs?active=true").json["runs"])

    def test_only_a_host_with_an_agent_can_be_late(self):
        self.add_hosts(host("static", monitored=False), host("live"))
        for name in ("static", "live"):
            self.place(name, require={"host": name})
        self.park_casts()
        self.assertEqual(0, self.call("status")["late_hosts"])
        self.clock.now += 61
        self.assertEqual(1, self.call("status")["late_hosts"])

    def test_a_trend_has_the_use_of_each_day(self):
        self.add_hosts(host("a", monitored=False))
        for day in range(3):
            self.place(f"i{day}")
            self.clock.now += DAY
        [pool] = self.call("show_trends")["pools"]
        self.assertEqual([0, 1, 2, 3], {one["resource"]: one for one in pool["resources"]}["vcpus"]["daily_use"])


class CommandsTest(CommandTestCase):
    def test_search_lists_what_it_finds_and_fails_on_nothing(self):
        self.run_command("host import --static examples/hosts.csv")
        self.run_command("place instance on-cn01 --vcpus 1 --project shop")
        self.assertRegex(self.run_command("search CN01").out, r"(?s)host +cn01.*instance +on-cn01 +placed .* shop")
        self.assertIn("More match", self.run_command("search cn --limit 1").out)
        self.assertIn("Nothing matches", self.run_command("search nowhere", 1).out)

    def test_whoami(self):
        self.assertIn("start_run", self.data("whoami")["methods"])
        self.assertIn(" may call: audit, ", self.run_command("whoami").out)
