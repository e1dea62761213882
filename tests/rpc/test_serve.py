"""`scheduler serve` as a program, and the embedded bus."""

import json
import queue
import socket
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import oslo_messaging

from scheduler import conf as configuration
from scheduler.client import SchedulerClient
from scheduler.exception import InvalidRequest, NoValidHost
from scheduler.frontends.rpc.embedded import embedded_service
from scheduler.frontends.rpc.transports import open_bus
from scheduler.manager import SchedulerManager
from tests.rpc.stock import ADMIN, StandIn, in_background, spec
from tests.servers import PostgreSQL, Service, wait_until
from tests.servers.base import listens
from tests.servers.service import READY

ADDRESS = "user:secret@127.0.0.1:PORT"
BROKER = f"rabbit://{ADDRESS}/"
BAD_CONFIGURATIONS = {
    "unknown driver": ({"scheduler_driver": "fastest"}, "fastest"),
    "unknown driver of several workers": ({"scheduler_driver": "x", "workers": 2, "transport_url": BROKER}, "driver"),
    "unknown concurrency": ({"concurrency": "asyncio"}, "concurrency"),
    "several workers on the embedded bus": ({"workers": 2}, "within one process"),
    "unknown transport": ({"transport_url": f"pigeon://{ADDRESS}/"}, "pigeon"),
    "transport_url without a scheme": ({"transport_url": f"/{ADDRESS}"}, "transport_url"),
    "bad broker option": ({"transport_url": BROKER, "oslo_messaging_rabbit": {"ssl": "perhaps"}}, "ssl"),
    "streams without prefetch": ({"transport_url": f"{BROKER}?rabbit_stream_fanout=true"}, "rabbit_stream_fanout"),
}


class ServeTest(unittest.TestCase):
    def service(self, **options):
        return self.enterContext(closing(Service(**options)))

    def test_bad_configuration_exits_2_and_names_the_cause(self):
        nobody = self.enterContext(socket.socket())
        nobody.bind(("127.0.0.1", 0))
        for name, (options, named) in BAD_CONFIGURATIONS.items():
            with self.subTest(name):
                url = options.get("transport_url", "").replace("PORT", str(nobody.getsockname()[1]))
                done = self.service(**options | {"transport_url": url}).cli("serve")
                self.assertEqual(2, done.returncode, done.stderr)
                self.assertIn(named, done.stderr.splitlines()[-1])
                self.assertNotRegex(done.stdout + done.stderr, "Traceback|secret")

    def test_with_no_broker_it_makes_its_own_schema_and_stops_cleanly(self):
        for mode in ("threading", "eventlet"):
            service = self.service(concurrency=mode)
            service.start()
            self.assertIn("embedded bus", service.log)
            self.assertEqual(0, service.stop())
            self.assertNotIn("Traceback", service.log)

    def test_on_the_embedded_bus_a_taken_port_is_an_error(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        done = self.service(api={"bind_port": taken.getsockname()[1]}).cli("serve")
        self.assertEqual(2, done.returncode)
        self.assertIn("bind_port", done.stderr)

    def test_it_waits_for_a_database_server_but_not_for_its_schema(self):
        database = self.enterContext(PostgreSQL())
        service = self.service(database={"connection": database.fresh_url()})
        database.stop()
        service.process = service.launch()
        wait_until(lambda: "Waiting to start" in service.log, "the complaint")
        wait_until(lambda: listens(service.port), "the probes")
        self.assertEqual([200, 503, 503], [service.http(path)[0] for path in ("/healthz", "/readyz", "/v1/status")])

        database.start()

        self.assertEqual(2, service.process.wait())
        self.assertIn("run `scheduler db sync`", service.log)
        self.assertNotIn(READY, service.log)


def temporary_configuration(test):
    conf = configuration.defaults()
    conf.set_override("connection", f"sqlite:///{test.enterContext(tempfile.TemporaryDirectory())}/db", "database")
    return conf


class EmbeddedBusTest(unittest.TestCase):
    def setUp(self):
        self.service = self.enterContext(embedded_service(temporary_configuration(self)))
        self.client = self.service.client

    def test_casts_keep_their_order_and_reach_an_attached_host(self):
        received = queue.Queue()
        self.service.attach("compute", "h1", lambda method, args: received.put((method, args["placement"]["id"])))
        self.client.cast("register_host", host={"host": "h1"})
        for index in range(10):
            self.client.cast("schedule_run_instance", instance_id=index, request_spec=spec())

        self.service.drain()

        self.assertEqual([("run_instance", str(index)) for index in range(10)], list(received.queue))
        self.assertEqual([], self.service.manager.outbox.waiting_for("compute", "h1"))

    def test_casts_for_other_hosts_are_parked_for_their_agents_even_those_made_off_the_bus(self):
        self.client.register_host({"host": "h1"})
        self.client.run_instance("by bus", spec())
        self.service.manager.call("run_instance", {"instance_id": "by command", "request_spec": spec()})

        def parked():
            batches = self.service.manager.outbox.waiting_for("compute", "h1")
            return [cast.args["instance_id"] for batch in batches for cast in batch.casts]

        wait_until(lambda: len(parked()) == 2, "the sweep")
        self.assertEqual(["by bus", "by command"], parked())

    def test_a_call_raises_and_a_cast_is_dead_lettered(self):
        self.assertRaises(NoValidHost, self.client.run_instance, "vm", spec())
        self.assertRaisesRegex(InvalidRequest, "called", self.client.call, "called")
        with self.assertLogs("scheduler", "WARNING"):
            self.client.cast("cast")
            self.service.drain()
        self.assertEqual(["cast"], [one["method"] for one in self.client.call("list_set_aside")["messages"]])


class NotificationTest(unittest.TestCase):
    def test_a_refusal_names_its_project_under_whichever_key_the_context_has_it(self):
        conf = temporary_configuration(self)
        oslo_messaging.get_notification_transport(conf, "fake:/").cleanup()  # Registers the option.
        conf.set_override("driver", ["log"], "oslo_messaging_notifications")
        keys = ["project_id", "project", "tenant"]
        with (
            self.assertLogs("oslo.messaging.notification") as logs,
            self.assertLogs("scheduler", "WARNING"),
            embedded_service(conf) as service,
        ):
            transport = oslo_messaging.get_rpc_transport(conf)
            for key in keys:
                SchedulerClient(transport, {key: key}).cast("run_instance", instance_id=key, request_spec=spec())
            service.drain()
        self.assertEqual(keys, [json.loads(line.getMessage())["payload"]["project_id"] for line in logs.records])


class OtherTransportTest(unittest.TestCase):
    def test_onward_casts_travel_on_any_transport_of_oslo(self):
        conf = temporary_configuration(self)
        transport = oslo_messaging.get_rpc_transport(conf, "kombu+memory:////", ["scheduler.exception"])
        conf.set_override("transport_url", "kombu+memory:////")
        host = StandIn()
        server = oslo_messaging.get_rpc_server(transport, oslo_messaging.Target(topic="compute", server="h1"), [host])
        server.start()
        self.addCleanup(in_background, server.stop, server.wait, transport.cleanup)
        bus = self.enterContext(closing(open_bus(conf, self.enterContext(closing(SchedulerManager.from_config(conf))))))
        self.enterContext(ThreadPoolExecutor()).submit(bus.run)
        self.addCleanup(bus.stop)
        wait_until(lambda: bus.status.ready, "the service")
        client = SchedulerClient(transport, ADMIN)

        self.assertRaises(NoValidHost, client.run_instance, "vm", spec())
        client.register_host({"host": "h1"})

        self.assertEqual(client.run_instance("vm", spec()), host.next()[2]["placement"])
