"""Each rule at its boundary. The checker must object to the same placement, which shows that it can."""

import testscenarios
import testtools

from tests.ganeti import checker
from tests.ganeti.clusters import CLUSTER_TAGS, cluster, group, install, instance, node, policy, spec
from tests.ganeti.programs import hail, ours

load_tests = testscenarios.load_tests_apply_scenarios

NO_N1 = ["--no-capacity-checks"]
SMALL = [{"min": spec(128, 1, 128, 1, 0), "max": spec(2048, 2, 4096, 1, 2)}]
DRBD = {"template": "drbd"}


def case(cause, broken, **changes):
    """`cause` is a phrase of the refusal, and `broken` the checker's name for the rule."""
    return {"cause": cause, "broken": broken, **changes}


def allowed(**changes):
    return {"cause": None, **changes}


class OneAllocation(testtools.TestCase):
    """A plain instance for node a, or a DRBD one for a and b. Node c is a bystander."""

    a, b, c, new, group = {}, {}, {}, {}, {}
    existing = []
    flags = []
    hypervisor = "xen-pvm"

    scenarios = [
        ("memory to spare", allowed(a={"memory": 1025})),
        ("exact memory", case("needs 1024 MB of memory, is 1 short", "memory", a={"memory": 1024})),
        ("disk to spare", allowed(a={"disk": 1025})),
        ("exact disk", case("needs 1024 MB of disk, is 1 short", "disk", a={"disk": 1024})),
        ("shared storage takes no disk", allowed(a={"disk": 0}, new={"template": "rbd"})),
        ("KVM keeps 4096 MB", case("memory", "memory", a={"memory": 4096}, hypervisor="kvm")),
        ("KVM with 1 MB more", allowed(a={"memory": 4097}, hypervisor="kvm")),
        ("KVM as reported", allowed(a={"memory": 1025}, hypervisor="kvm", flags=["--static-kvm-node-memory=0"])),
        ("vCPUs up to the ratio", allowed(a={"cpus": 2}, new={"vcpus": 7})),
        ("vCPUs past the ratio", case("needs 8 vcpus", "vcpu ratio", a={"cpus": 2}, new={"vcpus": 8})),
        ("a soft error ignored", allowed(a={"cpus": 2}, new={"vcpus": 8}, flags=["--ignore-soft-errors"])),
        ("a hard error is not", case("memory", "memory", a={"memory": 1024}, flags=["--ignore-soft-errors"])),
        (
            "a ratio whose product rounds down",
            allowed(a={"cpus": 100, "reserved_cpus": 114}, group={"ipolicy": policy(**{"vcpu-ratio": 1.15})}),
        ),
        (
            "spindle ratio",
            case(
                "spindle use",
                "spindle ratio",
                a={"spindles": 1},
                new={"spindle_use": 2},
                group={"ipolicy": policy(**{"spindle-ratio": 1.0})},
            ),
        ),
        ("the last exclusive spindle", allowed(a={"exclusive": True, "free_spindles": 1})),
        ("no exclusive spindle", case("needs 1 spindles", "spindles", a={"exclusive": True, "free_spindles": 0})),
        (
            "spindles not stated",
            case("states no spindles", "instance policy", a={"exclusive": True}, new={"disks": [{"size": 1024}]}),
        ),
        ("offline", case("out of service 1", "node out of service", a={"offline": True})),
        ("drained", case("out of service 1", "node out of service", a={"drained": True})),
        ("not VM-capable", case("out of service 1", "node out of service", a={"vm_capable": False})),
        ("last resort", allowed(group={"alloc_policy": "last_resort"})),
        ("unallocable", case("unallocable group", "allocation policy", group={"alloc_policy": "unallocable"})),
        ("unallocable but named", allowed(group={"alloc_policy": "unallocable"}, new={"group_name": "default"})),
        (
            "outside the policy",
            case(
                "allows memory-size 128 to 2048, not 2049",
                "instance policy",
                group={"ipolicy": policy(minmax=SMALL)},
                new={"memory": 2049},
            ),
        ),
        (
            "forbidden template",
            case("template plain", "instance policy", group={"ipolicy": policy(**{"disk-templates": ["drbd"]})}),
        ),
        ("connected", allowed(group={"networks": ["lan"]}, new={"nics": [{"network": "lan"}]})),
        ("not connected", case("lacks network lan", "network", new={"nics": [{"network": "lan"}]})),
        (
            "exclusion tag",
            case(
                "tagged service:dns",
                "exclusion tag",
                new={"tags": ["service:dns"]},
                existing=[(instance("old", "rbd", tags=["service:dns"]), "a")],
            ),
        ),
        (
            "a stopped instance keeps its memory",
            case("promised memory", "memory", existing=[(instance("old", "rbd", 15360, admin_state="down"), "a")]),
        ),
        (
            "a forthcoming instance keeps its disk",
            case("promised disk", "disk", existing=[(instance("old", "plain", disk=101376, forthcoming=True), "a")]),
        ),
        ("reserve to spare", allowed(existing=[(instance("old", memory=15359), "c", "a")], flags=NO_N1)),
        (
            "exact reserve",
            case("reserve of 15360", "reserve", existing=[(instance("old", memory=15360), "c", "a")], flags=NO_N1),
        ),
        (
            "the mirrors of one peer add up",
            case(
                "reserve of 5120",
                "reserve",
                new=DRBD,
                b={"memory": 5120},
                existing=[(instance("old", memory=4096), "a", "b")],
                flags=NO_N1,
            ),
        ),
        (
            "those of two peers do not",
            allowed(new=DRBD, b={"memory": 5120}, existing=[(instance("old", memory=4096), "c", "b")]),
        ),
        ("no node to recreate it on", case("if a failed", "N+1", b={"disk": 1024}, c={"disk": 1024})),
        ("capacity checks off", allowed(b={"disk": 1024}, c={"disk": 1024}, flags=NO_N1)),
        (
            "it takes a shared instance's refuge",
            case("if c failed", "N+1", b={"memory": 2048}, existing=[(instance("old", "rbd", 15360), "c")]),
        ),
        (
            "it could never fail over",
            case("migration tag", "N+1", new=DRBD, a={"tags": ["hv:x"]}, b={"tags": ["hv:y"]}),
        ),
        ("an allowed migration", allowed(new=DRBD, a={"tags": ["hv:old"]}, b={"tags": ["hv:new"]})),
    ]

    def message(self):
        new = instance("new", **{"template": "plain"} | self.new)
        self.node_names = ["a", "b"][: new["required_nodes"]]
        nodes = {"a": node(**self.a), "b": node(**self.b), "c": node(**self.c)}
        request = {"type": "allocate", "restrict-to-nodes": self.node_names} | new
        message = cluster(nodes, request, {"uuid-0": group("default", **self.group)}, CLUSTER_TAGS, self.hypervisor)
        for guest, *node_names in self.existing:
            install(message, guest, *node_names)
        return message

    def test_verdict(self):
        message = self.message()
        answer = ours(message, *self.flags)
        self.assertEqual(self.cause is None, answer["success"], answer["info"])
        checker.check(message, answer, self.flags)
        if self.cause:
            self.assertIn(self.cause, answer["info"])
            forced = {"success": True, "info": "", "result": self.node_names}
            broken = self.assertRaises(checker.Broken, checker.check, message, forced, self.flags)
            self.assertEqual(self.broken, broken.args[0])

    def test_hail_agrees(self):
        self.assertEqual(self.cause is None, hail(self.message(), *self.flags)["success"])
