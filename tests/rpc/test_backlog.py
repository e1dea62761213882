"""Casts that wait for others to the same host, while requests queue in the broker."""

import unittest

from tests.rpc.stock import MEMBER, Cloud, spec, stored
from tests.servers import wait_until
from tests.servers.queues import envelope


class BacklogTest(unittest.TestCase):
    def test_every_cast_arrives_once_and_in_its_host_s_order(self):
        cloud = Cloud(self.addCleanup, "quorum")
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
