"""Clusters under two workers, and under SIGKILL."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from scheduler.db import placements
from scheduler.exception import NoValidHost
from scheduler.manager import SchedulerManager
from scheduler.operations.clusters import schedule_cluster
from tests.base import ADMIN, Clock, host, make_conf
from tests.planning.base import PlanningTestCase, group, member
from tests.servers import MariaDB, PostgreSQL


def nodes(name):
    return [member(f"{name}{number}", 5, groups=group("anti-affinity", name=name)) for number in range(4)]


def die_in_mid_commit(connection):
    """Place a cluster, and be killed once its placements and group members are written, but not its usage or casts."""
    manager = SchedulerManager.from_config(make_conf(connection), Clock())

    def write_and_die(connection, leaving, rows, real=placements.replace_members):
        real(connection, leaving, rows)
        if rows:
            os.kill(os.getpid(), signal.SIGKILL)

    with mock.patch.object(placements, "replace_members", write_and_die):
        manager.call("schedule_cluster", {"cluster_id": "c", "members": nodes("a")}, ADMIN)


class WorkersTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(*(host(f"h{number}") for number in range(4)))

    def after_each_search(self, action):
        def arrange(*arguments, real=schedule_cluster.arrange_keeping_headroom):
            claims = real(*arguments)
            action()
            return claims

        self.patch(schedule_cluster, "arrange_keeping_headroom", arrange)

    def test_two_workers_with_room_for_one_cluster_place_exactly_one(self):
        self.after_each_search(threading.Barrier(2, timeout=60).wait)  # So both find the room free.
        with ThreadPoolExecutor(2) as pool:
            calls = [
                pool.submit(manager.call, "schedule_cluster", {"cluster_id": name, "members": nodes(name)})
                for manager, name in [(self.manager, "a"), (self.new_manager(), "b")]
            ]
        self.assertEqual({type(None), NoValidHost}, {type(call.exception()) for call in calls})
        self.assertIn(sorted(self.where()), [["a0", "a1", "a2", "a3"], ["b0", "b1", "b2", "b3"]])
        self.assertEqual(4, len(self.casts()))
        self.assert_audit_is_clean()

    def test_two_workers_given_the_same_cluster_claim_it_once(self):
        self.after_each_search(threading.Barrier(2, timeout=60).wait)
        args = {"cluster_id": "a", "members": nodes("a")}
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(lambda one: one.call("schedule_cluster", args), [self.manager, self.new_manager()])
        self.assertEqual((first, 4), (second, len(self.casts())))

    def test_placements_go_on_during_a_search_and_cannot_starve_it(self):
        self.add_hosts(*(host(f"spare{number}") for number in range(4)))
        searches = []

        def take_the_host_it_chose():
            searches.append(None)
            with ThreadPoolExecutor(1) as pool:
                pool.submit(self.place, f"rival{len(searches)}", {"vcpus": 8}).result(60)

        self.after_each_search(take_the_host_it_chose)
        self.cluster(*nodes("a"))
        self.assertEqual((2, 6), (len(searches), len(self.where())))
        self.assert_audit_is_clean()

    def test_sigkill_in_the_middle_leaves_no_part_of_a_cluster(self):
        process = multiprocessing.get_context("spawn").Process(target=die_in_mid_commit, args=(self.connection,))
        process.start()
        process.join(120)
        self.assertEqual(-signal.SIGKILL, process.exitcode)
        self.assertEqual(({}, [], 0), (self.where(), self.casts(), self.used("h0")))
        self.assert_audit_is_clean()
        self.assertEqual(4, len(self.cluster(*nodes("a"))))


class MariaDBWorkersTest(WorkersTest):
    def fresh_database(self):
        return MariaDB.shared().fresh_url()


class PostgreSQLWorkersTest(WorkersTest):
    def fresh_database(self):
        return PostgreSQL.shared().fresh_url()
