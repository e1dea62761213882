"""How arguments are read, and the wording of each kind of error, which callers may have come to rely on."""

from typing import Annotated

import testtools
from msgspec import UNSET, Meta, UnsetType

from scheduler.exception import InvalidRequest
from scheduler.operations.registry import OPERATIONS
from scheduler.schema.reader import Input, read_arguments
from scheduler.schema.types import Amount, Name
from tests.base import ManagerTestCase

KEY = {"kind": "instance", "id": "x"}
NETWORK = {"kind": "network", "id": "n"}


def a_host(**fields):
    return {"host": {"host": "h", **fields}}


def a_spec(**fields):
    return {"request_spec": {"resources": {"vcpus": 1}, **fields}}


WORDING = [
    ("a missing argument", "release", {"kind": "instance"}, "id is missing; give a string or an integer"),
    ("an unknown argument", "heartbeat", {"qqq": 1}, "heartbeat has an unknown field 'qqq'; known: host, topic"),
    ("a misspelt argument", "list_hosts", {"limt": 1}, "list_hosts has an unknown field 'limt'; did you mean limit?"),
    ("no arguments taken", "status", {"a": 1}, "status has an unknown field 'a'; known: none"),
    ("an empty name", "heartbeat", {"host": ""}, "host is ''; give a non-empty string"),
    ("a long name", "heartbeat", {"host": "x" * 256}, "host has 256 characters; the limit is 255"),
    ("a control character", "heartbeat", {"host": "a\n"}, "host is 'a\\n'; control characters are not allowed"),
    ("a bad choice", "plan_evacuation", {"hosts": [], "topic": "x"},
     "topic is 'x'; give one of compute, volume, network, all"),
    ("a bad flag", "set_host_enabled", {"host": "h", "enabled": 1}, "enabled is 1; give true or false"),
    ("a number out of range", "list_hosts", {"limit": 0}, "limit is 0; give a whole number from 1 to 100000"),
    ("a huge number", "list_hosts", {"limit": 10**60}, "limit is a huge number; give a whole number from 1 to 100000"),
    ("not a string", "report_failure", {**KEY, "host": "h", "reason": 1}, "reason is 1; give a string"),
    ("not a list", "plan_evacuation", {"hosts": "h"}, "hosts is 'h'; give a list"),
    ("a bad item", "capacity", {"without": ["h", None]}, "without[1] is missing; give a non-empty string"),
    ("too many items", "schedule_cluster", {"cluster_id": 1, "members": [{}] * 10_001},
     "members has 10001 entries; the limit is 10000"),
    ("not an object", "begin_move", {**KEY, "options": []}, "options is []; give an object"),
    ("a bad key", "begin_move", {**KEY, "resources": {"": 1}}, "a name in resources is ''; give a non-empty string"),
    ("an empty resize", "begin_move", {**KEY, "resources": {}},
     "resources is empty; give the amounts that change, such as {\"vcpus\": 8}"),
    ("a move without dest", "begin_moves", {"moves": [KEY]}, "moves[0].dest is missing; give a non-empty string"),
    ("a member twice", "schedule_cluster", {"cluster_id": 1, "members": [NETWORK, NETWORK]},
     "members[1] names network 'n' again, after members[0]"),
    ("a member's spec", "schedule_cluster", {"cluster_id": 1, "members": [{**NETWORK, "request_spec": 1}]},
     "members[0].request_spec is 1; give an object"),
    ("a node twice", "import_placements", {"placements": [{**NETWORK, "host": "h", "numa_nodes": [1, 1]}]},
     "placements[0].numa_nodes is [1, 1]; name each node once"),
    ("a placement given", "set_network_host", {"network_id": 1, "placement": {}},
     "placement cannot be given: the scheduler writes that argument of the onward cast"),
    ("another topic", "set_network_host", {"network_id": 1, "topic": "x"},
     "topic is 'x'; this method places on topic network"),
    ("a host's amount", "register_host", a_host(resources={"v": []}),
     "host.resources.v is []; give a whole number from 0 to 1000000000000000"),
    ("reserved past total", "register_host", a_host(resources={"v": {"total": 4, "reserved": -1}}),
     "host.resources.v.reserved is -1; give a whole number from 0 to 4"),
    ("a ratio", "register_host", a_host(resources={"v": {"total": 4, "ratio": True}}),
     "host.resources.v.ratio is true; give a number above 0 and up to 1000"),
    ("a pool's node", "register_host", a_host(numa=[{}, {}], pci=[{"kind": "k", "numa_node": 99}]),
     "host.pci[0].numa_node is 99; give a whole number from 0 to 1"),
    ("a label that hides", "register_host", a_host(labels={"zone": 1}),
     "host.labels.zone would hide the host's own zone; give the label another name"),
    ("a label's value", "explain_request", a_spec(require={"k": ["v", 1.5]}),
     "request_spec.require.k[1] is 1.5; give a string or an integer"),
    ("a forced host", "explain_request", a_spec(availability_zone="z:"),
     "the host in request_spec.availability_zone is ''; give a non-empty string"),
    ("a stray partition", "explain_request", a_spec(groups=[{"name": 1, "policy": "affinity", "partition": []}]),
     "request_spec.groups[0].partition goes only with the policy partition"),
    ("near nothing", "explain_request", a_spec(near={}),
     "request_spec.near must name exactly one of volume, instance, host"),
    ("an uneven split", "explain_request", a_spec(numa_nodes=2),
     "request_spec.numa_nodes is 2; 1 vcpus do not split evenly over that many"),
]  # fmt: skip


class WordingTest(ManagerTestCase):
    def test_is_as_released(self):
        for name, method, args, text in WORDING:
            self.assertEqual(text, str(self.assertRaises(InvalidRequest, self.manager.call, method, args)), name)

    def test_every_method_has_readable_types_and_a_summary(self):
        for name, operation in OPERATIONS.items():
            self.assert_raises_saying(InvalidRequest, "give an object", read_arguments, operation, [], name)
            self.assertTrue(operation.summary(), name)


class Setting(Input):
    plain: Amount = 5
    clearable: Name | UnsetType | None = UNSET
    kept: Name | UnsetType = UNSET
    load: Annotated[float, Meta(ge=0, le=10)] = 1.0


class ReaderTest(testtools.TestCase):
    def test_reads(self):
        for name, given, expected in [
            ("left out", {}, Setting()),
            ("null counts as left out", {"plain": None, "kept": None}, Setting()),
            ("null clears what can be cleared", {"clearable": None}, Setting(clearable=None)),
            ("a value sets it", {"clearable": "a"}, Setting(clearable="a")),
            ("zero is a value", {"plain": 0.0, "load": 0}, Setting(plain=0, load=0.0)),
        ]:
            self.assertEqual(repr(expected), repr(read_arguments(Setting, given, "it")), name)

    def test_a_list_without_a_limit_is_a_programming_error(self):
        class Unlimited(Input):
            names: list[Name]

        self.assertRaises(TypeError, read_arguments, Unlimited, {"names": []}, "it")
