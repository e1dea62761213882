"""What this machine has to offer, as a host object."""

import re
from pathlib import Path

import psutil

from scheduler.model import Json

SYSFS = Path("/sys/devices/system")
_MB, _GB = 2**20, 2**30


def discover(topic: str, disk: Path, sysfs: Path = SYSFS) -> Json:
    """`disk` is any path on the file system that will hold the guests or volumes."""
    if topic == "network":
        return {"resources": {}}
    disk_gb = psutil.disk_usage(str(disk)).total // _GB
    if topic == "volume":
        return {"resources": {"gigabytes": disk_gb}}
    resources = {"vcpus": psutil.cpu_count(), "memory_mb": psutil.virtual_memory().total // _MB, "disk_gb": disk_gb}
    return {"resources": resources, "numa": _numa_nodes(sysfs)}


def _numa_nodes(sysfs: Path) -> list[Json]:
    """A node's place in the list is the kernel's number for it, so a gap in the numbers becomes an empty node."""
    found = {int(path.name.removeprefix("node")): path for path in sysfs.glob("node/node[0-9]*")}
    empty = {"socket": 0, "vcpus": 0, "memory_mb": 0}
    return [_node(found[n], sysfs) if n in found else empty for n in range(max(found, default=-1) + 1)]


def _node(folder: Path, sysfs: Path) -> Json:
    spans = re.findall(r"(\d+)(?:-(\d+))?", (folder / "cpulist").read_text())
    cpus = [cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1)]
    [kilobytes] = re.findall(r"MemTotal:\s+(\d+)", (folder / "meminfo").read_text())
    socket = int((sysfs / f"cpu/cpu{cpus[0]}/topology/physical_package_id").read_text()) if cpus else 0
    return {"socket": max(socket, 0), "vcpus": len(cpus), "memory_mb": int(kilobytes) // 1024}  # -1 is "unknown".
