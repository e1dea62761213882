"""The contract's host object."""

from collections import Counter

import msgspec

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.model import MAIN_RESOURCE, SCOPES, Devices, Host, Inventory, Json, NumaNode
from scheduler.schema import fields


def parse_host(value: object, field: str = "host") -> Host:
    given = fields.record(value, field, Host.__struct_fields__)
    resources = fields.mapping(given.get("resources", {}), f"{field}.resources", limits.RESOURCES)
    nodes = fields.items(given.get("numa", ()), f"{field}.numa", limits.NUMA_NODES)
    return Host(
        host=fields.name(given.get("host"), f"{field}.host"),
        topic=fields.choice(given.get("topic", "compute"), f"{field}.topic", MAIN_RESOURCE),
        enabled=fields.flag(given.get("enabled", True), f"{field}.enabled"),
        monitored=fields.flag(given.get("monitored", True), f"{field}.monitored"),
        resources={name: _inventory(item, f"{field}.resources.{name}") for name, item in resources.items()},
        labels=_labels(given.get("labels", {}), f"{field}.labels"),
        numa=tuple(_numa_node(item, where) for item, where in nodes),
        pci=_pools(given.get("pci", ()), f"{field}.pci", len(nodes)),
        **{scope: fields.identifier(given[scope], f"{field}.{scope}") for scope in SCOPES[1:] if scope in given},
    )


def host_to_json(host: Host) -> Json:
    """The object that `parse_host` would turn into `host`."""
    converted: Json = msgspec.json.decode(msgspec.json.encode(host))
    return converted


def _inventory(value: object, field: str) -> Inventory:
    if not isinstance(value, dict):
        return Inventory(fields.amount(value, field))
    given = fields.record(value, field, Inventory.__struct_fields__)
    total = fields.amount(given.get("total"), f"{field}.total")
    ratio = given.get("ratio", 1.0)
    if type(ratio) not in (int, float) or not 0 < ratio <= limits.RATIO:
        raise fields.refuse(f"{field}.ratio", ratio, f"give a number above 0 and up to {limits.RATIO}")
    return Inventory(total, fields.amount(given.get("reserved", 0), f"{field}.reserved", most=total), float(ratio))


def _labels(value: object, field: str) -> dict[str, str]:
    given = fields.mapping(value, field, limits.LABELS)
    for scope in SCOPES:
        if scope in given:
            raise InvalidRequest(f"{field}.{scope} would hide the host's own {scope}; give the label another name")
    return {name: fields.label_value(item, f"{field}.{name}") for name, item in given.items()}


def _numa_node(value: object, field: str) -> NumaNode:
    given = fields.record(value, field, NumaNode.__struct_fields__)
    return NumaNode(*(fields.amount(given.get(name, 0), f"{field}.{name}") for name in NumaNode.__struct_fields__))


def _pools(value: object, field: str, nodes: int) -> tuple[Devices, ...]:
    counts: Counter[tuple[str, int | None]] = Counter()
    for item, where in fields.items(value, field, limits.PCI_POOLS):
        given = fields.record(item, where, Devices.__struct_fields__)
        node = given.get("numa_node")
        if node is not None:
            node = fields.amount(node, f"{where}.numa_node", most=(nodes or limits.NUMA_NODES) - 1)
        kind = fields.name(given.get("kind"), f"{where}.kind")
        counts[kind, node] += fields.amount(given.get("count", 1), f"{where}.count")
    return tuple(Devices(kind, count, node) for (kind, node), count in counts.items())
