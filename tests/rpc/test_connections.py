"""Reaching the broker as oslo.messaging's options say, and reaching it again."""

import socket
import subprocess
import tempfile
import time
import unittest

from scheduler.client import SchedulerClient
from scheduler.exception import Unavailable
from tests.rpc import sabotage
from tests.rpc.stock import Cloud, spec, stored
from tests.servers import RabbitMQ, Service, free_port, wait_until
from tests.servers.service import READY


class ConnectionTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        RabbitMQ.require()
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        for name in ("broker", "stranger"):
            command = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name}"
            address = ["-addext", "subjectAltName=IP:127.0.0.1"]
            subprocess.run(command.split() + address, cwd=folder, check=True, capture_output=True)
        cls.folder, cls.tls_port = folder, free_port()
        settings = (
            f"listeners.ssl.1 = 127.0.0.1:{cls.tls_port}\n"
            f"ssl_options.certfile = {folder}/broker.pem\nssl_options.keyfile = {folder}/broker.key\n"
        )
        cls.broker = cls.enterClassContext(RabbitMQ(settings))

    def setUp(self):
        self.cloud = Cloud(self.addCleanup, broker=self.broker)

    def assert_places(self, instance_id="vm", **more):
        self.cloud.register("h1")
        self.assertEqual(
            "h1", self.cloud.call("run_instance", instance_id=instance_id, request_spec=spec(), **more)["host"]
        )

    def closed_port(self):
        dead = self.enterContext(socket.socket())
        dead.bind(("127.0.0.1", 0))
        return dead.getsockname()[1]

    def over_tls(self, authority):
        url = self.cloud.url.replace(f":{self.broker.port}/", f":{self.tls_port}/")
        return f"{url}?ssl=true&ssl_ca_file={self.folder}/{authority}.pem"

    def test_tls_carries_a_large_cast_under_both_kinds_of_concurrency(self):
        host, note = self.cloud.stand_in("compute", "h1"), "x" * 3_000_000
        for mode in ("threading", "eventlet"):
            service = self.cloud.serve(transport_url=self.over_tls("broker"), concurrency=mode)
            self.assert_places(mode, note=note)
            self.assertEqual(note, host.next()[2]["note"])
            self.assertEqual(0, service.stop())

    def test_a_broker_that_the_authority_did_not_sign_is_refused_and_sigterm_ends_the_retries(self):
        service = Service(transport_url=self.over_tls("stranger"))
        self.addCleanup(service.close)
        service.process = service.launch()
        wait_until(lambda: "CERTIFICATE_VERIFY_FAILED" in service.log, "the refusal")
        self.assertEqual(0, service.stop())
        self.assertNotIn(READY, service.log)
        self.assertNotIn("guest:guest", service.log)

    def test_the_one_live_host_of_several_is_found(self):
        others = f"guest:guest@127.0.0.1:{self.closed_port()}," * 3
        self.cloud.serve(transport_url=self.cloud.url.replace("//", f"//{others}"))
        self.assert_places()

    def test_the_client_gives_up_on_a_broker_that_is_away(self):
        with SchedulerClient.connect(
            self.cloud.url.replace(f":{self.broker.port}/", f":{self.closed_port()}/"), {}, 1
        ) as client:
            self.assertRaises(Unavailable, client.cast, "heartbeat", host="h1")

    def test_it_comes_back_after_a_deleted_queue_and_a_silent_broker(self):
        service = self.cloud.serve(oslo_messaging_rabbit={"heartbeat_timeout_threshold": 1})

        self.cloud.queues().channel.queue_delete("scheduler")
        wait_until(lambda: service.log.count(READY) == 2, "the queue to be declared again")
        self.assert_places("first")

        with self.broker.frozen():
            wait_until(lambda: "missed its heartbeats" in service.log, "the silence to be noticed")
        self.assert_places("second")

    def test_hosts_are_not_taken_for_dead_after_the_broker_froze_with_its_connections_open(self):
        self.cloud.serve(service_down_time=5)
        self.cloud.register("h1", monitored=True)
        with self.broker.frozen():
            time.sleep(6)
        self.assertEqual("h1", self.cloud.call("run_instance", instance_id="vm", request_spec=spec())["host"])

    def test_a_broker_that_blocks_publishers_delays_a_cast_and_gets_it_once(self):
        service = self.cloud.serve(prelude=sabotage.prelude(sabotage.hold, "run_instance"))
        queues = self.cloud.queues()
        queues.declare("compute.h1")
        self.cloud.register("h1")
        self.cloud.cast("run_instance", instance_id="vm", request_spec=spec())
        wait_until((service.home / "holding").exists, "the request to be in hand")
        with self.broker.memory_alarm():
            (service.home / "go").touch()
            wait_until(lambda: "blocked the connection" in service.log, "the block")
            lease = "SELECT max(due_at) FROM outbox"
            first = stored(service, lease)
            wait_until(lambda: stored(service, lease) != first, "a sweep to find the batch")

        self.assertEqual(1, self.cloud.used("h1"))
        self.assertEqual(1, len(queues.take("compute.h1", 1)))

    def test_fanout_through_a_stream(self):
        self.cloud = Cloud(self.addCleanup, "stream", self.broker)
        self.cloud.serve()
        self.cloud.register("h1")
        self.cloud.rpc.prepare(fanout=True).cast({}, "run_instance", instance_id="vm", request_spec=spec())
        wait_until(lambda: self.cloud.used("h1"), "the placement")

    def test_a_stock_server_can_share_its_queues(self):
        for kind in ("classic", "durable", "quorum"):
            cloud = Cloud(self.addCleanup, kind, self.broker)
            cloud.serve(host="same").stop()
            endpoint = cloud.stand_in("scheduler", "same")  # The broker refuses a declaration that differs.
            cloud.rpc.prepare(server="same").cast({}, "run_instance", instance_id=kind)
            self.assertEqual({"instance_id": kind}, endpoint.next()[2])
