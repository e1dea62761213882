"""Random fleets and all rules together, through the manager, against brute force."""

import random
from collections import Counter

import testscenarios

from scheduler.exception import NoValidHost
from tests.base import PLACING_METHOD, ManagerTestCase
from tests.core import oracle, random_clouds

load_tests = testscenarios.load_tests_apply_scenarios

STEPS = 70


class AgainstOracleTest(ManagerTestCase):
    scenarios = [
        (f"{name} seed {seed}", {"options": options, "seed": seed, "ranked": name == "spread"})
        for name, options, seeds in [
            ("spread", {}, range(24)),
            ("pack", {"constraint": {"policy": "pack"}}, range(100, 106)),
            ("consolidate", {"constraint": {"policy": "consolidate"}}, range(150, 154)),
            ("simple", {"scheduler_driver": "simple"}, range(200, 203)),
            ("zone", {"scheduler_driver": "zone"}, range(300, 303)),
        ]
        for seed in seeds
    ]

    def test_every_decision(self):
        rng = random.Random(self.seed)
        self.cloud = oracle.Cloud(random_clouds.random_hosts(rng, rng.choice([3, 8, 20])))
        self.add_hosts(*self.cloud.hosts)
        groups = random_clouds.random_groups(rng)
        workers = [self.manager, self.new_manager()]
        for step in range(STEPS):
            self.manager = rng.choices(workers, weights=(5, 1))[0]
            if self.cloud.placed and rng.random() < 0.15:
                kind, id_ = rng.choice(list(self.cloud.placed))
                self.call("release", kind=kind, id=id_)
                del self.cloud.placed[kind, id_]
                continue
            kind, project = rng.choice(["instance"] * 4 + ["volume"]), rng.choice("ppq")
            targets = [{"host": "h0"}, *({kind: id_} for kind, id_ in self.cloud.placed)]
            self.check(kind, str(step), project, random_clouds.random_spec(rng, kind, groups, targets))
        self.assert_audit_is_clean()

    def check(self, kind, id_, project, spec):
        cloud, context = self.cloud, {"is_admin": True, "project_id": project}
        hosts = [host for host in cloud.hosts if host.get("topic", "compute") == oracle.TOPIC[kind]]
        causes = [cloud.cause(host, project, spec) for host in hosts]
        valid = [host for host, cause in zip(hosts, causes, strict=True) if cause is None]
        try:
            placement = self.call(PLACING_METHOD[kind], context, **{f"{kind}_id": id_, "request_spec": spec})
        except NoValidHost:
            placement = None
        explanation = self.call("explain", kind=kind, id=id_)
        self.assertEqual((len(hosts), Counter(filter(None, causes))), (explanation["hosts"], explanation["refused_by"]))
        self.assertEqual(bool(valid), placement is not None, spec)
        if placement is None:
            return self.check_fixes(hosts, project, spec, explanation["fixes"])
        [host] = [host for host in valid if host["host"] == placement["host"]]
        self.assertTrue(cloud.layout_is_valid(host, spec, placement), (host, spec, placement))
        if self.ranked:
            podium = [placement["host"], *(rival["host"] for rival in explanation["runners_up"])]
            self.assertEqual(cloud.ranking(valid, project, spec)[:3], podium, spec)
        cloud.placed[kind, id_] = (host, project, spec, placement)

    def check_fixes(self, hosts, project, spec, fixes):
        def some_host_takes(spec, mended):
            before = [dict(host) for host in hosts]
            for host in hosts:
                host.update({field: True for field in ("enabled", "up") if mended(host["host"], field)})
            taken = any(self.cloud.cause(host, project, spec) is None for host in hosts)
            for host, original in zip(hosts, before, strict=True):
                host.clear()
                host.update(original)
            return taken

        # A fix may drop any resource but these, and keeps at least one.
        needed = {name: 1 for name in spec["resources"] if name in ("vcpus", "memory_mb", "gigabytes")}
        smallest = [{"resources": needed}] if needed else [{"resources": {name: 1}} for name in spec["resources"]]
        self.assertEqual(any(some_host_takes(one, lambda *_: True) for one in smallest), bool(fixes), spec)
        for fix in fixes:
            sent = {(one["args"]["host"], "enabled") for one in fix["messages"]}
            sent |= {(name, "up") for name in fix["start_hosts"]}
            self.assertTrue(
                some_host_takes(with_defaults(fix["request_spec"]), lambda *one, sent=sent: one in sent), fix
            )


def with_defaults(spec):
    return {
        **spec,
        "groups": [{"scope": "host", **terms} for terms in spec.get("groups", [])],
        "pci": [{"count": 1, "numa_policy": "preferred", **devices} for devices in spec.get("pci", [])],
    }


class DevicesAgainstOracleTest(AgainstOracleTest):
    """Few hosts, with many pools, and every request wants devices of one kind."""

    scenarios = [
        (f"{policy} seed {seed}", {"options": {"constraint": {"policy": policy}}, "seed": seed, "ranked": False})
        for policy, seeds in [("spread", range(8)), ("pack", range(100, 104))]
        for seed in seeds
    ]

    def test_every_decision(self):
        rng = random.Random(self.seed)
        self.cloud = oracle.Cloud([random_clouds.host_with_devices(rng, f"h{index}") for index in range(2)])
        self.add_hosts(*self.cloud.hosts)
        for step in range(STEPS):
            if self.cloud.placed and rng.random() < 0.35:
                kind, id_ = rng.choice(list(self.cloud.placed))
                self.call("release", kind=kind, id=id_)
                del self.cloud.placed[kind, id_]
            else:
                self.check("instance", str(step), "p", random_clouds.spec_with_devices(rng))
        self.assert_audit_is_clean()
