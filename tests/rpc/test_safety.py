"""No request is lost and no host overbooked, on classic and on quorum queues."""

import collections
import unittest
from concurrent.futures import ThreadPoolExecutor

import testscenarios

from scheduler.exception import NoValidHost
from tests.rpc import sabotage
from tests.rpc.stock import ADMIN, MEMBER, Cloud, spec, stored
from tests.servers import PostgreSQL, wait_until
from tests.servers.queues import envelope

load_tests = testscenarios.load_tests_apply_scenarios


def placing(ids):
    return [envelope("run_instance", {"instance_id": each, "request_spec": spec()}, MEMBER) for each in ids]


class SafetyTest(unittest.TestCase):
    scenarios = [("classic", {"kind": "classic"}), ("quorum", {"kind": "quorum"})]

    def setUp(self):
        self.cloud = Cloud(self.addCleanup, self.kind)
        self.queues = self.cloud.queues()

    def every_host(self):
        self.queues.declare("hosts", "compute.#")

    def placements(self, at_least):
        return [fields["args"]["placement"] for _, fields in self.queues.take("hosts", at_least)]

    def test_workers_and_separate_services_fill_a_fleet_exactly_and_evenly(self):
        mode = {"classic": "eventlet", "quorum": "threading"}[self.kind]
        first = self.cloud.serve(workers=2, batch_size=10, concurrency=mode)
        self.cloud.serve(batch_size=10, database=dict(first.config["database"]), api=dict(first.config["api"]))
        self.every_host()
        for index in range(10):
            self.cloud.register(f"h{index}", resources={"vcpus": 40})

        self.queues.send(placing(range(200)))
        self.assertEqual({20}, set(collections.Counter(one["host"] for one in self.placements(200)).values()))

        self.queues.send(placing(range(200, 500)))
        wait_until(lambda: stored(first, "SELECT count(*) FROM placements") == 500, "every outcome")
        self.assertEqual([40] * 10, [self.cloud.used(f"h{index}") for index in range(10)])
        self.assertEqual(400, stored(first, "SELECT count(*) FROM placements WHERE state = 'placed'"))
        self.assertEqual(0, first.stop())

    def test_a_worker_that_dies_before_or_after_its_commit_loses_nothing(self):
        service = self.cloud.serve(prelude=sabotage.prelude(sabotage.die_around_commits), workers=2)
        self.every_host()
        self.cloud.register("h1")

        answers = [self.cloud.call("run_instance", instance_id=id_, request_spec=spec()) for id_ in ("before", "after")]

        self.assertTrue((service.home / "before").exists() and (service.home / "after").exists())
        told = []
        while answers[-1] not in told:  # The second death may also repeat the first cast.
            told += self.placements(1)
        self.assertEqual(answers, [one for index, one in enumerate(told) if one not in told[:index]])
        self.assertEqual(2, self.cloud.used("h1"))

    def test_a_cast_waits_for_its_host_to_listen_and_then_leaves_no_token_behind(self):
        service = self.cloud.serve()
        self.cloud.register("late")
        placement = self.cloud.call("run_instance", MEMBER, instance_id="vm", request_spec=spec())
        wait_until(lambda: "No queue took 1 casts" in service.log, "the broker to return the cast")

        context, _, args = self.cloud.stand_in("compute", "late").next()

        self.assertEqual((placement, MEMBER["auth_token"]), (args["placement"], context["auth_token"]))
        wait_until(lambda: not stored(service, "SELECT count(*) FROM outbox"), "an empty outbox")

    def test_a_message_that_breaks_the_manager_is_dead_lettered_and_costs_no_other(self):
        service = self.cloud.serve(prelude=sabotage.prelude(sabotage.fail_on, "7"))
        self.every_host()
        self.cloud.register("h1", resources={"vcpus": 100})

        self.queues.send(placing(map(str, range(20))))

        self.assertEqual(set(range(20)) - {7}, {int(one["id"]) for one in self.placements(19)})
        [letter] = self.cloud.call("list_set_aside")["messages"]
        self.assertIn("ZeroDivisionError", letter["cause"])
        self.assertEqual((0, 0), (service.stop(), self.queues.depth("scheduler")))

    def test_while_the_database_is_away_the_backlog_stays_in_the_broker_and_no_host_is_taken_for_dead(self):
        database = self.enterContext(PostgreSQL())
        service = self.cloud.serve(database={"connection": database.fresh_url()}, batch_size=10, service_down_time=4)
        self.every_host()
        self.cloud.register("h1", monitored=True, resources={"vcpus": 200})
        database.stop()

        self.queues.send(placing(range(200)))
        wait_until(lambda: "waiting in the broker" in service.log, "the complaint")
        with self.assertRaises(TimeoutError):  # For longer than service_down_time.
            wait_until(lambda: self.queues.depth("scheduler") < 170, "more than three batches to be taken", 5)
        database.start()

        self.assertEqual(200, len({one["id"] for one in self.placements(200)}))

    def test_a_failed_build_moves_to_hosts_not_yet_tried_and_is_freed_at_the_limit(self):
        service = self.cloud.serve(max_attempts=2, history_retention=2)
        self.every_host()
        for name in ("h1", "h2", "h3"):
            self.cloud.register(name)
        first = self.cloud.call("run_instance", instance_id="vm", request_spec=spec())
        failure = {"kind": "instance", "id": "vm", "reason": "no such image"}

        second = self.cloud.call("report_failure", host=first["host"], **failure)
        self.assertRaises(NoValidHost, self.cloud.call, "report_failure", host=second["host"], **failure)

        self.assertNotEqual(first["host"], second["host"])
        self.assertEqual([first, second], self.placements(2))
        self.assertEqual([0, 0, 0], [self.cloud.used(name) for name in ("h1", "h2", "h3")])
        wait_until(lambda: not stored(service, "SELECT count(*) FROM placements"), "the purge of the refusal")

    def test_sigterm_finishes_the_work_in_hand(self):
        service = self.cloud.serve(prelude=sabotage.prelude(sabotage.hold, "run_instance"), batch_size=10)
        self.every_host()
        self.cloud.register("h1", resources={"vcpus": 500})
        self.queues.send(placing(range(500)))
        wait_until((service.home / "holding").exists, "a batch in hand")

        service.process.terminate()
        (service.home / "go").touch()

        self.assertEqual(0, service.process.wait())
        placed = stored(service, "SELECT count(*) FROM placements")
        self.assertTrue(0 < placed < 500, placed)
        self.assertEqual((placed, 0), (len(self.placements(placed)), stored(service, "SELECT count(*) FROM outbox")))
        wait_until(lambda: self.queues.depth("scheduler") == 500 - placed, "the rest to be back in the queue", 30)


class SlowWorkTest(unittest.TestCase):
    def setUp(self):
        self.cloud = Cloud(self.addCleanup)
        self.threads = self.enterContext(ThreadPoolExecutor())

    def serve_holding(self, method, **options):
        service = self.cloud.serve(prelude=sabotage.prelude(sabotage.hold, method), **options)
        self.addCleanup((service.home / "go").touch)
        self.cloud.register("h1")
        return service

    def test_placements_pass_a_search_which_is_acknowledged_only_when_it_ends(self):
        service = self.serve_holding("list_hosts")
        search = self.threads.submit(self.cloud.call, "list_hosts")
        wait_until((service.home / "holding").exists, "the search to begin")

        self.assertEqual("h1", self.cloud.call("run_instance", instance_id="vm", request_spec=spec())["host"])
        self.assertFalse(search.done())
        service.kill()
        (service.home / "go").touch()
        service.start()

        self.assertEqual(["h1"], [host["host"] for host in search.result()["hosts"]])

    def test_large_messages_stay_in_the_broker_while_a_batch_cannot_be_committed(self):
        service = self.cloud.serve(prelude=sabotage.prelude(sabotage.lose_the_database))
        queues, [worker] = self.cloud.queues(), service.worker_processes()
        before, count = worker.memory_info().rss, 200
        args = {"request_spec": spec(), "note": "x" * 1_000_000}

        queues.send(envelope("run_instance", {"instance_id": index, **args}, MEMBER) for index in range(count))

        with self.assertRaises(TimeoutError):
            wait_until(lambda: worker.memory_info().rss - before > 120e6, "it to hold most of the 200 MB", 2)
        (service.home / "go").touch()
        wait_until(lambda: stored(service, "SELECT count(*) FROM placements") == count, "every outcome")

    def test_a_waiting_caller_and_the_broker_both_get_heartbeats(self):
        service = self.serve_holding("run_instance", oslo_messaging_rabbit={"heartbeat_timeout_threshold": 2})
        monitored = self.cloud.rpc.prepare(call_monitor_timeout=3)
        call = self.threads.submit(monitored.call, ADMIN, "run_instance", instance_id="vm", request_spec=spec())

        self.assertRaises(TimeoutError, call.result, 7)
        (service.home / "go").touch()

        self.assertEqual("h1", call.result()["host"])
        self.assertNotIn("No connection", service.log)
