"""Each method has a policy rule of its own, which follows a broad rule until it is overridden."""

import json

import testscenarios

from scheduler import conf
from scheduler.exception import Forbidden, SchedulerError
from scheduler.manager import SchedulerManager
from tests.base import ADMIN, ALICE, BOB, ManagerTestCase, host

load_tests = testscenarios.load_tests_apply_scenarios

SUPPORT = {"project_id": "helpdesk", "roles": ["support"]}
SPEC = {"resources": {"vcpus": 1}}
ALICES = {"kind": "instance", "id": "x"}
UNKNOWN = {"kind": "instance", "id": "new"}
NEW = {"instance_id": "new", "request_spec": SPEC}
OR_SUPPORT = "rule:scheduler:use_placement or role:support"


class PolicyFileTestCase(ManagerTestCase):
    def override(self, rules):
        self.add_hosts(host("h1"), host("h2"))
        self.call("schedule_cluster", ALICE, cluster_id="c", members=[{"id": "x", "request_spec": SPEC}])
        (self.folder / "policy.yaml").write_text(json.dumps({f"scheduler:{name}": rules[name] for name in rules}))
        (self.folder / "s.conf").write_text(f"[database]\nconnection = {self.connection}\n")
        self.manager = SchedulerManager.from_config(conf.load([str(self.folder / "s.conf")]), self.clock)
        self.addCleanup(self.manager.close)

    def refusal(self, method, context, args):
        """The text of its `Forbidden`, or None if policy let it through."""
        try:
            self.manager.call(method, args, context)
        except SchedulerError as error:
            return str(error) if isinstance(error, Forbidden) else None


def row(name, rules, context, method, args, refused=None):
    return name, {"rules": rules, "context": context, "method": method, "args": args, "refused": refused}


class OverrideTest(PolicyFileTestCase):
    another = "use instance 'x', which is another project's"
    scenarios = [
        row("by default the broad rule is named", {}, BOB, "audit", {}, ("see_fleet", "call audit")),
        row("by default another's id is refused", {}, BOB, "explain", ALICES, ("use_placement", another)),
        row("a role is given explain", {"explain": OR_SUPPORT}, SUPPORT, "explain", ALICES),
        row("but not release", {"explain": OR_SUPPORT}, SUPPORT, "release", ALICES, ("use_placement", another)),
        row("and the owner keeps explain", {"explain": OR_SUPPORT}, ALICE, "explain", ALICES),
        row("an owner loses release", {"release": "role:admin"}, ALICE, "release", ALICES, ("release", "call release")),
        row("also of an unknown id", {"release": "!"}, ALICE, "release", UNKNOWN, ("release", "call release")),
        row("a role is given show_cluster", {"show_cluster": OR_SUPPORT}, SUPPORT, "show_cluster", {"cluster_id": "c"}),
        row("a role is given one listing", {"list_hosts": "role:support"}, SUPPORT, "list_hosts", {}),
        row("a broad rule opens its methods", {"see_fleet": "role:support"}, SUPPORT, "status", {}),
        row("use_placement opens its methods", {"use_placement": "role:support"}, SUPPORT, "release", ALICES),
        row("use_placement leaves unknown ids alone", {"use_placement": "!"}, ALICE, "release", UNKNOWN),
        row("a broad rule closes them", {"place": "!"}, ADMIN, "run_instance", NEW, ("place", "call run_instance")),
        row(
            "an alias is no way around",
            {"schedule_run_instance": "!"}, ALICE, "run_instance", NEW, ("schedule_run_instance", "call run_instance"),
        ),
        row(
            "a default written out is no override",
            {"audit": "rule:scheduler:see_fleet"}, BOB, "audit", {}, ("see_fleet", "call audit"),
        ),
        row(
            "import_placements is one rule",
            {"import_placements": "role:support"}, SUPPORT, "import_placements", {"placements": []},
        ),
        row(
            "a method's rule does not open the target of near",
            {"explain_request": "@"}, BOB, "explain_request", {"request_spec": {**SPEC, "near": {"instance": "x"}}},
            ("use_placement", another),
        ),
    ]  # fmt: skip

    def test_decides(self):
        self.override(self.rules)
        expected = self.refused and "policy scheduler:{} does not allow this caller to {}".format(*self.refused)
        self.assertEqual(expected, self.refusal(self.method, self.context, self.args))


class EveryMethodTest(PolicyFileTestCase):
    def test_is_closed_by_its_own_rule(self):
        self.override(dict.fromkeys(SchedulerManager.methods, "!"))
        for method in SchedulerManager.methods:
            attempts = [ALICES, {**ALICES, "host": "h1"}, {"cluster_id": "c"}]
            refusals = [self.refusal(method, ADMIN, args) for args in attempts]
            self.assertIn(f"policy scheduler:{method} does not allow this caller to call {method}", refusals)
