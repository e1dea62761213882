"""The request spec that callers send, and how it becomes a `RequestSpec`."""

import functools
from typing import Annotated, TypeAlias

import msgspec
from msgspec import Meta

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.model import NUMA_RESOURCES, DeviceSpec, GroupSpec, Json, Near, RequestSpec
from scheduler.schema import fields
from scheduler.schema.reader import CHECKED_LATER, Input, read_object
from scheduler.schema.types import (
    Id,
    Labels,
    LabelValue,
    Name,
    Positive,
    Resources,
    Scope,
    Share,
    also_sent_as,
    doc,
    one_of,
    reference_to,
)

GROUP_POLICIES = ("affinity", "anti-affinity", "partition", "soft-affinity", "soft-anti-affinity")
NUMA_POLICIES = ("preferred", "socket", "required")
NEAR_KINDS = ("volume", "instance", "host")
LONGEST_REMEMBERED = 2048

Zone: TypeAlias = Annotated[str, also_sent_as("integer"), CHECKED_LATER, doc("A zone, or for an admin, zone:host.")]
Matches: TypeAlias = Annotated[
    dict[str, LabelValue | Annotated[list[LabelValue], Meta(max_length=limits.LABEL_VALUES)]],
    Meta(max_length=limits.LABELS),
    doc("Labels, or host, rack, cell and zone. A list means any of its values."),
]


class GroupObject(Input):
    policy: Annotated[str, one_of(GROUP_POLICIES)]
    name: Id
    scope: Scope = "host"
    max_per_domain: Annotated[Positive, doc("For the policy anti-affinity.")] = 1
    partition: Annotated[Id | None, CHECKED_LATER, doc("For the policy partition, which needs it.")] = None

    def check(self, field: str) -> None:
        if self.policy == "partition":
            self.partition = fields.identifier(self.partition, f"{field}.partition")
        if self.max_per_domain != 1 and self.policy != "anti-affinity":
            raise InvalidRequest(f"{field}.max_per_domain goes only with the policy anti-affinity")
        if self.partition is not None and self.policy != "partition":
            raise InvalidRequest(f"{field}.partition goes only with the policy partition")


class NearObject(Input):
    """Exactly one of volume, instance and host."""

    within: Scope | None = None
    volume: Annotated[Id | None, CHECKED_LATER] = None
    instance: Annotated[Id | None, CHECKED_LATER] = None
    host: Annotated[Id | None, CHECKED_LATER] = None

    def to_near(self, field: str) -> Near:
        kinds = [kind for kind in NEAR_KINDS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise InvalidRequest(f"{field} must name exactly one of {', '.join(NEAR_KINDS)}")
        return Near(kinds[0], fields.identifier(getattr(self, kinds[0]), f"{field}.{kinds[0]}"), self.within)


class DevicesWanted(Input):
    kind: Name
    count: Annotated[Positive | None, doc("Whole devices. By default 1.")] = None
    numa_policy: Annotated[str, one_of(NUMA_POLICIES)] = "preferred"
    share: Share | None = None

    def check(self, field: str) -> None:
        if self.share and self.count:
            raise InvalidRequest(f"{field}.share is a part of one device, and does not go with count")


class RequestSpecObject(Input):
    """What a placement needs. An instance or a volume must ask for some resource."""

    resources: Resources = {}
    availability_zone: Zone | None = None
    require: Matches | None = None
    forbid: Matches | None = None
    prefer: Matches | None = None
    groups: Annotated[list[GroupObject], Meta(max_length=limits.GROUPS)] | None = None
    near: NearObject | None = None
    pci: Annotated[list[DevicesWanted], Meta(max_length=limits.PCI_REQUESTS)] | None = None
    hints: Annotated[Labels, doc("For plug-ins.")] | None = None
    numa_nodes: Annotated[int, Meta(ge=1, le=limits.NUMA_NODES)] | None = None
    pool: Annotated[Id | None, doc("By default a forced host's, an instance's project's, or default.")] = None
    movable: Annotated[bool, doc("If false, it leaves its host only once that is fenced.")] = True

    def to_spec(self, kind: str, field: str) -> RequestSpec:
        resources = _resources(self.resources, f"{field}.resources", kind)
        found: Json = {"resources": resources}
        if self.availability_zone is not None:
            found["zone"], found["forced_host"] = _zone(self.availability_zone, f"{field}.availability_zone")
        if self.require:
            found["require"] = _matches(self.require)
        if self.forbid:
            found["forbid"] = _matches(self.forbid)
        if self.prefer:
            found["prefer"] = _matches(self.prefer)
        if self.groups:
            found["groups"] = _groups(self.groups, f"{field}.groups")
        if self.near:
            found["near"] = self.near.to_near(f"{field}.near")
        if self.pci:
            wanted = [DeviceSpec(one.kind, one.count or 1, one.numa_policy, one.share or 0) for one in self.pci]
            found["pci"] = tuple(sorted(wanted, key=msgspec.structs.astuple))
            if any(devices.numa_policy != "preferred" for devices in wanted):
                found["numa_nodes"] = 1
        if self.hints:
            found["hints"] = self.hints
        if self.pool:
            found["pool"] = self.pool
        if not self.movable:
            found["movable"] = False
        if self.numa_nodes:
            found["numa_nodes"] = _numa_nodes(self.numa_nodes, f"{field}.numa_nodes", resources)
        return RequestSpec(**found)


FIELDS = RequestSpecObject.__struct_fields__
# A request spec as JSON. A method passes it to `parse_spec`, as what is valid depends on the kind that it is for.
SpecJson: TypeAlias = Annotated[Json, CHECKED_LATER, Meta(extra_json_schema=reference_to(RequestSpecObject))]


def parse_spec(value: object, kind: str = "instance", field: str = "request_spec") -> RequestSpec:
    """Check a request spec. Clouds ask for the same few shapes again and again, so recent ones are remembered."""
    if value is None:
        value = {}
    if isinstance(value, dict):
        text = fields.encoded(value, field)
        # JSON writes a non-finite number as null, which would pass for a field left out.
        if len(text) <= LONGEST_REMEMBERED and text.find(b"null") < 0:
            return _parse_text(text, kind, field)
    return read_object(RequestSpecObject, value, field).to_spec(kind, field)


def spec_to_json(spec: RequestSpec) -> Json:
    """The object that `parse_spec` would turn into `spec`."""
    near = spec.near
    converted = {
        "resources": dict(spec.resources),
        "availability_zone": f"{spec.zone or ''}:{spec.forced_host}" if spec.forced_host else spec.zone,
        "require": _matches_to_json(spec.require),
        "forbid": _matches_to_json(spec.forbid),
        "prefer": _matches_to_json(spec.prefer),
        "groups": msgspec.to_builtins(list(spec.groups)),
        "near": near and {near.kind: near.id} | ({"within": near.within} if near.within else {}),
        "numa_nodes": spec.numa_nodes,
        "pci": msgspec.to_builtins(list(spec.pci)),
        "hints": dict(spec.hints),
        "pool": spec.pool,
    }
    return {name: item for name, item in converted.items() if item} | ({} if spec.movable else {"movable": False})


def field_naming_hosts(spec: RequestSpec) -> str | None:
    """The first field, other than the zone, that steers a request by hosts' names."""
    if "host" in spec.require:
        return "require"
    if "host" in spec.forbid:
        return "forbid"
    if "host" in spec.prefer:
        return "prefer"
    return "near" if spec.near and spec.near.kind == "host" else None


@functools.lru_cache(maxsize=4096)
def _parse_text(text: bytes, kind: str, field: str) -> RequestSpec:
    return read_object(RequestSpecObject, msgspec.json.decode(text), field).to_spec(kind, field)


def _resources(amounts: dict[str, int], field: str, kind: str) -> dict[str, int]:
    if kind == "network" and amounts.setdefault("networks", 1) != 1:
        raise fields.refuse(f"{field}.networks", amounts["networks"], "a network takes exactly 1")
    if not any(amounts.values()):
        example = '{"gigabytes": 10}' if kind == "volume" else '{"vcpus": 2}'
        raise InvalidRequest(f"{field} asks for nothing; give some resource, such as {example}")
    # One order for all, so that a refusal's first cause does not hang on how the caller wrote the object.
    return {name: amounts[name] for name in ("vcpus", "memory_mb", *sorted(amounts)) if amounts.get(name)}


def _zone(value: object, field: str) -> tuple[str | None, str | None]:
    if not isinstance(value, str) or ":" not in value:
        return fields.identifier(value, field), None
    zone, _, host = value.partition(":")
    return fields.name(zone, field) if zone else None, fields.name(host, f"the host in {field}")


def _matches(given: Matches) -> dict[str, tuple[str, ...]]:
    return {
        name: (wanted,) if isinstance(wanted, str) else tuple(sorted(set(wanted)))
        for name, wanted in sorted(given.items())
    }


def _matches_to_json(matches: dict[str, tuple[str, ...]]) -> Json:
    return {name: values[0] if len(values) == 1 else list(values) for name, values in matches.items()}


def _groups(given: list[GroupObject], field: str) -> tuple[GroupSpec, ...]:
    groups: dict[str, GroupSpec] = {}
    for index, item in enumerate(given):
        group = GroupSpec(**msgspec.structs.asdict(item))
        if groups.setdefault(group.name, group) != group:
            raise InvalidRequest(f"{field}[{index}] names the group {group.name!r} again, with other terms")
    return tuple([groups[name] for name in sorted(groups)])


def _numa_nodes(nodes: int, field: str, resources: dict[str, int]) -> int:
    for resource in NUMA_RESOURCES:
        if resources.get(resource, 0) % nodes:
            raise fields.refuse(field, nodes, f"{resources[resource]} {resource} do not split evenly over that many")
    return nodes
