"""What the mirror keeps of the APIs' answers. Nothing else of them is stored: no user data, address or key."""

import math
from collections import Counter
from datetime import UTC, datetime

from scheduler.datastore.mirrored import (
    Aggregate,
    Flavor,
    FlavorTerms,
    Hypervisor,
    Migration,
    Server,
    ServerGroup,
    Service,
)
from scheduler.model import GroupSpec, Inventory, Json


def service(shown: Json) -> Service:
    host, is_up = shown["host"], shown["state"] == "up"
    return Service(
        host,
        host,
        uuid=shown["id"],
        zone=shown["zone"],
        disabled=shown["status"] == "disabled",
        disabled_reason=shown["disabled_reason"] or "",
        forced_down=shown["forced_down"],
        silent_since=None if is_up else _seconds(shown["updated_at"]),
    )


def hypervisor(shown: Json) -> Hypervisor:
    is_bare_metal = shown["hypervisor_type"] == "ironic"
    return Hypervisor(shown["id"], shown["hypervisor_hostname"], shown["service"]["host"], is_bare_metal)


def inventory(shown: Json) -> Inventory:
    return Inventory(shown["total"], shown["reserved"], shown["allocation_ratio"])


def has_unit_limits(shown: Json) -> bool:
    return bool(shown["min_unit"] > 1 or shown["step_size"] > 1 or shown["max_unit"] < shown["total"])


def aggregate(shown: Json) -> Aggregate:
    return Aggregate(shown["uuid"], shown["name"], tuple(sorted(shown["hosts"] or ())), shown["metadata"] or {})


def flavor(shown: Json) -> Flavor:
    terms = _terms(shown, shown["name"], shown["OS-FLV-EXT-DATA:ephemeral"])
    return Flavor(shown["id"], shown["name"], terms, shown["os-flavor-access:is_public"])


def groups(shown: list[Json]) -> list[ServerGroup]:
    """A rule names a group by its name, unless its project has another of that name."""
    namesakes = Counter((one["project_id"], one["name"]) for one in shown)
    found = []
    for one in shown:
        name = one["name"] if namesakes[one["project_id"], one["name"]] == 1 else one["id"]
        terms = GroupSpec(name, one["policy"], max_per_domain=int(one["rules"].get("max_server_per_host", 1)))
        found.append(ServerGroup(one["id"], one["name"], one["project_id"], terms, tuple(sorted(one["members"]))))
    return found


def server(shown: Json) -> Server:
    """Where Nova does not say whether a server asked for its zone, it is taken to have."""
    embedded = shown["flavor"]
    return Server(
        shown["id"],
        shown["name"],
        shown["tenant_id"],
        _terms(embedded, embedded["original_name"], embedded["ephemeral"]),
        shown["OS-EXT-STS:vm_state"],
        shown["OS-EXT-STS:task_state"],
        shown["OS-EXT-SRV-ATTR:host"],
        shown.get("pinned_availability_zone", shown["OS-EXT-AZ:availability_zone"]) or None,
    )


def migration(shown: Json) -> Migration:
    return Migration(
        shown["instance_uuid"],
        "",
        shown["uuid"],
        shown["id"],
        shown["migration_type"],
        shown["status"],
        _seconds(shown["updated_at"] or shown["created_at"]),
        shown["source_compute"],
        shown["dest_compute"],
    )


def _terms(shown: Json, name: str, ephemeral_gb: int) -> FlavorTerms:
    disk_gb = shown["disk"] + ephemeral_gb + math.ceil(int(shown["swap"] or 0) / 1024)
    return FlavorTerms(name, shown["vcpus"], shown["ram"], disk_gb, shown.get("extra_specs", {}))


def _seconds(text: str | None) -> float:
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() if text else 0.0
