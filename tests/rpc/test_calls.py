"""Calls, refusals and bad input, over RabbitMQ. One service takes them all, and must survive them."""

import io
import json
import unittest
import uuid
from contextlib import redirect_stdout

import oslo_messaging
from oslo_config import cfg

from scheduler import exception, limits
from scheduler.client import SchedulerClient
from tests.rpc.stock import ADMIN, MEMBER, Cloud, spec
from tests.servers import wait_until
from tests.servers.queues import envelope, full_context
from tests.servers.service import CHECKOUT


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 1


def asking(request_spec, **more):
    return "run_instance", {"instance_id": "vm", "request_spec": request_spec, **more}


BAD_REQUESTS = {
    "unknown method": (("run_instanse", {}), "run_instanse"),
    "missing id": (("run_instance", {"request_spec": spec()}), "instance_id"),
    "long id": (asking(spec(), instance_id="x" * 256), "instance_id"),
    "negative amount": (asking(spec(-1)), "vcpus"),
    "fractional amount": (asking(spec(1.5)), "vcpus"),
    "boolean amount": (asking(spec(True)), "vcpus"),
    "huge amount": (asking(spec(10**30)), "vcpus"),
    "not a number": (asking(spec(float("nan"))), "request_spec.resources.vcpus"),
    "half a surrogate pair": (asking(spec(), note="\ud800"), "note"),
    "misspelt field": (asking(spec(requier={})), "requier"),
    "deep nesting": (asking(spec(), note=nested(200)), "note.in.in"),
    "oversize": (asking(spec(), note="x" * limits.MESSAGE_BYTES), f"{limits.MESSAGE_BYTES:,}"),
}
UNREADABLE_BODIES = [
    b"",
    b"\xff\x00 not JSON",
    b"[1, 2]",
    b"[" * 100_000,
    b'{"oslo.version": "2.0", "oslo.message": "{cut"}',
    b'{"oslo.version": "2.0", "oslo.message": 5}',
    b'{"oslo.version": "9.0", "oslo.message": "{}"}',
    b'{"oslo.version": "2.0", "oslo.message": "[NaN]"}',
    envelope(["run_instance"], {}, {}),
    envelope("run_instance", [], {}),
    envelope("run_instance", {}, {"roles": 5, "project_id": {}}, _msg_id=5, _reply_q=[]),
]


class CallsTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cloud = Cloud(cls.addClassCleanup)
        cls.service = cls.cloud.serve(host="first", oslo_messaging_notifications={"driver": "messagingv2"})

    def setUp(self):
        self.host = self.zone = uuid.uuid4().hex
        self.cloud.register(self.host, zone=self.zone, resources={"vcpus": 4})

    def dead_letters(self):
        return self.cloud.call("list_set_aside")["messages"]

    def test_a_bad_call_gets_an_error_that_names_the_field(self):
        for name, ((method, args), named) in BAD_REQUESTS.items():
            with self.subTest(name), self.assertRaisesRegex(exception.InvalidRequest, named):
                self.cloud.call(method, **args)
        self.assertEqual([], self.cloud.call("list_decisions", id="vm")["decisions"])

    def test_a_quota_refuses_with_its_own_error_until_null_lifts_it(self):
        context, args = {"project_id": self.host}, {"instance_id": self.host, "availability_zone": self.zone}
        self.cloud.call("set_project", ADMIN, project=self.host, quota={"instances": 0})
        with self.assertRaisesRegex(exception.OverQuota, "quota of instances: it uses 0 of 0"):
            self.cloud.call("run_instance", context, request_spec=spec(), **args)
        self.cloud.call("set_project", ADMIN, project=self.host, quota=None)
        self.assertEqual(self.host, self.cloud.call("run_instance", context, request_spec=spec(), **args)["host"])

    def test_a_bad_cast_is_dead_lettered_with_its_cause_and_request_id(self):
        for name, ((method, args), _) in BAD_REQUESTS.items():
            self.cloud.cast(method, full_context(request_id=f"req-{name}"), **args)
        causes = {entry["request_id"]: entry["cause"] for entry in self.dead_letters()}
        for name, (_, named) in BAD_REQUESTS.items():
            self.assertIn(named, causes[f"req-{name}"])
            self.assertIn(f"req-{name}", self.service.log)
        self.assertNotIn(MEMBER["auth_token"], self.service.log + json.dumps(self.dead_letters()))

    def test_an_unreadable_message_is_dead_lettered_once_and_its_neighbours_are_placed(self):
        queues, before = self.cloud.queues(), len(self.dead_letters())
        args = {"instance_id": self.host, "request_spec": spec(availability_zone=self.zone)}

        queues.send([*UNREADABLE_BODIES, envelope("run_instance", args, MEMBER)])

        self.assertEqual(1, self.cloud.used(self.host))
        self.assertEqual(len(UNREADABLE_BODIES), len(self.dead_letters()) - before)
        self.assertEqual(0, queues.depth("scheduler"))

    def test_a_member_cannot_force_a_host_change_hosts_or_touch_another_project(self):
        self.cloud.call("run_instance", instance_id=self.host, request_spec=spec(availability_zone=self.zone))
        for method, args in [
            asking(spec(availability_zone=f"{self.zone}:{self.host}")),
            ("set_host_enabled", {"host": self.host, "topic": "compute", "enabled": False}),
            ("register_host", {"host": {"host": "mine"}}),
            ("release", {"kind": "instance", "id": self.host}),
        ]:
            with self.subTest(method), self.assertRaises(exception.Forbidden):
                self.cloud.call(method, MEMBER, **args)
        self.assertEqual(1, self.cloud.used(self.host))

    def test_a_refused_cast_is_stored_logged_and_notified(self):
        listener, context = self.cloud.notifications(), full_context()
        name = "too big\n2026 ERROR a line of its own"

        self.cloud.cast("create_volume", context, volume_id=self.host, request_spec={"resources": {"gigabytes": 1}})
        self.cloud.cast("run_instance", context, instance_id=name, request_spec=spec(5, availability_zone=self.zone))

        publisher, event, refusal = wait_until(lambda: (one := listener.next())[2]["id"] == self.host and one, "it")
        self.assertEqual(("scheduler.first", "scheduler.request.refused"), (publisher, event))
        self.assertEqual(("NoValidHost", context["request_id"]), (refusal["error"], refusal["request_id"]))
        self.assertEqual("refused", self.cloud.call("explain", kind="volume", id=self.host)["outcome"])
        self.assertRegex(self.service.log, f"{self.host}.*{context['request_id']}.*NoValidHost")
        self.assertNotIn("\n2026 ERROR", self.service.log)

    def test_a_later_version_or_another_namespace_is_refused(self):
        for target, named in [({"version": "1.1"}, "version '1.1'"), ({"namespace": "old"}, "namespace 'old'")]:
            with self.assertRaisesRegex(exception.InvalidRequest, named):
                self.cloud.rpc.prepare(**target).call(ADMIN, "heartbeat", host=self.host, topic="compute")

    def test_server_and_fanout_addresses_work(self):
        for count, address in enumerate([{"server": "first"}, {"fanout": True}], 1):
            args = {"instance_id": f"{self.host}-{count}", "request_spec": spec(availability_zone=self.zone)}
            self.cloud.rpc.prepare(**address).cast(ADMIN, "run_instance", **args)
            wait_until(lambda count=count: self.cloud.used(self.host) == count, "the placement")

    def test_a_client_that_allows_no_remote_module_still_learns_the_error(self):
        transport = oslo_messaging.get_rpc_transport(cfg.ConfigOpts(), self.cloud.url)
        self.addCleanup(transport.cleanup)
        with self.assertRaises(oslo_messaging.RemoteError) as raised:
            SchedulerClient(transport, ADMIN).show_host_resources("unheard-of")
        self.assertEqual("NotFound", raised.exception.exc_type)

    def test_the_client_covers_an_instance_from_its_placing_to_its_release(self):
        other, vm, here = f"{self.host}-2", self.host, spec(availability_zone=self.zone)
        with SchedulerClient.connect(self.cloud.client_url, {"is_admin": True}) as client:
            self.assertEqual(self.host, client.run_instance(vm, here)["host"])
            client.register_host({"host": other, "zone": self.zone, "resources": {"vcpus": 4}})
            client.heartbeat(other)
            self.assertEqual(7, client.capacity(here)["count"])
            self.assertEqual([other], [move["dest"] for move in client.plan_evacuation([self.host])["moves"]])
            self.assertIn("moves", client.plan_rebalance(1))
            self.assertEqual(other, client.begin_move("instance", vm)["host"])
            self.assertEqual(self.host, client.revert_move("instance", vm)["host"])
            client.begin_move("instance", vm, dest=other)
            self.assertEqual(other, client.confirm_move("instance", vm)["host"])
            self.assertEqual(self.host, client.report_failure("instance", vm, other, "no such image")["host"])
            self.assertEqual("placed", client.explain("instance", vm)["outcome"])
            client.release("instance", vm)
            self.assertEqual(0, client.show_host_resources(self.host)["resources"]["vcpus"]["used"])
            self.assertRaises(exception.WillNotSchedule, client.run_instance, vm, here)

            client.set_host_enabled(other, enabled=False)
            cluster = client.schedule_cluster(vm, [{"kind": "instance", "id": other, "request_spec": here}])
            self.assertEqual([self.host], [placement["host"] for placement in cluster["placements"]])
            self.assertRaises(exception.NoValidHost, client.create_volume, vm, {"resources": {"gigabytes": 1}})
            self.assertRaises(exception.NoValidHost, client.set_network_host, vm)

    def test_the_example_in_the_manual_runs(self):
        example = (CHECKOUT / "docs/rpc.md").read_text().split("```python")[1].split("```")[0]
        with redirect_stdout(io.StringIO()) as output:
            exec(example, {"transport_url": self.cloud.client_url})
        self.assertRegex(output.getvalue(), "^h1\n.*vcpus")

    def test_the_client_says_so_when_no_scheduler_has_ever_listened(self):
        with SchedulerClient.connect(Cloud(self.addCleanup).client_url, {}) as client:
            self.assertRaisesRegex(exception.Unavailable, "no queue", client.cast, "heartbeat", host="h")
