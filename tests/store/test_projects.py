"""One project cannot steer another, take its ids, or leave its secrets lying about."""

import testscenarios

from scheduler.exception import NotFound, NoValidHost, WillNotSchedule
from tests.base import ALICE, BOB, host
from tests.store.base import DATABASES, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios

CAROL, DAVE = ({"project_id": name, "roles": ["member"]} for name in ("carol", "dave"))
SPEC = {"resources": {"vcpus": 1}}


class FailedBuildsTest(StoreTestCase):
    scenarios = [
        (driver, {"options": {"scheduler_driver": driver, "max_attempts": 1}}) for driver in ("constraint", "simple")
    ]

    def setUp(self):
        super().setUp()
        self.enterContext(self.assertLogs(level="WARNING"))
        self.names = [f"h{number}" for number in range(10)]
        self.add_hosts(*(host(name, 64) for name in self.names))

    def fail_on(self, name, context, times):
        for number in range(times):
            id_ = f"{context['project_id']}-{name}-{number}"
            self.place(id_, context={**context, "is_admin": True}, availability_zone=f"nova:{name}")
            self.assertRaises(NoValidHost, self.call, "report_failure", context, kind="instance", id=id_, host=name)

    def hosts_given(self, context, count):
        return {self.place(f"{context['project_id']}-{number}", context=context)["host"] for number in range(count)}

    def test_they_steer_only_the_project_whose_builds_failed(self):
        for name in self.names[:9]:
            self.fail_on(name, ALICE, 5)
        self.on(self.new_manager())
        self.assertEqual(set(self.names), self.hosts_given(BOB, 30))
        self.assertEqual({"h9"}, self.hosts_given(ALICE, 5))
        self.assertEqual(5, self.call("show_host_resources", host="h0")["recent_failures"])

    def test_a_host_that_fails_for_three_projects_is_avoided_by_all(self):
        for context in (ALICE, BOB, CAROL):
            self.fail_on("h0", context, 1)
        self.assertEqual(set(self.names[1:]), self.hosts_given(DAVE, 20))


class ReleasedBeforePlacedTest(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("a"))
        for context in (ALICE, BOB, ALICE):
            self.call("release", context, kind="instance", id="x")

    def test_it_binds_each_project_that_released_it_and_no_other(self):
        for context in (ALICE, BOB):
            self.assertRaises(WillNotSchedule, self.place, "x", context=context)
        self.assertRaises(NotFound, self.call, "explain", CAROL, kind="instance", id="x")
        self.assertEqual("released", self.call("explain", kind="instance", id="x")["outcome"])
        self.place("x", context=CAROL)
        self.assertEqual("carol", self.call("explain", kind="instance", id="x")["project"])

    def test_another_project_can_use_it_in_a_cluster(self):
        self.call("schedule_cluster", CAROL, cluster_id="c", members=[{"id": "x", "request_spec": SPEC}])
        self.assertEqual(["x"], self.ids())

    def test_it_can_be_imported_for_another_project(self):
        entry = {"id": "x", "host": "a", "request_spec": SPEC}
        self.assertRaises(WillNotSchedule, self.call, "import_placements", placements=[{**entry, "project": "bob"}])
        self.call("import_placements", placements=[{**entry, "project": "carol"}])
        self.assertEqual(["x"], self.ids())

    def test_an_admins_release_binds_every_project(self):
        self.call("release", kind="instance", id="x")
        self.assertRaises(WillNotSchedule, self.place, "x", context=CAROL)


class ForwardedArgumentsTest(StoreTestCase):
    scenarios = DATABASES
    forwarded = {"image": "debian", "admin_password": "hunter2", "boot": {"cloud": [{"Auth-Token": "hunter3"}]}}

    def setUp(self):
        super().setUp()
        self.add_hosts(*(host(name) for name in "abcd"))
        self.call("run_instance", instance_id="x", request_spec=SPEC, **self.forwarded)

    def assert_forwarded(self):
        [cast] = self.casts()
        self.assertEqual(self.forwarded, {name: cast.args[name] for name in self.forwarded})

    def tables_with_secrets(self):
        return [table.name for table, rows in self.back_up().items() if "hunter" in str(rows)]

    def report_failure(self, name):
        with self.assertLogs(level="WARNING"):
            return self.new_manager().call("report_failure", {"kind": "instance", "id": "x", "host": name})

    def test_secrets_are_kept_apart_until_the_last_attempt(self):
        self.assert_forwarded()
        for name, tables in [("a", ["secret_arguments"]), ("b", [])]:
            self.assertEqual(["secret_arguments"], self.tables_with_secrets())
            self.report_failure(name)
            self.assert_forwarded()
            self.assertEqual(tables, self.tables_with_secrets())

    def test_secrets_go_with_a_release(self):
        self.call("release", kind="instance", id="x")
        self.assertEqual([], self.tables_with_secrets())

    def test_secrets_expire_and_a_later_failure_is_not_retried_without_them(self):
        self.clock.now += 2 * 3600 - 1
        self.assertEqual(0, self.manager.purge())
        self.clock.now += 2
        self.assertEqual((1, []), (self.manager.purge(), self.tables_with_secrets()))
        self.assert_raises_saying(NoValidHost, "secret_retention", self.report_failure, "a")


class TopLevelDryRunTest(StoreTestCase):
    def test_it_is_forwarded_and_warned_of(self):
        self.add_hosts(host("a"))
        with self.assertLogs(level="WARNING") as logs:
            self.call("run_instance", instance_id="x", request_spec=SPEC, dry_run=True)
        self.assertIn("options.dry_run", logs.output[0])
        self.assertEqual((1, True), (self.used("a"), self.casts()[0].args["dry_run"]))
