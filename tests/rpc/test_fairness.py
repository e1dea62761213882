"""One project's searches and heavy requests do not hold up another's work on the bus."""

import unittest
from concurrent.futures import ThreadPoolExecutor, as_completed

from scheduler.exception import Unavailable
from scheduler.frontends.rpc.inbox import MAX_SLOW_CALLS
from tests.rpc import sabotage
from tests.rpc.stock import ADMIN, MEMBER, Cloud, spec, stored
from tests.servers import wait_until
from tests.servers.queues import envelope, full_context

GREEDY = full_context(project_id="greedy", roles=["admin"])
HEAVY = spec(forbid={f"label-{index}": "value" for index in range(1000)})


def cluster(id_):
    return {"cluster_id": id_, "members": [{"kind": "instance", "id": id_, "request_spec": spec()}]}


class FairnessTest(unittest.TestCase):
    def serve(self, *damage):
        self.cloud = Cloud(self.addCleanup, "quorum")
        self.service = self.cloud.serve(prelude=sabotage.prelude(*damage), batch_size=50)
        self.addCleanup(self.go)
        self.queues = self.cloud.queues()
        self.queues.declare("compute.h1")
        self.cloud.register("h1", resources={"vcpus": 1000})

    def go(self):
        (self.service.home / "go").touch()

    def placed(self):
        return stored(self.service, "SELECT count(*) FROM placements WHERE kind = 'instance' AND state = 'placed'")

    def test_more_searches_than_the_prefetch_window_hold_up_nobody_and_none_is_lost(self):
        self.serve(sabotage.hold_project, "greedy")
        self.queues.send(envelope("schedule_cluster", cluster(f"c{index}"), GREEDY) for index in range(200))

        self.cloud.call("run_instance", MEMBER, instance_id="vm", request_spec=spec())
        self.cloud.call("schedule_cluster", MEMBER, **cluster("pair"))
        self.assertEqual(2, self.placed())

        self.service.kill()
        self.go()
        self.service.start()
        wait_until(lambda: self.placed() == 202, "every cluster")

    def test_only_the_project_with_too_many_calls_waiting_is_refused(self):
        self.serve(sabotage.hold_project, "greedy")
        with ThreadPoolExecutor(MAX_SLOW_CALLS + 1) as threads:
            calls = [threads.submit(self.cloud.call, "audit", GREEDY) for _ in range(MAX_SLOW_CALLS + 1)]
            try:
                self.assertRaisesRegex(Unavailable, "this project has 100", next(as_completed(calls)).result)
                self.assertEqual([], self.cloud.call("audit", ADMIN)["breaches"])
            finally:
                self.go()
        self.assertEqual(1, sum(call.exception() is not None for call in calls))

    def test_a_request_passes_another_project_s_backlog_of_heavy_ones(self):
        self.serve(sabotage.slow_down_project, "greedy")
        heavy = [envelope("run_instance", {"instance_id": id_, "request_spec": HEAVY}, GREEDY) for id_ in range(200)]
        self.queues.send(heavy)

        self.cloud.call("run_instance", MEMBER, instance_id="vm", request_spec=spec())

        self.assertLess(self.placed(), 50)
        self.go()
        wait_until(lambda: self.placed() == 201, "the heavy requests")

    def test_a_project_s_own_order_is_kept_around_its_heavy_requests(self):
        self.serve(sabotage.slow_down_project, "greedy")
        specs = [spec(), HEAVY, spec(), spec(), HEAVY, HEAVY, spec()]
        self.queues.send(
            envelope("run_instance", {"instance_id": id_, "request_spec": one}, GREEDY) for id_, one in enumerate(specs)
        )
        told = self.queues.take("compute.h1", len(specs))
        self.assertEqual(list("0123456"), [fields["args"]["instance_id"] for _, fields in told])
