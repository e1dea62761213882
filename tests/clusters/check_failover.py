"""The fault test on real clusters. `tox -e clusters` runs it, and `tox -e clusters-full` its long form."""

import unittest
from contextlib import closing

import psutil

from scheduler.exception import NotFound
from tests.rpc import sabotage
from tests.rpc.stock import ADMIN, MEMBER, Cloud, spec, stored
from tests.rpc.storm import ROUNDS, Storm
from tests.servers import GaleraCluster, PostgreSQLPair, RabbitCluster, Service, wait_until
from tests.servers.proxy import Proxy
from tests.servers.queues import QUEUE_OPTIONS, Queues, envelope

# A short heartbeat, so that the broker soon takes back what a frozen worker holds.
RABBIT_OPTIONS = {"rabbit_quorum_delivery_limit": -1, "heartbeat_timeout_threshold": 6}


def kill_the_broker_that_leads_the_queue(storm):
    node = storm.broker.home_of(storm.bus_url, "scheduler")
    node.kill()
    storm.wait_for_outcomes()
    node.start()


def freeze_a_worker(storm):
    """With its transaction open. It wakes when the others have given its hosts away."""
    for service in storm.services:
        (service.home / "freeze").touch()
    frozen, *_ = wait_until(
        lambda: [one for one in storm.workers() if one.status() == psutil.STATUS_STOPPED],
        "a worker to freeze",
        60,
        0.005,
    )
    for service in storm.services:
        (service.home / "freeze").unlink(missing_ok=True)
    for worker in set(storm.workers()) - {frozen}:
        worker.resume()
    storm.wait_for_outcomes()
    frozen.resume()


class FailoverTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.broker = cls.enterClassContext(RabbitCluster())

    def run_storm(self, database_urls, database_fault):
        prelude = sabotage.prelude(sabotage.freeze_before_a_commit)
        storm = Storm(self, database_urls, "quorum", self.broker, prelude, rabbit_options=RABBIT_OPTIONS)
        storm.blow([kill_the_broker_that_leads_the_queue, database_fault, freeze_a_worker] * ROUNDS)
        storm.assert_every_promise_holds()

    def test_galera_with_a_worker_on_each_node(self):
        galera = self.enterContext(GaleraCluster())
        ports, url = [node.port for node in galera.nodes], galera.fresh_urls()[0]
        proxies = [self.enterContext(Proxy(*ports[first:], *ports[:first])) for first in range(3)]

        def kill_a_node(storm):
            node = storm.chance.choice(galera.nodes)
            node.kill()
            storm.wait_for_outcomes()
            node.start()

        self.run_storm([proxy.before(url) for proxy in proxies], kill_a_node)

    def test_postgresql_with_a_synchronous_standby(self):
        pair = self.enterContext(PostgreSQLPair())

        def promote_the_standby(storm):
            pair.fail_over()
            storm.wait_for_outcomes()
            pair.rebuild_standby()

        self.run_storm([pair.fresh_url()] * 3, promote_the_standby)

    def test_a_classic_queue_whose_node_is_down_is_waited_for_and_keeps_its_backlog(self):
        url = self.broker.fresh_url()
        with Queues(url) as queues:
            queues.declare("scheduler")
            casts = [envelope("run_instance", {"instance_id": id_, "request_spec": spec()}, MEMBER) for id_ in range(5)]
            queues.send([envelope("register_host", {"host": {"host": "h1"}}, ADMIN), *casts])
        home = self.broker.home_of(url, "scheduler")
        service = self.enterContext(closing(Service(transport_url=url, oslo_messaging_rabbit=QUEUE_OPTIONS["durable"])))

        home.stop()
        try:
            service.process = service.launch()
            wait_until(lambda: service.log.count("NOT_FOUND") >= 2, "two refused declarations", 100)
            self.assertEqual(503, service.http("/readyz")[0])
        finally:
            home.start()

        wait_until(lambda: stored(service, "SELECT count(*) FROM placements") == 5, "the backlog", 100)


class AsynchronousStandbyTest(unittest.TestCase):
    def test_it_loses_its_lag_and_the_worker_forgets_that_too(self):
        pair, cloud = self.enterContext(PostgreSQLPair(synchronous=False)), Cloud(self.addCleanup)
        cloud.serve(database={"connection": pair.fresh_url()})
        cloud.register("h1", resources={"vcpus": 4})
        cloud.call("run_instance", instance_id="replicated", request_spec=spec())
        pair.wait_for_standby()
        pair.standby.stop()
        cloud.call("run_instance", instance_id="lost", request_spec=spec(3))

        pair.primary.kill()
        pair.standby.start()
        pair.fail_over()

        self.assertEqual(1, cloud.used("h1"))
        self.assertRaises(NotFound, cloud.call, "explain", kind="instance", id="lost")
        self.assertEqual("h1", cloud.call("run_instance", instance_id="lost", request_spec=spec(3))["host"])
        self.assertEqual([], cloud.call("audit")["breaches"])
