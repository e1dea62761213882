"""On random fleets, `why_not` agrees with the oracle after every kind of decision, and every fix places."""

import contextlib
import random
from collections import Counter

import testscenarios

from scheduler.exception import InvalidRequest, NoValidHost, WillNotSchedule
from tests.base import ManagerTestCase
from tests.core import oracle, random_clouds
from tests.planning.base import SCALE

load_tests = testscenarios.load_tests_apply_scenarios

CONTEXT = {"is_admin": True, "project_id": "p"}


class EvenHostsDriver:
    """Refuses hosts that pass every rule, as an outside driver may."""

    def schedule(self, request, store):
        for name in store.get_eligible_hosts(request):
            if int(name[1:]) % 2 == 0:
                return store.record_scheduled(request, name)
        raise NoValidHost


class TrueExplanationsTest(ManagerTestCase):
    scenarios = [
        (f"{name} seed {seed}", {"options": options, "seed": seed})
        for name, options in [
            ("spread", {}),
            ("pack", {"constraint": {"policy": "pack"}}),
            ("simple", {"scheduler_driver": "simple"}),
            ("zone", {"scheduler_driver": "zone"}),
            ("outside", {"scheduler_driver": f"{__name__}.EvenHostsDriver"}),
        ]
        for seed in range(2 * SCALE)
    ]

    def test_why_not_and_fixes(self):
        self.rng, self.seen = random.Random(self.seed), Counter()
        self.hosts = [host for host in random_clouds.random_hosts(self.rng, 10) if "topic" not in host]
        self.cloud = oracle.Cloud(self.hosts)
        self.add_hosts(*self.hosts)
        groups = random_clouds.random_groups(self.rng)
        for step in range(30):
            id_, spec = str(step), random_clouds.random_spec(self.rng, "instance", groups, [{"host": "h0"}])
            if self.first_request(id_, spec):
                self.rng.choice([self.fail_build, self.move, self.move])(id_, spec)
        self.assertTrue(all(self.seen[what] for what in ("eligible", "refused", "fix")), self.seen)

    def first_request(self, id_, spec):
        forced = self.rng.choice(self.hosts) if self.rng.random() < 0.15 else None
        asked = (
            spec | {"availability_zone": f"{spec.get('availability_zone', '')}:{forced['host']}"} if forced else spec
        )
        placed = self.attempt(id_, spec, "run_instance", instance_id=id_, request_spec=asked)
        if forced:
            self.check_why_not(id_, spec, lambda host: host is forced, ignoring={"enabled": True})
        else:
            self.check_why_not(id_, spec, lambda host: True)
        return placed

    def fail_build(self, id_, spec):
        failed = self.cloud.placed.pop(("instance", id_))[0]
        self.attempt(id_, spec, "report_failure", kind="instance", id=id_, host=failed["host"], reason="disk")
        self.check_why_not(id_, spec, lambda host: host is not failed)

    def move(self, id_, spec):
        source, cross_cell = self.cloud.placed["instance", id_][0], self.rng.random() < 0.5
        dest = self.rng.choice(self.hosts)["host"] if self.rng.random() < 0.3 else None
        try:
            self.call("begin_move", kind="instance", id=id_, dest=dest, allow_cross_cell_move=cross_cell)
        except (NoValidHost, InvalidRequest):
            return

        def was_open(host):
            in_reach = cross_cell or oracle.domain(host, "cell") == oracle.domain(source, "cell")
            return in_reach and host is not source and dest in (None, host["host"])

        self.check_why_not(id_, spec, was_open)
        self.attempt(id_, spec, "confirm_move", kind="instance", id=id_)
        self.check_why_not(id_, spec, was_open)

    def attempt(self, id_, spec, method, **args):
        try:
            placement = self.call(method, CONTEXT, **args)
        except (NoValidHost, WillNotSchedule):
            self.check_fixes(id_)
            return False
        [host] = [host for host in self.hosts if host["host"] == placement["host"]]
        self.cloud.placed["instance", id_] = (host, "p", spec, placement)
        return True

    def check_why_not(self, id_, spec, was_open, ignoring=()):
        own = self.cloud.placed.pop(("instance", id_), None)
        for host in self.hosts:
            with changed(host, dict(ignoring)):
                could = was_open(host) and self.cloud.cause(host, "p", spec) is None
            answer = self.call("explain", kind="instance", id=id_, host=host["host"])["why_not"]
            self.assertEqual(could, answer["eligible"], (id_, answer))
            self.assertTrue(could or "could take it" not in answer["summary"], answer)
            if "scheduler_driver" in self.options:
                self.assertNotIn("rank", answer["summary"])
            self.seen["eligible" if could else "refused"] += 1
        if own:
            self.cloud.placed["instance", id_] = own

    def check_fixes(self, id_):
        for number, fix in enumerate(self.call("explain", kind="instance", id=id_)["fixes"]):
            for message in fix["messages"]:
                self.call(message["method"], **message["args"])
            for name in fix["start_hosts"]:
                self.call("heartbeat", host=name)
            self.call("run_instance", CONTEXT, instance_id=f"{id_} fix {number}", request_spec=fix["request_spec"])
            self.call("release", kind="instance", id=f"{id_} fix {number}")
            self.add_hosts(*({"enabled": True, **host} for host in self.hosts))
            self.seen["fix"] += 1


@contextlib.contextmanager
def changed(host, fields):
    before = dict(host)
    host.update(fields)
    yield
    host.clear()
    host.update(before)
