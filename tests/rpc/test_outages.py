"""A database or broker that stalls or fails: the probes tell the truth, SIGTERM works, and no message is blamed."""

import resource
import sqlite3
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil

from scheduler.exception import InvalidRequest
from tests.rpc import sabotage
from tests.rpc.stock import ADMIN, MEMBER, Cloud, spec
from tests.servers import PostgreSQL, RabbitMQ, Service, wait_until
from tests.servers.proxy import Proxy
from tests.servers.queues import envelope


def instance(id_):
    return {"instance_id": id_, "request_spec": spec()}


def wait_for_readiness(service, status):
    wait_until(lambda: service.http("/readyz")[0] == status, f"/readyz to answer {status}", 60)


class StalledDatabaseTest(unittest.TestCase):
    def test_a_frozen_database_holds_up_neither_the_probes_nor_sigterm(self):
        database = self.enterContext(PostgreSQL())
        service = Cloud(self.addCleanup).serve(database={"connection": database.fresh_url()})
        wait_for_readiness(service, 200)
        with ThreadPoolExecutor(30) as threads, database.frozen():
            placements = [threads.submit(service.http, "/v1/run_instance", instance(id_)) for id_ in range(30)]
            wait_for_readiness(service, 503)

            paths = ["/readyz"] * 8 + ["/v1/status", "/healthz", "/metrics"]
            self.assertEqual([503] * 9 + [200] * 2, [service.http(path)[0] for path in paths])
            self.assertIn(b"scheduler_database_up 0", service.http("/metrics")[1])
            self.assertFalse(all(one.done() for one in placements))  # So the request threads were stuck meanwhile.
            service.process.terminate()
            self.assertEqual(0, service.process.wait(60))

    def test_behind_a_proxy_that_stalls_it_says_so_and_reconnects(self):
        database, cloud = PostgreSQL.shared(), Cloud(self.addCleanup)
        proxy = self.enterContext(Proxy(database.port))
        service = cloud.serve(database={"connection": proxy.before(database.fresh_url())})
        cloud.register("h1")

        proxy.stall()
        cloud.cast("run_instance", **instance("vm"))

        wait_for_readiness(service, 503)
        wait_for_readiness(service, 200)
        self.assertEqual((1, []), (cloud.used("h1"), cloud.call("list_set_aside")["messages"]))
        self.assertRegex(service.log, "(WARNING|ERROR).*the database postgresql")

    def test_sigterm_ends_workers_that_are_stuck_for_good(self):
        cloud = Cloud(self.addCleanup)
        service = cloud.serve(prelude=sabotage.prelude(sabotage.hang_on, "run_instance"), workers=2)
        cloud.cast("run_instance", **instance("vm"))
        wait_until((service.home / "holding").exists, "the request to be in hand")

        self.assertEqual(0, service.stop())

        self.assertIn("Stopped with work in hand", service.log)
        wait_until(lambda: cloud.queues().depth("scheduler") == 1, "the request to be back in the queue", 30, 1)

    def test_a_full_disk_is_not_ready_though_it_can_be_read(self):
        service = self.enterContext(Service())
        self.assertEqual(200, service.http("/v1/register_host", {"host": {"host": "h1"}})[0])
        # The last connection to close would empty the write-ahead log, and so make room.
        self.enterContext(closing(sqlite3.connect(service.home / "scheduler.db"))).execute(
            "SELECT * FROM services"
        ).fetchall()
        process = psutil.Process(service.process.pid)
        before = process.rlimit(resource.RLIMIT_FSIZE)

        process.rlimit(resource.RLIMIT_FSIZE, ((service.home / "scheduler.db-wal").stat().st_size, before[1]))
        wait_for_readiness(service, 503)

        self.assertEqual(503, service.http("/v1/run_instance", instance("vm"))[0])
        self.assertEqual([200, 200], [service.http(path)[0] for path in ("/healthz", "/v1/set_aside")])
        process.rlimit(resource.RLIMIT_FSIZE, before)
        wait_for_readiness(service, 200)
        self.assertEqual(200, service.http("/v1/run_instance", instance("vm"))[0])


class FailingMessageTest(unittest.TestCase):
    """A trigger fails the transactions, with errors that an outage gives too."""

    def serve(self, condition, failure, **options):
        self.cloud, self.url = Cloud(self.addCleanup), PostgreSQL.shared().fresh_url()
        self.service = self.cloud.serve(database={"connection": self.url}, **options)
        self.cloud.register("h1", resources={"vcpus": 100})
        self.execute(
            f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {failure}; RETURN NEW; END $$;"
            f"CREATE TRIGGER fail BEFORE INSERT ON placements FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION fail()"
        )

    def execute(self, statement):
        return PostgreSQL.shared().execute(statement, self.url)

    def send(self, ids):
        self.cloud.queues().send(envelope("run_instance", instance(id_), MEMBER) for id_ in ids)

    def dead_letters(self):
        return sorted(letter["args"]["instance_id"] for letter in self.cloud.call("list_set_aside")["messages"])

    def test_messages_that_always_fail_while_others_commit_are_dead_lettered(self):
        self.serve("NEW.id IN ('3', '4')", "PERFORM pg_terminate_backend(pg_backend_pid())")

        self.send(map(str, range(20)))

        wait_until(lambda: self.dead_letters() == ["3", "4"] and self.cloud.used("h1") == 18, "both to be given up", 60)

    def test_on_an_idle_service_the_caller_gets_an_error_in_the_end(self):
        self.serve("NEW.id = 'vm'", "RAISE query_canceled", prelude=sabotage.prelude(sabotage.judge_quickly))
        self.assertRaisesRegex(InvalidRequest, "kept failing", self.cloud.call, "run_instance", **instance("vm"))

    def test_no_message_is_blamed_while_all_fail_though_a_test_commit_succeeds(self):
        self.serve("NEW.kind = 'instance'", "RAISE disk_full", prelude=sabotage.prelude(sabotage.judge_quickly))

        self.send(map(str, range(3)))
        wait_until(lambda: "failed 3 times" in self.service.log, "several rounds")
        self.execute("DROP TRIGGER fail ON placements")
        self.cloud.call("run_instance", **instance("later"))

        wait_until(lambda: self.cloud.used("h1") == 4, "every placement", 60)
        self.assertEqual([], self.dead_letters())


class StalledBrokerTest(unittest.TestCase):
    def test_a_cast_that_its_queue_never_confirms_is_parked(self):
        cloud = Cloud(self.addCleanup)
        service, queues = cloud.serve(prelude=sabotage.prelude(sabotage.give_up_confirmations_quickly)), cloud.queues()
        queues.declare("compute.h1")
        cloud.register("h1")

        with RabbitMQ.shared().queue_suspended(cloud.url, "compute.h1"):
            cloud.call("run_instance", **instance("vm"))
            wait_until(lambda: "No queue took 1 casts" in service.log, "the cast to be parked", 60)
            self.assertEqual(1, cloud.used("h1"))

        wait_until(lambda: not cloud.call("status")["outbox"]["casts"], "an empty outbox", 60)
        self.assertEqual({"vm"}, {fields["args"]["instance_id"] for _, fields in queues.take("compute.h1", 1)})

    def test_an_alarm_on_an_idle_worker_is_an_outage_after_which_hosts_get_their_grace(self):
        broker = self.enterContext(RabbitMQ())
        cloud = Cloud(self.addCleanup, broker=broker)
        service, queues = cloud.serve(service_down_time=6), cloud.queues()
        queues.declare("compute.h1")
        cloud.register("h1", monitored=True)

        with ThreadPoolExecutor() as threads, broker.memory_alarm():
            casts = [envelope("run_instance", instance("held"), MEMBER), envelope("heartbeat", {"host": "h1"}, ADMIN)]
            sending = threads.submit(queues.send, casts)
            time.sleep(7)
            self.assertEqual([200, 503], [service.http(path)[0] for path in ("/healthz", "/readyz")])
            self.assertFalse(sending.done())

        self.assertEqual(1, cloud.used("h1"))
        self.assertIn("memory or disk alarm", service.log)
        wait_for_readiness(service, 200)
