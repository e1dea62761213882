"""Claims that are merged, refused, failed or late."""

from tests.nova.base import CloudTestCase

# isort: split
import contextlib
import threading
import time
import uuid
from unittest import mock

from keystoneauth1.exceptions import ConnectTimeout
from nova import exception, objects
from nova.scheduler.client.report import SchedulerReportClient

from scheduler.frontends.nova.placement import PlacementClient
from tests.nova import hosts


def uuids(count):
    return [str(uuid.uuid4()) for _ in range(count)]


class ClaimsTestCase(CloudTestCase):
    def held(self, instance):
        return sorted(name for name, node in self.nodes.items() if node.uuid in hosts.held_by(instance))

    def fill_unseen(self, name):
        node = self.nodes[name]
        free = node.memory_mb - hosts.placement("get", f"/resource_providers/{node.uuid}/usages")["usages"]["MEMORY_MB"]
        body = {"allocations": {node.uuid: {"resources": {"MEMORY_MB": free}}}, "project_id": "p", "user_id": "u"}
        hosts.placement("put", f"/allocations/{uuid.uuid4()}", body | {"consumer_generation": None})

    @contextlib.contextmanager
    def writes(self, before=lambda calls: None):
        """The number of instances in each call that claims."""
        calls, write = [], PlacementClient.write_allocations

        def counted(placement, bodies):
            calls.append(len(bodies))
            before(calls)
            return write(placement, bodies)

        with mock.patch.object(PlacementClient, "write_allocations", counted):
            yield calls


class MergingTest(ClaimsTestCase):
    def test_a_multi_create_is_one_call(self):
        self.add_hosts(a=32, b=32)
        instances = uuids(30)
        with self.writes() as calls:
            selections = self.select(self.spec(num_instances=30), instances)
        self.assertEqual([30], calls)
        self.assertEqual([[chosen.service_host] for chosen, *_ in selections], list(map(self.held, instances)))

    def test_an_evacuation_sends_no_write_that_is_bound_to_be_refused(self):
        self.add_hosts(a=32, b=16)
        self.select(spec := self.spec())
        spec.ignore_hosts = ["a"]
        with self.writes() as calls:
            self.select(spec)
        self.assertEqual(([], ["a", "b"]), (calls, self.held(spec.instance_uuid)))

    def test_an_evacuation_reads_its_source_once_before_nova_claims(self):
        self.add_hosts(a=32, b=16)
        self.select(spec := self.spec())
        spec.ignore_hosts = ["a"]
        read = mock.Mock(wraps=PlacementClient.held_by)
        with mock.patch.object(PlacementClient, "held_by", lambda *arguments: read(*arguments)):
            self.select(spec)
        self.assertEqual((1, ["a", "b"]), (read.call_count, self.held(spec.instance_uuid)))

    def test_those_that_lose_their_host_go_elsewhere_and_the_rest_stay(self):
        self.add_hosts(a=18, b=16, c=16)
        self.select()
        self.fill_unseen("b")
        instances = uuids(9)
        selections = self.select(self.spec(num_instances=9), instances)
        self.assertEqual([[chosen.service_host] for chosen, *_ in selections], list(map(self.held, instances)))
        self.assertEqual({"a", "c"}, {chosen.service_host for chosen, *_ in selections})

    def test_concurrent_callers_share_a_call_and_one_conflict_fails_no_other(self):
        self.add_hosts(**dict.fromkeys("abcde", 8))
        self.select()
        self.fill_unseen("e")
        specs, outcomes = [self.spec(force_hosts=[name]) for name in "abcde"], {}

        def ask(spec):
            with contextlib.suppress(exception.NoValidHost):
                outcomes[spec.force_hosts[0]] = self.choices(spec)

        def hold_the_first(calls):
            deadline = time.monotonic() + 8
            while len(calls) == 1 and len(self.manager._merger._waiting) < 4 and time.monotonic() < deadline:
                time.sleep(0.01)

        with self.writes(hold_the_first) as calls:
            threads = [threading.Thread(target=ask, args=[spec]) for spec in specs]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        self.assertEqual([1, 4], calls[:2])
        self.assertEqual({name: [name] for name in "abcd"}, outcomes)
        self.assertEqual([["a"], ["b"], ["c"], ["d"], []], [self.held(spec.instance_uuid) for spec in specs])


class FailureTest(ClaimsTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(a=64, b=32)
        self.select()
        self.asked = self.spec()
        self.instance, self.late = self.asked.instance_uuid, []

    @contextlib.contextmanager
    def failing(self, count, fail):
        """The first `count` claims go to `fail`, with a function that would write them."""
        put, left = SchedulerReportClient.put, [None] * count

        def spoilt(client, *args, **options):
            if left:
                left.pop()
                return fail(lambda: put(client, *args, **options))
            return put(client, *args, **options)

        with mock.patch.object(SchedulerReportClient, "put", spoilt):
            yield

    def time_out(self, write):
        self.late.append(write)
        raise ConnectTimeout("no answer")

    def test_after_one_5xx_the_next_host_is_tried(self):
        with self.failing(1, lambda write: mock.Mock(status_code=503, text="busy")):
            self.assertEqual("b", self.choices(self.asked)[0])
        self.assertEqual(["b"], self.held(self.instance))

    def test_a_claim_whose_answer_is_lost_is_kept(self):
        with self.failing(1, lambda write: (write(), self.time_out(write))):
            self.assertEqual("a", self.choices(self.asked)[0])
        self.manager.periodic_tasks(self.admin, raise_on_error=True)
        self.assertEqual(["a"], self.held(self.instance))

    def test_a_claim_that_lands_during_the_next_is_replaced(self):
        with self.failing(2, lambda write: (self.late[0](), write())[1] if self.late else self.time_out(write)):
            self.assertEqual("b", self.choices(self.asked)[0])
        self.assertEqual(["b"], self.held(self.instance))

    def refuse_and_land(self):
        with self.failing(3, self.time_out):
            self.assertRaises(exception.NoValidHost, self.select, self.asked)
        self.late[0]()
        self.assertEqual(["a"], self.held(self.instance))

    def test_a_claim_that_lands_after_the_refusal_is_deleted(self):
        self.refuse_and_land()
        self.manager.periodic_tasks(self.admin, raise_on_error=True)
        self.assertEqual([], self.held(self.instance))

    def test_but_not_while_another_worker_may_be_placing_the_instance(self):
        objects.InstanceMapping(
            self.admin, instance_uuid=self.instance, cell_mapping=None, project_id="p", user_id="u"
        ).create()
        self.refuse_and_land()
        self.manager.periodic_tasks(self.admin, raise_on_error=True)
        self.assertEqual(["a"], self.held(self.instance))
