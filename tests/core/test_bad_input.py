"""Bad input gets an error that names the field, and claims nothing."""

import functools

import testscenarios

from scheduler import conf, limits
from scheduler.exception import Forbidden, InvalidRequest
from scheduler.manager import Message
from tests.base import ADMIN, ALICE, ManagerTestCase, host, make_conf

load_tests = testscenarios.load_tests_apply_scenarios

ONE = {"vcpus": 1}


def instance(words, **args):
    args = {"instance_id": "x", "request_spec": {"resources": ONE}, **args}
    return {"method": "run_instance", "args": args, "words": words}


def spec(words, **fields):
    return instance(words, request_spec={"resources": ONE, **fields})


def registration(words, **fields):
    return {"method": "register_host", "args": {"host": {"host": "new", **fields}}, "words": words}


class BadMessageTest(ManagerTestCase):
    scenarios = [
        *(
            (f"{name} amount", spec("request_spec.resources.vcpus", resources={"vcpus": amount}))
            for name, amount in [
                ("negative", -1),
                ("fractional", 1.5),
                ("boolean", True),
                ("huge", 10**30),
                ("text", "2"),
                ("infinite", float("inf")),
                ("null", None),
            ]
        ),
        ("no resources", spec("asks for nothing", resources={"vcpus": 0})),
        ("no spec", instance("asks for nothing", request_spec=None)),
        ("spec is a list", instance("request_spec is []", request_spec=[])),
        ("misspelt field", spec("'requier'; did you mean require?", requier={})),
        ("misspelt group field", spec("groups[0] has an unknown field", groups=[{"name": "g", "polcy": "affinity"}])),
        ("unknown scope", spec("groups[0].scope", groups=[{"name": "g", "policy": "affinity", "scope": "row"}])),
        ("partition without one", spec("groups[0].partition", groups=[{"name": "g", "policy": "partition"}])),
        ("uneven NUMA split", spec("numa_nodes", numa_nodes=2)),
        ("no devices", spec("pci[0].count", pci=[{"kind": "gpu", "count": 0}])),
        ("near two things", spec("exactly one", near={"host": "h", "volume": "v"})),
        ("label is an object", spec("require.ssd", require={"ssd": {}})),
        ("missing id", instance("instance_id is missing", instance_id=None)),
        ("boolean id", instance("instance_id is true", instance_id=True)),
        ("long id", instance("the limit is 255", instance_id="x" * 256)),
        ("NUL in id", instance("control characters", instance_id="a\0b")),
        ("lone surrogate", instance("args cannot be written", note="\ud800")),
        ("wrong topic", instance("topic is 'volume'", topic="volume")),
        ("unknown option", instance("options has an unknown field", options={"dryrun": True})),
        ("too large", instance("the limit is", blob="x" * limits.MESSAGE_BYTES)),
        ("too deep", instance("nested", blob=functools.reduce(lambda inner, _: [inner], range(40), []))),
        ("far too deep", instance("nested", blob=functools.reduce(lambda inner, _: [inner], range(5000), []))),
        ("unknown method", {"method": "relase", "args": {}, "words": "did you mean release?"}),
        ("method is a list", {"method": [], "args": {}, "words": "method is []"}),
        ("args is a list", {"method": "release", "args": [], "words": "args is []"}),
        ("unknown kind", {"method": "release", "args": {"kind": "vm", "id": 1}, "words": "kind is 'vm'"}),
        ("unknown argument", {"method": "heartbeat", "args": {"hots": "h"}, "words": "did you mean host?"}),
        ("reserved above total", registration("vcpus.reserved", resources={"vcpus": {"total": 1, "reserved": 2}})),
        ("zero ratio", registration("vcpus.ratio", resources={"vcpus": {"total": 1, "ratio": 0}})),
        ("pool on no such node", registration("pci[0].numa_node", numa=[{}], pci=[{"kind": "g", "numa_node": 1}])),
        ("label named rack", registration("labels.rack", labels={"rack": "r"})),
        ("second location", registration("one location", host="h", topic="volume", zone="elsewhere")),
    ]

    def test_is_refused_and_set_aside_while_its_batch_goes_on(self):
        self.add_hosts(host("h"))
        good = Message("run_instance", {"instance_id": "good", "request_spec": {"resources": ONE}}, ADMIN)
        bad, placed = self.manager.handle([Message(self.method, self.args, ADMIN, is_call=False), good]).outcomes
        self.assertIsInstance(bad.error, InvalidRequest)
        self.assertIn(self.words, str(bad.error))
        self.assertEqual(("h", 1), (placed.result["host"], self.used("h")))
        self.assertEqual([str(bad.error)], [entry["cause"] for entry in self.call("list_set_aside")["messages"]])


class PolicyTest(ManagerTestCase):
    def test_a_non_admin_cannot_change_or_list_hosts(self):
        self.add_hosts(host("h"))
        for method, args in [
            ("register_host", {"host": host("new")}),
            ("import_hosts", {"hosts": []}),
            ("heartbeat", {"host": "h"}),
            ("set_host_enabled", {"host": "h", "enabled": False}),
            ("remove_host", {"host": "h"}),
            ("show_host_resources", {"host": "h"}),
            *((method, {}) for method in ("list_hosts", "list_placements", "list_decisions", "status", "audit")),
        ]:
            for context in (ALICE, {}, {"is_admin": "False"}):
                self.assertRaises(Forbidden, self.call, method, context, **args)

    def test_a_policy_file_overrides_the_defaults(self):
        (self.folder / "policy.yaml").write_text('"scheduler:change_hosts": "role:member"')
        (self.folder / "s.conf").write_text(f"[database]\nconnection = {self.connection}\n")
        self.manager = type(self.manager).from_config(conf.load([str(self.folder / "s.conf")]))
        self.addCleanup(self.manager.close)
        self.call("register_host", ALICE, host=host("h"))
        self.assertEqual("h", self.place("x")["host"])


class BadConfigurationTest(ManagerTestCase):
    def test_a_bad_value_or_missing_file_is_named(self):
        path = self.folder / "s.conf"
        self.assert_raises_saying(InvalidRequest, "s.conf", conf.load, [str(path)])
        for text, words in [("[DEFAULT]\nmax_cores = many", "max_cores"), ("[constraint]\npolicy = tight", "policy")]:
            path.write_text(text)
            self.assert_raises_saying(InvalidRequest, words, conf.load, [str(path)])

    def test_an_unusable_database_url_is_named(self):
        for url in ("nonsense", "oracle://db/x"):
            self.assert_raises_saying(InvalidRequest, "connection", type(self.manager).from_config, make_conf(url))
