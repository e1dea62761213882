"""The contract's request spec."""

import functools

import msgspec

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.model import NUMA_RESOURCES, SCOPES, DeviceSpec, GroupSpec, Json, Near, RequestSpec
from scheduler.schema import fields

FIELDS = (
    "resources", "availability_zone", "require", "forbid", "prefer", "groups", "near", "numa_nodes", "pci", "hints",
)  # fmt: skip
GROUP_POLICIES = ("affinity", "anti-affinity", "partition", "soft-affinity", "soft-anti-affinity")
NUMA_POLICIES = ("preferred", "socket", "required")
NEAR_KINDS = ("volume", "instance", "host")
LONGEST_REMEMBERED = 2048


def parse_spec(value: object, kind: str = "instance", field: str = "request_spec") -> RequestSpec:
    """Check a request spec. Clouds ask for the same few shapes again and again, so recent ones are remembered."""
    if value is None:
        value = {}
    if isinstance(value, dict):
        text = fields.encoded(value, field)
        # JSON writes a non-finite number as null, which would pass for a field left out.
        if len(text) <= LONGEST_REMEMBERED and b"null" not in text:
            return _parse_text(text, kind, field)
    return _parse(value, kind, field)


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
    }
    return {name: item for name, item in converted.items() if item}


@functools.lru_cache(maxsize=4096)
def _parse_text(text: bytes, kind: str, field: str) -> RequestSpec:
    return _parse(msgspec.json.decode(text), kind, field)


def _parse(value: object, kind: str, field: str) -> RequestSpec:
    given = fields.record(value, field, FIELDS)
    found: Json = {"resources": _resources(given.get("resources", {}), f"{field}.resources", kind)}
    if "availability_zone" in given:
        found["zone"], found["forced_host"] = _zone(given["availability_zone"], f"{field}.availability_zone")
    for name, parse in _OPTIONAL_PARTS.items():
        if name in given:
            found[name] = parse(given[name], f"{field}.{name}")
    if "numa_nodes" in given:
        found["numa_nodes"] = _numa_nodes(given["numa_nodes"], f"{field}.numa_nodes", found["resources"])
    elif any(devices.numa_policy != "preferred" for devices in found.get("pci", ())):
        found["numa_nodes"] = 1
    return RequestSpec(**found)


def _resources(value: object, field: str, kind: str) -> dict[str, int]:
    given = fields.mapping(value, field, limits.RESOURCES)
    amounts = {name: fields.amount(item, f"{field}.{name}") for name, item in given.items()}
    if kind == "network" and amounts.setdefault("networks", 1) != 1:
        raise fields.refuse(f"{field}.networks", amounts["networks"], "a network takes exactly 1")
    if not any(amounts.values()):
        example = '{"gigabytes": 10}' if kind == "volume" else '{"vcpus": 2}'
        raise InvalidRequest(f"{field} asks for nothing; give some resource, such as {example}")
    # One order for all, so that a refusal's first cause does not hang on how the caller wrote the object.
    return {name: amounts[name] for name in sorted(amounts, key=_resource_order) if amounts[name]}


def _resource_order(name: str) -> tuple[bool, bool, str]:
    return name != "vcpus", name != "memory_mb", name


def _zone(value: object, field: str) -> tuple[str | None, str | None]:
    if not isinstance(value, str) or ":" not in value:
        return fields.identifier(value, field), None
    zone, _, host = value.partition(":")
    return fields.name(zone, field) if zone else None, fields.name(host, f"the host in {field}")


def _matches(value: object, field: str) -> dict[str, tuple[str, ...]]:
    matches = {}
    for name, wanted in sorted(fields.mapping(value, field, limits.LABELS).items()):
        where = f"{field}.{name}"
        listed = fields.items(wanted, where, limits.LABEL_VALUES) if isinstance(wanted, list) else [(wanted, where)]
        matches[name] = tuple(sorted({fields.label_value(*item) for item in listed}))
    return matches


def _matches_to_json(matches: dict[str, tuple[str, ...]]) -> Json:
    return {name: values[0] if len(values) == 1 else list(values) for name, values in matches.items()}


def _groups(value: object, field: str) -> tuple[GroupSpec, ...]:
    groups: dict[str, GroupSpec] = {}
    for item, where in fields.items(value, field, limits.GROUPS):
        group = _group(item, where)
        if groups.setdefault(group.name, group) != group:
            raise InvalidRequest(f"{where} names the group {group.name!r} again, with other terms")
    return tuple(groups[name] for name in sorted(groups))


def _group(value: object, field: str) -> GroupSpec:
    given = fields.record(value, field, GroupSpec.__struct_fields__)
    policy = fields.choice(given.get("policy"), f"{field}.policy", GROUP_POLICIES)
    group = GroupSpec(
        name=fields.identifier(given.get("name"), f"{field}.name"),
        policy=policy,
        scope=fields.choice(given.get("scope", "host"), f"{field}.scope", SCOPES),
        max_per_domain=fields.amount(given.get("max_per_domain", 1), f"{field}.max_per_domain", least=1),
        partition=fields.identifier(given.get("partition"), f"{field}.partition") if policy == "partition" else None,
    )
    if group.max_per_domain != 1 and policy != "anti-affinity":
        raise InvalidRequest(f"{field}.max_per_domain goes only with the policy anti-affinity")
    if "partition" in given and policy != "partition":
        raise InvalidRequest(f"{field}.partition goes only with the policy partition")
    return group


def _near(value: object, field: str) -> Near:
    given = fields.record(value, field, (*NEAR_KINDS, "within"))
    kinds = [kind for kind in NEAR_KINDS if kind in given]
    if len(kinds) != 1:
        raise InvalidRequest(f"{field} must name exactly one of {', '.join(NEAR_KINDS)}")
    within = fields.choice(given["within"], f"{field}.within", SCOPES) if "within" in given else None
    return Near(kinds[0], fields.identifier(given[kinds[0]], f"{field}.{kinds[0]}"), within)


def _numa_nodes(value: object, field: str, resources: dict[str, int]) -> int:
    nodes = fields.amount(value, field, least=1, most=limits.NUMA_NODES)
    for resource in NUMA_RESOURCES:
        if resources.get(resource, 0) % nodes:
            raise fields.refuse(field, nodes, f"{resources[resource]} {resource} do not split evenly over that many")
    return nodes


def _devices(value: object, field: str) -> tuple[DeviceSpec, ...]:
    wanted = []
    for item, where in fields.items(value, field, limits.PCI_REQUESTS):
        given = fields.record(item, where, DeviceSpec.__struct_fields__)
        kind = fields.name(given.get("kind"), f"{where}.kind")
        count = fields.amount(given.get("count", 1), f"{where}.count", least=1)
        policy = fields.choice(given.get("numa_policy", "preferred"), f"{where}.numa_policy", NUMA_POLICIES)
        wanted.append(DeviceSpec(kind, count, policy))
    return tuple(sorted(wanted, key=msgspec.structs.astuple))


def _hints(value: object, field: str) -> dict[str, str]:
    given = fields.mapping(value, field, limits.LABELS)
    return {name: fields.label_value(item, f"{field}.{name}") for name, item in given.items()}


_OPTIONAL_PARTS = {
    "require": _matches,
    "forbid": _matches,
    "prefer": _matches,
    "groups": _groups,
    "near": _near,
    "pci": _devices,
    "hints": _hints,
}
