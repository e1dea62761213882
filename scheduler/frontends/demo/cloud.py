"""What the made-up cloud is made of: its hosts, flavors, projects and server groups."""

from typing import NamedTuple

from scheduler.model import Json

GPU_POOL = "gpu"
GPU_KIND = "a100"
DOWN_HOST = "cn-b3-04"
DISABLED_HOST = "cn-a2-05"

_RACKS = {"a1": "az1", "a2": "az1", "a3": "az1", "b1": "az2", "b2": "az2", "b3": "az2"}
_NEWER_RACKS = ("a3", "b1")
_GPU_RACKS = ("a3", "a2")
_HOSTS_PER_RACK = 6
_GPU_HOSTS_PER_RACK = 3
ZONES = tuple(dict.fromkeys(_RACKS.values()))


class Flavor(NamedTuple):
    vcpus: int
    memory_gb: int
    disk_gb: int
    gpus: int = 0

    def spec(self) -> Json:
        resources = {"vcpus": self.vcpus, "memory_mb": self.memory_gb * 1024, "disk_gb": self.disk_gb}
        if self.gpus:
            return {"resources": resources, "pci": [{"kind": GPU_KIND, "count": self.gpus}], "pool": GPU_POOL}
        return {"resources": resources}


SMALL, MEDIUM, LARGE, XLARGE = Flavor(2, 8, 40), Flavor(4, 16, 80), Flavor(8, 32, 160), Flavor(16, 64, 320)
HIGH_CPU, HIGH_MEMORY = Flavor(16, 32, 100), Flavor(8, 64, 200)
ONE_GPU, TWO_GPUS = Flavor(12, 80, 400, gpus=1), Flavor(24, 160, 800, gpus=2)


class Service(NamedTuple):
    """Instances that one project keeps starting and deleting."""

    project: str
    name: str
    flavors: tuple[Flavor, ...]
    weight: int  # How often it starts one, relative to the other services of its pool.


SERVICES = (
    Service("webshop", "shop-api", (MEDIUM, LARGE), 5),
    Service("webshop", "shop-worker", (SMALL, MEDIUM), 3),
    Service("analytics", "spark", (HIGH_MEMORY, XLARGE), 4),
    Service("payments", "pay-api", (MEDIUM, LARGE), 3),
    Service("ci", "runner", (LARGE, HIGH_CPU), 3),
    Service("research", "notebook", (SMALL, LARGE), 2),
)
GPU_SERVICES = (
    Service("research", "train", (ONE_GPU, TWO_GPUS), 2),
    Service("analytics", "infer", (ONE_GPU,), 1),
)

QUOTAS = {
    "webshop": {"vcpus": 1400, "memory_mb": 5600 * 1024, "instances": 320},
    "analytics": {"vcpus": 1400, "memory_mb": 8000 * 1024, GPU_KIND: 10},
    "payments": {"vcpus": 800, "memory_mb": 3200 * 1024},
    "ci": {"vcpus": 1200, "instances": 100},
    "research": {"vcpus": 600, GPU_KIND: 16},
    "sandbox": {"vcpus": 16, "instances": 10},
}


class InstanceRequest(NamedTuple):
    project: str
    id: str
    spec: Json


def _members(project: str, group: str, count: int, flavor: Flavor, **terms: str) -> list[InstanceRequest]:
    spec = flavor.spec() | {"groups": [{"name": group, **terms}]}
    return [InstanceRequest(project, f"{group}-{number}", spec) for number in range(1, count + 1)]


_VAULTS = _members("payments", "vault", 3, SMALL, policy="anti-affinity", scope="zone")

# These are there from the first day, and are never deleted.
PERMANENT = (
    *_members("webshop", "shop-web", 8, MEDIUM, policy="anti-affinity"),
    *_members("webshop", "shop-cache", 2, MEDIUM, policy="affinity"),
    *_members("payments", "pay-db", 3, HIGH_MEMORY, policy="anti-affinity", scope="rack"),
    *_members("analytics", "kafka", 5, LARGE, policy="soft-anti-affinity", scope="rack"),
    *_VAULTS[:2],
    *(InstanceRequest("sandbox", f"trial-{number}", MEDIUM.spec()) for number in (1, 2, 3)),
)

# Each is refused for another cause: a third zone, size, a quota and a label.
REFUSED = (
    _VAULTS[2],
    InstanceRequest("analytics", "warehouse", Flavor(32, 640, 500).spec()),
    InstanceRequest("sandbox", "trial-4", LARGE.spec()),
    InstanceRequest("ci", "runner-arm", LARGE.spec() | {"require": {"arch": "aarch64"}}),
)


def hosts() -> list[Json]:
    """The host objects, as `import_hosts` takes them."""
    compute = [_compute_host(rack, number) for rack in _RACKS for number in range(1, _HOSTS_PER_RACK + 1)]
    gpu = [_gpu_host(rack, number) for rack in _GPU_RACKS for number in range(1, _GPU_HOSTS_PER_RACK + 1)]
    return compute + gpu


def _compute_host(rack: str, number: int) -> Json:
    if rack in _NEWER_RACKS:
        return _host("cn", rack, number, cores=64, memory_gb=576, disk_gb=3840, disk="nvme")
    return _host("cn", rack, number, cores=48, memory_gb=448, disk_gb=2880, disk="ssd")


def _gpu_host(rack: str, number: int) -> Json:
    host = _host("gpu", rack, number, cores=32, memory_gb=384, disk_gb=1920, disk="nvme")
    return host | {"pool": GPU_POOL, "pci": [{"kind": GPU_KIND, "count": 4}]}


def _host(prefix: str, rack: str, number: int, cores: int, memory_gb: int, disk_gb: int, disk: str) -> Json:
    return {
        "host": f"{prefix}-{rack}-{number:02}",
        "zone": _RACKS[rack],
        "rack": rack,
        "labels": {"arch": "x86_64", "disk": disk},
        "resources": {
            "vcpus": {"total": cores, "ratio": 2.0},
            "memory_mb": {"total": memory_gb * 1024, "reserved": 8192},
            "disk_gb": disk_gb,
        },
    }
