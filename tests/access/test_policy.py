"""Steering by host name, and roles under a policy file that opens other rules."""

import msgspec

from scheduler.exception import NoValidHost
from scheduler.operations.registry import OPERATIONS
from scheduler.policy import HOST_ROLE, READER_ROLE
from tests.base import ADMIN, ALICE, host
from tests.core.test_method_policy import ALICES, NEW, SPEC, UNKNOWN, PolicyFileTestCase

STEERING = {
    "require": {"host": "h1"},
    "forbid": {"host": "h2"},
    "prefer": {"host": ["h1", "h2"]},
    "near": {"host": "h1"},
}


def calls_with(spec):
    return {
        "run_instance": {"instance_id": "a", "request_spec": spec},
        "schedule_run_instance": {"instance_id": "b", "request_spec": spec},
        "create_volume": {"volume_id": "c", "request_spec": spec},
        "set_network_host": {"network_id": "d", "request_spec": spec},
        "schedule_cluster": {"cluster_id": "e", "members": [{"id": "e", "request_spec": spec}]},
        "explain_request": {"request_spec": spec},
        "capacity": {"request_spec": spec},
        "plan_rebalance": {"max_moves": 1, "fit": spec},
        "import_placements": {"placements": [{"id": "f", "host": "h1", "request_spec": spec}]},
        "import_inventory": {"placements": [{"id": "g", "host": "h1", "request_spec": spec}]},
        "update_placement": {**ALICES, "request_spec": spec},
    }


class SteeringTest(PolicyFileTestCase):
    def test_every_method_that_takes_a_spec_is_tried_here(self):
        def takes_a_spec(operation):
            return "/RequestSpecObject" in str(msgspec.json.schema(operation))

        taking = {name for name, operation in OPERATIONS.items() if takes_a_spec(operation)}
        self.assertEqual(set(calls_with(SPEC)), taking - {"release_cluster"})  # That one ignores its members' specs.

    def test_by_default_a_member_may(self):
        self.add_hosts(host("h1"), host("h2"))
        self.assertEqual("h1", self.place("a", context=ALICE, **STEERING)["host"])

    def test_the_rule_closes_each_field_of_each_method(self):
        self.override({"steer_by_host": "!"})
        for field, value in STEERING.items():
            expected = f"policy scheduler:steer_by_host does not allow this caller to name a host in {field}"
            for method, args in calls_with({**SPEC, field: value}).items():
                self.assertEqual(expected, self.refusal(method, ADMIN, args), method)

    def test_it_leaves_other_steering_and_standing_placements_alone(self):
        self.add_hosts(host("h1"), host("h2"))
        self.place("old", context=ALICE, prefer={"host": "h1"})
        self.override({"steer_by_host": "rule:context_is_admin"})
        self.place("a", context=ALICE, require={"zone": "nova"}, forbid={"rack": "r"}, near={"instance": "x"})
        self.assertEqual("h2", self.call("begin_move", ALICE, kind="instance", id="old")["host"])

    def test_a_fix_names_no_host_for_a_caller_who_may_not(self):
        self.add_hosts(host("h1"), host("h2"))
        self.assertRaises(NoValidHost, self.place, "big", {"vcpus": 9}, context=ALICE, **STEERING)
        self.override({"steer_by_host": "rule:context_is_admin"})
        fix = self.call("explain", ALICE, kind="instance", id="big")["fixes"][0]
        self.call("run_instance", ALICE, instance_id="big", request_spec=fix["request_spec"])


class OpenedRulesTest(PolicyFileTestCase):
    def test_a_reader_and_a_host_stay_in_their_roles(self):
        self.override(dict.fromkeys(("place", "use_placement", "change_hosts", "release"), "@"))
        calls = [("run_instance", NEW), ("release", ALICES), ("release", UNKNOWN), ("remove_host", {"host": "h2"})]
        for role in (READER_ROLE, HOST_ROLE):
            for method, args in calls:
                refusal = self.refusal(method, {"project_id": "alice", "roles": [role]}, args)
                self.assertEqual(f"policy scheduler:write does not allow this caller to call {method}", refusal)

    def test_a_host_keeps_its_methods_when_the_broad_rules_are_replaced(self):
        self.override({"use_placement": "role:ops", "change_hosts": "role:ops"})
        for method, args in [("explain", ALICES), ("heartbeat", {"host": "h1"})]:
            self.assertIsNone(self.refusal(method, {"roles": [HOST_ROLE]}, args))
