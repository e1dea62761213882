"""Compute hosts that exist only as rows and providers, and requests for them. Needs Nova."""

import uuid

from nova import context as nova_context
from nova import objects
from nova.scheduler.client import report

VERSION = "1.36"


def placement(method, url, *body):
    response = getattr(report.report_client_singleton(), method)(url, *body, version=VERSION)
    if not response:
        raise RuntimeError(f"{method} {url}: {response.text}")
    return response.json() if response.content else None


def set_on_provider(provider, part, value):
    """Replace its `traits`, `aggregates` or `inventories` directly in Placement, as an operator might."""
    generation = placement("get", f"/resource_providers/{provider}")["generation"]
    placement(
        "put", f"/resource_providers/{provider}/{part}", {"resource_provider_generation": generation, part: value}
    )


def held_by(instance):
    return placement("get", f"/allocations/{instance}")["allocations"]


def add_host(cell, name, vcpus=64, memory_mb=262144, disk_gb=2000, ratio=1.0, traits=(), **columns):
    """Return its compute node. `ratio` overcommits vCPUs, and `columns` are further fields of the node."""
    with nova_context.target_cell(nova_context.get_admin_context(), cell) as context:
        service = objects.Service(context, host=name, binary="nova-compute", topic="compute", report_count=0)
        service.create()
        sizes = {"vcpus": vcpus, "memory_mb": memory_mb, "local_gb": disk_gb, "vcpus_used": 0, "memory_mb_used": 0}
        sizes |= {"local_gb_used": 0, "free_ram_mb": memory_mb, "free_disk_gb": disk_gb, "disk_available_least": None}
        sizes |= {"cpu_allocation_ratio": ratio, "ram_allocation_ratio": 1.0, "disk_allocation_ratio": 1.0}
        rest = {
            "hypervisor_type": "fake",
            "hypervisor_version": 1,
            "cpu_info": "{}",
            "host_ip": "127.0.0.1",
            "stats": {},
        }
        rest |= {
            "supported_hv_specs": [],
            "numa_topology": None,
            "metrics": "[]",
            "pci_device_pools": None,
            "mapped": 1,
        }
        names = {"uuid": str(uuid.uuid4()), "host": name, "hypervisor_hostname": name, "service_id": service.id}
        node = objects.ComputeNode(context, **names, **sizes | rest | columns)
        node.create()
        objects.HostMapping(context, host=name, cell_mapping=cell).create()
    placement("post", "/resource_providers", {"name": name, "uuid": node.uuid})
    totals = {"VCPU": vcpus, "MEMORY_MB": memory_mb, "DISK_GB": disk_gb}
    inventories = {kind: {"total": total, "max_unit": total} for kind, total in totals.items()}
    inventories["VCPU"]["allocation_ratio"] = ratio
    for generation, (part, value) in enumerate([("inventories", inventories), ("traits", ["OWNER_NOVA", *traits])]):
        body = {"resource_provider_generation": generation, part: value}
        placement("put", f"/resource_providers/{node.uuid}/{part}", body)
    return node


def request_spec(context, vcpus=1, memory_mb=2048, disk_gb=10, extra_specs=(), image=(), **fields):
    sizes = {"vcpus": vcpus, "memory_mb": memory_mb, "root_gb": disk_gb, "ephemeral_gb": 0, "swap": 0}
    rest = {"disabled": False, "is_public": True, "projects": [], "extra_specs": dict(extra_specs)}
    flavor = objects.Flavor(id=1, flavorid="1", name="small", **sizes, **rest)
    meta = objects.ImageMeta(properties=objects.ImageMetaProps(**dict(image)))
    spec = objects.RequestSpec.from_components(
        context, str(uuid.uuid4()), meta, flavor, None, None, {}, None, None, project_id="project", user_id="user"
    )
    for name, value in fields.items():
        setattr(spec, name, value)
    return spec


def add_group(context, policy, members, **rules):
    names = {"name": policy, "project_id": "project", "user_id": "user"}
    group = objects.InstanceGroup(context, policy=policy, rules=rules, members=list(members), **names)
    group.create()
    group.hosts = []
    return group
