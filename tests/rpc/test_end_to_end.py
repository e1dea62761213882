"""A stock client casts all three kinds through RabbitMQ, and stock servers get the onward casts."""

import unittest

import testscenarios

from tests.rpc.stock import MEMBER, Cloud

load_tests = testscenarios.load_tests_apply_scenarios


class EndToEndTest(unittest.TestCase):
    scenarios = testscenarios.multiply_scenarios(
        [(driver, {"driver": driver}) for driver in ("constraint", "simple", "zone")],
        [(mode, {"concurrency": mode}) for mode in ("threading", "eventlet")],
    )

    def test_each_kind_reaches_the_only_host_with_room(self):
        cloud = Cloud(self.addCleanup)
        service = cloud.serve(scheduler_driver=self.driver, concurrency=self.concurrency)
        jobs = [
            ("schedule_run_instance", "run_instance", "instance", "compute", "vcpus"),
            ("create_volume", "create_volume", "volume", "volume", "gigabytes"),
            ("set_network_host", "set_network_host", "network", "network", "networks"),
        ]
        for method, onward, kind, topic, resource in jobs:
            host = cloud.stand_in(topic, "roomy")
            for name, amount in (("full", 0), ("roomy", 8)):
                cloud.cast("register_host", host={"host": name, "topic": topic, "resources": {resource: amount}})
            args = {"request_spec": {"resources": {resource: 1}}, "note": {"passed": ["on", 1.5, None, "é"]}}

            cloud.cast(method, MEMBER, topic=topic, **{f"{kind}_id": 7}, **args)

            context, received, received_args = host.next()
            placement = {"kind": kind, "id": "7", "host": "roomy", "generation": 1, "numa_nodes": [], "pci": []}
            self.assertEqual((onward, {f"{kind}_id": "7", "placement": placement, **args}), (received, received_args))
            self.assertEqual(MEMBER, {key: context[key] for key in MEMBER})
        self.assertEqual("placed", cloud.call("explain", kind="instance", id=7)["outcome"])
        self.assertEqual(0, service.stop())
        self.assertNotIn("Traceback", service.log)
