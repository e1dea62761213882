"""`scheduler nova export`: the cloud as our hosts and placements files. It only reads."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import nova.conf
from nova import context as nova_context
from nova import exception, objects, servicegroup

from scheduler.frontends.nova.cells import compute_cells, read_computes
from scheduler.frontends.nova.placement import PlacementClient
from scheduler.frontends.nova.query import resource_name
from scheduler.model import Inventory, Json

CONF = nova.conf.CONF


def write_cloud(directory: Path) -> str:
    """Read everything first, so that a failure leaves no half of an export. Returns a sentence for the operator."""
    export = Export(nova_context.get_admin_context())
    files = {"hosts.json": export.hosts, "placements.json": list(export.placements())}
    directory.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        (directory / name).write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
    return f"Wrote {len(export.hosts)} hosts and {len(files['placements.json'])} placements to {directory}."


class Export:
    def __init__(self, context: nova_context.RequestContext) -> None:
        self._context = context
        cells = compute_cells(context)
        self._placement = PlacementClient(context)
        self._trees = defaultdict(list)
        for provider in self._placement.providers():
            self._trees[provider["root_provider_uuid"]].append(provider["uuid"])
        self._aggregates = defaultdict(list)
        for aggregate in objects.AggregateList.get_all(context):
            for host in aggregate.hosts:
                self._aggregates[host].append(aggregate)
        self._held: defaultdict[str, defaultdict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        self.hosts = [host for cell in cells for host in self._hosts_of(cell)]

    def placements(self) -> Iterator[Json]:
        groups = {
            member: group for group in objects.InstanceGroupList.get_all(self._context) for member in group.members
        }
        for consumer, by_host in sorted(self._held.items()):
            project, zone = self._owner(consumer)
            for number, (host, resources) in enumerate(by_host.items()):
                spec: Json = {"resources": dict(resources)}
                if zone:
                    spec["availability_zone"] = zone
                if consumer in groups and not number:
                    spec["groups"] = [_group(groups[consumer])]
                name = f"{consumer}@{host}" if number else consumer  # An evacuation holds two hosts.
                yield {"kind": "instance", "id": name, "host": host, "project": project, "request_spec": spec}

    def _owner(self, consumer: str) -> tuple[str, str | None]:
        """The project, and the zone that was asked for."""
        try:
            spec = objects.RequestSpec.get_by_instance_uuid(self._context, consumer)
        except exception.RequestSpecNotFound:  # A migration, holding its source.
            return self._placement.get(f"/allocations/{consumer}").get("project_id", ""), None
        return spec.project_id, spec.availability_zone

    def _hosts_of(self, cell: objects.CellMapping) -> Iterator[Json]:
        computes, services = read_computes(self._context, cell)
        liveness = servicegroup.API()
        usable = {it.host for it in services if not (it.disabled or cell.disabled) and liveness.service_is_up(it)}
        nodes_on = Counter(compute.host for compute in computes)
        for compute in computes:
            name = compute.host if nodes_on[compute.host] == 1 else compute.hypervisor_hostname
            aggregates = self._aggregates[compute.host]
            zones = [it.availability_zone for it in aggregates if it.availability_zone]
            labels = [f"aggregate:{it.name}" for it in aggregates]
            labels += [f"trait:{it}" for it in self._placement.of_provider(compute.uuid, "traits") or ()]
            for provider in self._trees[compute.uuid]:
                for consumer, held in (self._placement.of_provider(provider, "allocations") or {}).items():
                    self._held[consumer][name].update(
                        {resource_name(it): count for it, count in held["resources"].items()}
                    )
            yield {
                "host": name,
                "zone": zones[0] if zones else CONF.default_availability_zone,
                "cell": cell.name or cell.uuid,
                "enabled": compute.host in usable,
                "monitored": False,
                "resources": self._resources(self._trees[compute.uuid]),
                "labels": dict.fromkeys(sorted(labels), "true"),
            }

    def _resources(self, providers: Sequence[str]) -> dict[str, Any]:
        """A class that several providers of one host offer becomes one pool."""
        pools = defaultdict(list)
        for provider in providers:
            for name, it in (self._placement.of_provider(provider, "inventories") or {}).items():
                pools[resource_name(name)].append(
                    {"total": it["total"], "reserved": it["reserved"], "ratio": it["allocation_ratio"]}
                )
        merged = {
            name: its[0] if len(its) == 1 else sum(Inventory(**it).capacity for it in its)
            for name, its in pools.items()
        }
        return {"vcpus": 0} | merged  # A host that states no vCPUs would be given `max_cores`.


def _group(group: objects.InstanceGroup) -> Json:
    spec_group = {"name": group.uuid, "policy": group.policy}
    most = (group.rules or {}).get("max_server_per_host")
    return spec_group | {"max_per_domain": most} if most else spec_group
