"""A quota is exact, however a project's placements come, change and go."""

import multiprocessing
import random
from collections import Counter
from contextlib import closing, suppress

import testscenarios

from scheduler.datastore.staged_import import ROWS_A_TRANSACTION
from scheduler.exception import InvalidRequest, NotFound, NoValidHost, OverQuota, WillNotSchedule
from scheduler.manager import Message, SchedulerManager
from scheduler.operations.clusters import schedule_cluster
from tests.base import ADMIN, ALICE, BOB, Clock, ManagerTestCase, host, make_conf
from tests.planning.base import SCALE, member
from tests.store.base import SERVERS, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios


class QuotaTestCase(ManagerTestCase):
    def setUp(self):
        super().setUp()
        devices = [{"kind": "a100", "count": 4}]
        self.add_hosts(*(host(name, 64, pci=devices) for name in "abc"), {"host": "disks", "topic": "volume"})

    def limit(self, **quota):
        self.call("set_project", project="alice", quota=quota)

    def boot(self, id_, vcpus=1, **spec):
        return self.place(id_, {"vcpus": vcpus}, context=ALICE, **spec)

    def on(self, method, id_, context=ALICE, **args):
        return self.call(method, context, kind="instance", id=id_, **args)

    def usage(self, project="alice"):
        return self.call("show_usage", project=project)["projects"][0]["used"]

    def cluster(self, *members):
        return self.call("schedule_cluster", ALICE, cluster_id="c", members=list(members))


class LimitsTest(QuotaTestCase):
    scenarios = [
        ("a resource", {"quota": {"vcpus": 4}, "says": "quota of vcpus: it uses 4 of 4, and asks for 2 more"}),
        ("instances", {"quota": {"instances": 2}, "says": "quota of instances: it uses 2 of 2, and asks for 1 more"}),
        ("a kind of device", {"quota": {"a100": 2}, "says": "quota of a100: it uses 2 of 2, and asks for 1 more"}),
        ("the tightest", {"quota": {"vcpus": 5, "instances": 9}, "says": "vcpus: it uses 4 of 5"}),
    ]

    def test_admits_up_to_the_limit_and_names_it(self):
        self.limit(**self.quota)
        spec = {"resources": {"vcpus": 2}, "pci": [{"kind": "a100"}]}
        capacity = self.call("capacity", ALICE, request_spec=spec)
        self.assertEqual((2, 12), (capacity["count"], capacity["without_quota"]))
        for id_ in ("x", "y", "y"):  # Asking again counts once.
            self.place(id_, context=ALICE, **spec)
        self.assert_raises_saying(OverQuota, self.says, self.place, "z", context=ALICE, **spec)
        self.place("other's", context=BOB, **spec)
        self.place("volume", kind="volume", context=ALICE)
        self.on("release", "x")
        self.place("z", context=ALICE, **spec)
        self.assert_audit_is_clean()


class ChangesTest(QuotaTestCase):
    def test_a_limit_of_zero_admits_none_and_null_lifts_it(self):
        self.limit(instances=0)
        self.call("set_project", project="alice", pool="default")
        self.assertRaises(OverQuota, self.boot, "x")
        self.call("set_project", project="alice", quota=None)
        self.boot("x")

    def test_one_batch_admits_exactly_the_quota(self):
        self.limit(vcpus=3)
        spec = {"resources": {"vcpus": 1}}
        casts = [Message("run_instance", {"instance_id": n, "request_spec": spec}, ALICE, False) for n in range(9)]
        self.manager.handle(casts)
        self.assertEqual((3, []), (len(self.casts()), self.call("list_set_aside")["messages"]))

    def test_an_admin_and_a_forced_host_are_bound_too(self):
        self.limit(vcpus=1)
        as_alice = ADMIN | {"project_id": "alice"}
        self.assertRaises(OverQuota, self.place, "x", {"vcpus": 2}, context=as_alice, availability_zone=":a")
        self.assertRaises(OverQuota, self.place, "x", {"vcpus": 2})  # The refused id is still alice's.

    def test_a_cluster_counts_whole_and_only_its_new_members(self):
        self.limit(vcpus=5)
        self.cluster(member("x", 2), member("y", 2))
        self.assert_raises_saying(OverQuota, "uses 4 of 5, and asks for 2", self.cluster, member("v"), member("w"))
        self.cluster(member("x", 2), member("y", 2), member("v"))
        self.assertEqual({"instances": 3, "vcpus": 5}, self.usage())

    def test_a_cluster_is_refused_if_the_quota_goes_during_its_search(self):
        def arrange(*arguments, real=schedule_cluster.arrange_keeping_headroom):
            self.boot("meanwhile")
            return real(*arguments)

        self.limit(instances=2)
        self.patch(schedule_cluster, "arrange_keeping_headroom", arrange)
        self.assertRaises(OverQuota, self.cluster, member("x"), member("y"))
        self.assertEqual(1, self.usage()["instances"])

    def test_a_resize_counts_the_larger_size_until_it_ends(self):
        self.limit(vcpus=8)
        self.boot("x", 4)
        self.assert_raises_saying(OverQuota, "asks for 5 more", self.on, "begin_move", "x", resources={"vcpus": 9})
        for size, ending, during, after in [(8, "revert", 8, 4), (8, "confirm", 8, 8), (2, "confirm", 8, 2)]:
            self.on("begin_move", "x", resources={"vcpus": size})
            self.assertEqual(during, self.usage()["vcpus"])
            self.assertRaises(OverQuota, self.boot, "y")
            self.on(f"{ending}_move", "x")
            self.assertEqual(after, self.usage()["vcpus"])

    def test_a_project_over_its_quota_can_still_retry_move_and_shrink(self):
        first = self.boot("x", 4)["host"]
        self.limit(vcpus=1)
        self.on("report_failure", "x", host=first)
        for args, during in [({}, 4), ({"resources": {"vcpus": 2}}, 4)]:
            self.on("begin_move", "x", **args)
            self.assertEqual({"instances": 1, "vcpus": during}, self.usage())
            self.on("confirm_move", "x")
        self.assertRaises(OverQuota, self.boot, "y")

    def test_a_correction_takes_the_usage_to_the_new_owner_even_past_its_quota(self):
        self.limit(vcpus=1)
        self.place("x", {"vcpus": 4}, context=BOB)
        self.on("update_placement", "x", ADMIN, project="alice", request_spec={"resources": {"vcpus": 6}})
        self.assertEqual(({"instances": 1, "vcpus": 6}, {}), (self.usage(), self.usage("bob")))

    def test_imports_count_and_are_never_refused_even_in_stages(self):
        self.limit(instances=1)
        listed = [member(n) | {"host": "a", "project": "alice"} for n in range(ROWS_A_TRANSACTION + 9)]
        self.assertRaises(NotFound, self.call, "import_placements", placements=[*listed, member("x") | {"host": "?"}])
        self.call("import_placements", placements=listed, options={"dry_run": True})
        self.assertRaises(OverQuota, self.cluster, member(4), member("y"))  # So one listed id has a record already.
        self.assertEqual({}, self.usage())
        for count in (2, len(listed), len(listed)):
            self.call("import_placements", placements=listed[:count])
            self.assertEqual({"instances": count, "vcpus": count}, self.usage())

    def test_usage_equals_a_recount_after_any_steps_on_two_workers(self):
        rng, workers, done = random.Random(14), [self.manager, self.new_manager()], Counter()
        self.limit(vcpus=24, instances=8)
        for step in range(400 * SCALE):
            self.manager, id_, vcpus = rng.choice(workers), f"i{step // 8 + rng.randrange(4)}", rng.randint(1, 6)
            key, name = {"kind": "instance", "id": id_}, rng.choice("abc")
            method, args = rng.choice(
                [
                    ("run_instance", {"instance_id": id_, "request_spec": {"resources": {"vcpus": vcpus}}}),
                    ("schedule_cluster", {"cluster_id": step, "members": [member(id_, vcpus), member(f"n{step}")]}),
                    ("begin_move", key | {"resources": {"vcpus": vcpus}}),
                    *((method, key) for method in ("begin_move", "confirm_move", "revert_move")),
                    ("report_failure", key | {"host": name}),
                    ("update_placement", key | {"project": "bob"}),
                    ("release", {"kind": "instance", "id": rng.choice([*self.held(), "none"])}),
                ]
            )
            with suppress(InvalidRequest, NotFound, NoValidHost, WillNotSchedule):
                try:
                    self.call(method, ADMIN | {"project_id": "alice"}, **args)
                    done[method] += 1
                except OverQuota:
                    done["refused"] += 1
            held = self.held()
            self.assertEqual(+Counter(instances=len(held), vcpus=sum(held.values())), self.usage(), (step, method))
            self.assertTrue(len(held) <= 8 and sum(held.values()) <= 24, (step, method))
        self.assertEqual(9, len(done), done)
        self.assert_audit_is_clean()

    def held(self):
        """The vCPUs of each of alice's instances: during a resize, the more of the two sizes."""
        sizes = {}
        for one in self.call("list_placements", project="alice")["placements"]:
            arriving = self.on("explain", one["id"])["request_spec"] if one["moving_to"] else one
            sizes[one["id"]] = max(one["resources"]["vcpus"], arriving["resources"]["vcpus"])
        return sizes


class ExplainingTest(QuotaTestCase):
    def setUp(self):
        super().setUp()
        self.limit(vcpus=6, instances=2)
        self.boot("first", 4)

    def fixes(self, id_, context):
        return {fix["summary"]: fix for fix in self.on("explain", id_, context)["fixes"]}

    def apply(self, id_, fix):
        for message in fix["messages"]:
            self.call(message["method"], **message["args"])
        self.place(id_, context=ALICE, **fix["request_spec"])

    def test_the_refusal_blames_no_host_and_why_not_goes_by_todays_quota(self):
        error = self.assertRaises(OverQuota, self.boot, "x", 4)
        explanation = self.on("explain", "x", host="a")
        self.assertEqual((str(error), {}), (explanation["summary"], explanation["refused_by"]))
        self.assertEqual({"eligible": False, "causes": ["quota"]}, explanation["why_not"])
        self.limit()
        self.assertEqual("a could take it today", self.on("explain", "x", ADMIN, host="a")["why_not"]["summary"])
        self.assertEqual(["ask again: a host can take it now"], list(self.fixes("x", ALICE)))

    def test_a_quota_that_filled_since_a_refusal_is_named(self):
        self.assertRaises(NoValidHost, self.boot, "x", 2, require={"ssd": "true"})
        self.boot("second")
        self.call("update_host", host="a", changes={"labels": {"ssd": "true"}})
        self.assertEqual(["quota"], self.on("explain", "x", host="a")["why_not"]["causes"])
        self.assertEqual({}, self.fixes("x", ALICE))

    def test_a_member_is_offered_what_is_left(self):
        self.assertRaises(OverQuota, self.boot, "x", 4)
        [(summary, fix)] = self.fixes("x", ALICE).items()
        self.assertEqual("ask for 2 vcpus, which the quota has left", summary)
        self.apply("x", fix)

    def test_an_admin_is_also_offered_the_least_quota_that_would_do(self):
        self.assertRaises(OverQuota, self.boot, "x", 4)
        self.apply("x", self.fixes("x", ADMIN)["raise the quota of project alice to 8 vcpus"])
        self.assertEqual({"vcpus": 8, "instances": 2}, self.call("show_usage", ALICE)["projects"][0]["quota"])

    def test_a_larger_quota_is_not_offered_alone_when_no_host_would_take_it(self):
        self.assertRaises(OverQuota, self.boot, "x", 4, require={"ssd": "true"})
        [fix] = self.fixes("x", ADMIN).values()
        self.assertRegex(fix["summary"], "raise the quota .* and .*ssd")
        self.apply("x", fix)

    def test_a_cluster_that_was_cast_is_explained_and_counted(self):
        args = {"cluster_id": "c", "members": [member("x"), member("y")]}
        self.manager.handle([Message("schedule_cluster", args, ALICE, is_call=False)])
        self.assertIn("c was refused: project 'alice' is over its quota", self.on("explain", "y")["summary"])
        counts = {one["cause"]: one["count"] for one in self.call("status")["decisions"] if one["outcome"] == "refused"}
        self.assertEqual(({"quota": 2}, []), (counts, self.call("list_set_aside")["messages"]))


def race(connection, worker, start, admitted):
    """Ask for far more than the quota, by single instances, clusters and resizes, and report the vCPUs that it got."""
    vcpus = 0
    with closing(SchedulerManager.from_config(make_conf(connection), Clock())) as manager:
        start.wait(60)
        for number in range(25):
            id_, one = f"{worker}-{number}", {"resources": {"vcpus": 1}}
            for method, args, growth in [
                ("run_instance", {"instance_id": id_, "request_spec": one}, 1),
                ("begin_move", {"kind": "instance", "id": id_, "resources": {"vcpus": 2}}, 1),
                ("schedule_cluster", {"cluster_id": id_, "members": [member(f"{id_}a"), member(f"{id_}b")]}, 2),
            ]:
                try:
                    manager.call(method, args, ALICE)
                except OverQuota:
                    break
                vcpus += growth
    admitted.put(vcpus)


class RaceTest(StoreTestCase):
    scenarios = SERVERS

    def test_four_worker_processes_admit_exactly_the_quota(self):
        self.add_hosts(*(host(f"h{number}", 64) for number in range(8)))
        self.call("set_project", project="alice", quota={"vcpus": 97})
        processes = multiprocessing.get_context("forkserver")
        processes.set_forkserver_preload([__name__])
        start, admitted = processes.Barrier(4), processes.Queue()
        for number in range(4):
            worker = processes.Process(target=race, args=(self.connection, number, start, admitted))
            worker.start()
            self.addCleanup(worker.join)
            self.addCleanup(worker.kill)
        shares = [admitted.get(timeout=120) for _ in range(4)]
        self.assertEqual((97, 97), (sum(shares), self.call("show_usage", ALICE)["projects"][0]["used"]["vcpus"]))
        self.assertGreater(sum(map(bool, shares)), 1, "they did not race")
        self.assert_audit_is_clean()
