"""Casts that wait for others to the same host, while requests queue in the broker."""

import time
import unittest
from unittest import mock

from scheduler.frontends.rpc import linger
from tests.rpc.stock import MEMBER, Cloud, spec, stored
from tests.servers import RabbitMQ, wait_until
from tests.servers.queues import envelope


class BacklogTest(unittest.TestCase):
    def test_every_cast_arrives_once_and_in_its_host_s_order(self):
        self.assert_drains_in_order(Cloud(self.addCleanup, "quorum"))

    def test_so_it_does_where_the_broker_allows_a_connection_few_channels(self):
        RabbitMQ.require()
        self.assert_drains_in_order(Cloud(self.addCleanup, broker=self.enterContext(RabbitMQ("channel_max = 2\n"))))

    def assert_drains_in_order(self, cloud):
        service, queues, names = cloud.serve(batch_size=10), cloud.queues(), ["h1", "h2", "h3"]
        for name in names:
            queues.declare(f"compute.{name}")
            cloud.register(name, resources={"vcpus": 1000})
        service.stop()
        queues.send(envelope("run_instance", {"instance_id": n, "request_spec": spec()}, MEMBER) for n in range(1500))

        service.start()

        for first, name in enumerate(names):
            told = [int(fields["args"]["instance_id"]) for _, fields in queues.take(f"compute.{name}", 500)]
            self.assertEqual(list(range(first, 1500, 3)), told)
        wait_until(lambda: not stored(service, "SELECT count(*) FROM outbox"), "the outbox to empty")


class LingerTest(unittest.TestCase):
    def setUp(self):
        self.linger = linger.Linger()
        self.assertEqual([], self.linger.take_due(backlog=True))
        self.linger.add(b"h0", b"first")
        self.assertEqual([(b"h0", [b"first"])], self.linger.take_due(backlog=True))
        self.linger.add(b"h1", b"waits")
        self.assertEqual([], self.linger.take_due(backlog=True))

    def test_a_cast_waits_until_its_host_has_enough(self):
        more = [b"%d" % number for number in range(linger.ENOUGH_CASTS - 1)]
        for body in more:
            self.linger.add(b"h1", body)
        self.linger.add(b"h2", b"waits too")
        self.assertEqual([(b"h1", [b"waits", *more])], self.linger.take_due(backlog=True))

    def test_a_cast_waits_no_longer_than_the_limit(self):
        with mock.patch.object(time, "monotonic", return_value=time.monotonic() + linger.MAX_SECONDS):
            self.assertEqual([(b"h1", [b"waits"])], self.linger.take_due(backlog=True))

    def test_a_cast_waits_no_longer_than_the_backlog(self):
        self.assertEqual([(b"h1", [b"waits"])], self.linger.take_due(backlog=False))
        self.linger.add(b"h1", b"first of the next")
        self.assertEqual([(b"h1", [b"first of the next"])], self.linger.take_due(backlog=True))
