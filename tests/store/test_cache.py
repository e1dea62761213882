"""A worker's cache is never ahead of the database, and catches up by reading only what changed."""

import contextlib
import random
from unittest import mock

import fixtures
import numpy as np
import sqlalchemy as sa
import testscenarios

from scheduler.datastore import change_log
from scheduler.db import fleet, placements
from scheduler.exception import NoValidHost, SchedulerError, Unavailable
from scheduler.manager import Message
from scheduler.rules import Rule
from tests.base import ADMIN, host
from tests.store.base import DATABASES, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios

LOST = sa.exc.OperationalError("", {}, OSError("gone"))
APART = [{"name": "g", "policy": "anti-affinity"}]


class NewEnough(Rule, frozen=True):
    """As the manual's plug-in, which fails on a label that is no number."""

    cause = "too_old"

    def admits(self, hosts):
        return hosts.column("gen", lambda state: int(state.host.labels.get("gen", 0)), np.int64) >= 5

    def why_not(self, service):
        return "is too old"


class PlugInTest(StoreTestCase):
    def setUp(self):
        sources = [lambda request, _: [NewEnough()] if request.spec.hints else []]
        self.enterContext(mock.patch("scheduler.plugins.load_sources", return_value=sources))
        super().setUp()
        self.add_hosts(host("a", 2, labels={"gen": "6"}), host("b", 0, labels={"gen": "6"}))
        self.place("first", hints={"min_gen": "5"})

    def test_a_registration_that_it_fails_on_changes_nothing(self):
        before = self.call("list_hosts")
        unreadable = host("a", 64, labels={"gen": "6a"})
        for hosts in ([unreadable], [host("b", 64), unreadable]):
            with self.assertLogs(level="ERROR"):
                self.assert_raises_saying(SchedulerError, "ValueError", self.add_hosts, *hosts)
            self.assertEqual(before, self.call("list_hosts"))
        self.assertRaises(NoValidHost, self.place, "large", {"vcpus": 2})
        self.assertEqual("a", self.place("second", hints={"min_gen": "5"})["host"])
        self.assert_audit_is_clean()

    def test_a_host_that_another_worker_let_in_stops_only_the_requests_that_use_the_plug_in(self):
        self.new_manager().call("register_host", {"host": host("b", 64, labels={"gen": "6a"})})
        with self.assertLogs(level="ERROR") as logs:
            self.assertEqual("b", self.place("plain", {"vcpus": 64})["host"])
            self.assertRaises(SchedulerError, self.place, "second", hints={"min_gen": "5"})
        self.assertIn("'b'", logs.output[0])
        self.add_hosts(host("b", 64, labels={"gen": "6"}))
        self.assertEqual("a", self.place("second", hints={"min_gen": "5"})["host"])


class RestoreTest(StoreTestCase):
    scenarios = DATABASES

    def setUp(self):
        super().setUp()
        self.add_hosts(host("a", 4), host("b", 4))
        self.first, self.second = self.manager, self.new_manager()

    def test_it_is_noticed_whether_the_revision_is_behind_level_or_ahead_again(self):
        backup = self.back_up()
        for commits in (1, 2, 3, 4):
            self.restore(backup)
            for id_ in "xy":
                self.on(self.first).place(id_, require={"host": "b"})
            self.assertEqual(2, self.used("b"))
            self.restore(backup)
            self.on(self.second).place("filler", {"vcpus": 4}, require={"host": "a"})
            for _ in range(commits - 1):
                self.call("heartbeat", host="a")
            self.assertEqual((4, 0), (self.on(self.first).used("a"), self.used("b")))
            self.assertRaises(NoValidHost, self.place, "again", {"vcpus": 4}, require={"host": "a"})
            self.assert_audit_is_clean()

    def test_it_is_noticed_by_a_worker_that_only_read_what_was_lost(self):
        self.on(self.second).call("heartbeat", host="a")
        backup = self.back_up()
        self.place("lost", {"vcpus": 4}, require={"host": "b"}, groups=APART)
        self.assertRaises(NoValidHost, self.on(self.first).call, "run_instance", **self.dry_run("b"))
        self.restore(backup)
        for id_ in "wxyz":  # The same worker overtakes its own lost commit.
            self.on(self.second).place(id_, require={"host": "a"})
        self.assertEqual("b", self.on(self.first).call("run_instance", **self.dry_run("b"))["host"])
        self.assertEqual(4, self.used("a"))

    def dry_run(self, name):
        spec = {"resources": {"vcpus": 1}, "require": {"host": name}, "groups": APART}
        return {"instance_id": "dry", "request_spec": spec, "options": {"dry_run": True}}


class CatchingUpTest(StoreTestCase):
    def test_a_group_is_read_once_however_often_another_worker_changes_it(self):
        self.add_hosts(*(host(f"h{number}") for number in range(8)))
        workers = [self.manager, self.new_manager()]
        with mock.patch.object(placements, "members_of", wraps=placements.members_of) as members_of:
            hosts = [self.on(workers[number % 2]).place(number, groups=APART)["host"] for number in range(8)]
            self.assertRaises(NoValidHost, self.on(workers[0]).place, "ninth", groups=APART)
            self.on(workers[1]).call("release", kind="instance", id=3)
            self.assertEqual(hosts[3], self.on(workers[0]).place("ninth", groups=APART)["host"])
        self.assertEqual((8, 2), (len(set(hosts)), members_of.call_count))

    def test_a_failed_commit_does_not_make_the_worker_read_the_fleet_again(self):
        self.add_hosts(host("a"))
        with mock.patch.object(fleet, "write_metadata", side_effect=LOST):
            self.assertRaises(Unavailable, self.place, "x")
        with mock.patch.object(fleet, "services_since") as services_since:
            self.place("y")
        services_since.assert_not_called()


class RandomFaultsTest(StoreTestCase):
    """Long-lived workers must answer as one that has just read the database does, whatever has failed."""

    scenarios = DATABASES

    def message(self, chance):
        name, id_ = f"h{chance.randrange(6)}", str(chance.randrange(30))
        key = {"kind": "instance", "id": id_}
        groups = [{"name": f"g{chance.randrange(2)}", "policy": "anti-affinity", "scope": "rack"}]
        spec = {"resources": {"vcpus": chance.randint(1, 3)}, "groups": groups * chance.randrange(2)}
        method, args = chance.choice(
            [
                *[("run_instance", {"instance_id": id_, "request_spec": spec})] * 4,
                ("release", {**key, "id": str(chance.randrange(10))}),
                ("begin_move", key),
                ("confirm_move", key),
                ("report_failure", {**key, "host": name}),
                ("heartbeat", {"host": name}),
                ("register_host", {"host": host(name, chance.randint(4, 12), rack=f"r{chance.randrange(4)}")}),
                ("set_host_enabled", {"host": name, "enabled": chance.random() < 0.7}),
                ("remove_host", {"host": name}),
            ]
        )
        return Message(method, args, ADMIN)

    def fault(self, chance, manager):
        writing = manager.database.writing

        @contextlib.contextmanager
        def lose_the_answer():
            with writing() as connection:
                yield connection
            raise Unavailable("the commit's answer was lost")

        return chance.choice(
            [
                *[contextlib.nullcontext()] * 4,
                mock.patch.object(fleet, "write_metadata", side_effect=LOST),
                mock.patch.object(fleet, "changes_since", side_effect=LOST),
                mock.patch.object(manager.database, "writing", lose_the_answer),
            ]
        )

    def answers(self, manager):
        """From the cache that places, and from the one that reads."""
        found = []
        for store in (manager._store, manager._store.reader):
            with store.transaction():
                store.records.load_groups([("operators", "g0"), ("operators", "g1")])
                hosts = [(one.row, one.host, dict(one.used), store.hosts.state_of(one.row)) for one in store.fleet]
                found += [
                    [(*start, state.seen_at, state.failures) for *start, state in hosts],
                    [(store.fleet.up[row], store.fleet.penalty[row]) for row, *_ in hosts],
                    {key: sorted(group.seats()) for key, group in store.fleet.groups.items()},
                    store.metadata.counters,
                ]
        return found

    def test_every_cache_matches_the_database(self):
        self.patch(change_log, "MAX_ENTRIES", 8)
        self.enterContext(fixtures.FakeLogger())
        chance, workers, backup = random.Random(1), [self.manager, self.new_manager(), self.new_manager()], None
        self.add_hosts(*(host(f"h{number}", rack=f"r{number % 4}") for number in range(4)))
        for step in range(60 if self.server else 400):
            self.clock.now += 1
            worker = chance.choices(workers, [10, 10, 1])[0]
            with self.fault(chance, worker), contextlib.suppress(Unavailable):
                worker.handle([self.message(chance) for _ in range(chance.randint(1, 5))])
            if step % 25 == 10:
                backup = self.back_up()
            elif step % 50 == 20:
                self.restore(backup)
            if step % 4 == 0:
                with contextlib.closing(self.new_manager()) as fresh:
                    self.assertEqual(self.answers(fresh), self.answers(worker), step)
        self.assertEqual([], [one for one in self.call("audit")["breaches"] if one["check"] == "usage"])
        self.assertLessEqual(self.query("SELECT count(*) FROM change_log")[0][0], 8)
