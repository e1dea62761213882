"""The text that Ganeti's `hscan` writes, as htools(1) describes it under --text-data."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import cells
from scheduler.frontends.cli.files.exports.sheet import ExportColumn, Row
from scheduler.frontends.cli.files.inventory import ListedCloud, remark_on
from scheduler.frontends.cli.files.source import InputFile
from scheduler.frontends.cli.terminal import note
from scheduler.frontends.ganeti.tags import TagScheme
from scheduler.model import Json
from scheduler.schema import fields

MEGABYTES_IN_GIGABYTE = 1024
_ALLOCATION_POLICIES = {"preferred": True, "last_resort": True, "unallocable": False}
_LOCAL_TEMPLATES = ("plain", "drbd")
_STOPPED = ("admin_down", "admin_offline", "error_down", "user_down")
_MAX_LINES = limits.HOSTS_IN_FILE + limits.PLACEMENTS_IN_FILE


def _columns(titles: str) -> list[ExportColumn]:
    return [ExportColumn(f"column {index + 1} ({title})", index) for index, title in enumerate(titles.split(","))]


_GROUP = _columns("name,UUID,allocation policy")
_NODE = _columns(
    "name,total memory,node's own memory,free memory,total disk,free disk,cores,offline,group UUID,spindles,tags,"
    "exclusive storage,free spindles,node's own vCPUs"
)
_INSTANCE = _columns("name,memory,disk,vCPUs,status,auto-balance,primary node,secondary node,disk template,tags")
_POLICY = _columns("owner,standard spec,limits,disk templates,vCPU ratio")


def is_hscan(source: InputFile) -> bool:
    first = source.text[:10_000].lstrip("\n").partition("\n")[0].split("|")
    return len(first) > len(_GROUP) and first[2] in _ALLOCATION_POLICIES


def read(source: InputFile, inventory: ListedCloud) -> None:
    groups, nodes, instances, cluster_tags, policies = _sections(source)
    tags = TagScheme("|".join(row.cells.values()) for row in cluster_tags)
    ratios = {row.get(_POLICY[0]): row.require(_POLICY[4], cells.ratio) for row in policies}
    group_by_uuid = {row.require(_GROUP[1]): row for row in groups}
    listed: dict[str, Counter[str]] = {row.require(_NODE[0]): Counter() for row in nodes}
    on_node = defaultdict(list)
    for row in instances:
        on_node[row.require(_INSTANCE[6], _among(listed, "node"))].append(row)
    unsized = []
    for row in nodes:
        name, group = row.require(_NODE[0]), group_by_uuid[row.require(_NODE[8], _among(group_by_uuid, "group"))]
        has_size = all(row.require(column) != "?" for column in _NODE[1:7]) and row.require(_NODE[1], cells.amount)
        for instance in on_node[name]:
            spec = _spec(instance, tags)
            inventory.add_instance(instance.origin, instance.require(_INSTANCE[0]), name, spec)
            is_running = instance.require(_INSTANCE[4], cells.word) not in _STOPPED
            listed[name].update(spec["resources"] | ({} if is_running else {"memory_mb": 0}))
        host = {
            "host": name,
            "cell": group.require(_GROUP[0]),
            "enabled": group.require(_GROUP[2], cells.one_of(_ALLOCATION_POLICIES)),
            "labels": {f"tag:{tag}": "true" for tag in _tags(row, _NODE[10])},
        }
        if has_size:
            host["resources"] = _resources(row, ratios.get(host["cell"], ratios.get(None)), listed[name])
        else:
            unsized.append(name)
            if (name, "compute") not in inventory.registered:
                host["resources"] = {"vcpus": 0, "memory_mb": 0}
        is_online = row.require(_NODE[7], cells.one_of({"Y": False, "N": True, "M": True}))
        inventory.list_host(row.origin, host, up=bool(is_online and has_size))
    inventory.kinds.add("instance")
    remark_on(source.name, unsized, "node", "down, and of no stated size")
    if any(row.get(_INSTANCE[7]) for row in instances):
        note(
            f"{source.name}: a secondary's disk counts as reserved; no memory is kept for it, and plans do not know it"
        )


def _sections(source: InputFile) -> Sequence[list[Row]]:
    """One empty line ends a section, so an empty section shows as two."""
    if source.text.count("\n") > _MAX_LINES:
        raise InvalidRequest(f"{source.name} has more lines than the limit of {_MAX_LINES}")
    sections: list[list[Row]] = [[]]
    for number, line in enumerate(source.text.removesuffix("\n").split("\n"), 1):
        if line.strip():
            sections[-1].append(Row(f"{source.name}, line {number}", dict(enumerate(line.strip().split("|", 30)))))
        elif sections[0]:
            sections.append([])
    if len(sections) < 4 or any(sections[5:]):
        raise InvalidRequest(
            f"{source.name} has {len(sections)} sections, where hscan writes 5, with one empty line between them: "
            "groups, nodes, instances, tags and policies"
        )
    return [*sections, []][:5]


def _resources(node: Row, ratio: float | None, listed: Counter[str]) -> Json:
    """Whatever is neither free nor held by a listed instance is reserved."""
    memory, own_memory, free_memory, disk, free_disk, cores = (node.require(one, _signed) for one in _NODE[1:7])
    own_cores = math.ceil((node.get(_NODE[13], cells.amount) or 0) / (ratio or 1))
    disk, free_disk = disk // MEGABYTES_IN_GIGABYTE, free_disk // MEGABYTES_IN_GIGABYTE

    def inventory(total: int, reserved: int) -> Json:
        return {"total": total, "reserved": max(0, min(total, reserved))}

    return {
        "vcpus": inventory(cores, own_cores) | ({"ratio": ratio} if ratio else {}),
        "memory_mb": inventory(memory, max(own_memory, memory - free_memory - listed["memory_mb"])),
        "disk_gb": inventory(disk, disk - free_disk - listed["disk_gb"]),
    }


def _spec(instance: Row, tags: TagScheme) -> Json:
    memory, disk, vcpus = (instance.require(column, cells.amount) for column in _INSTANCE[1:4])
    resources = {"vcpus": vcpus, "memory_mb": memory}
    # Rounded down, as the node's reserved disk takes up the rest.
    if instance.require(_INSTANCE[8]) in _LOCAL_TEMPLATES and disk >= MEGABYTES_IN_GIGABYTE:
        resources["disk_gb"] = disk // MEGABYTES_IN_GIGABYTE
    exclusions = sorted(tags.exclusions(_tags(instance, _INSTANCE[9])))
    return {"resources": resources, "groups": [{"name": tag, "policy": "anti-affinity"} for tag in exclusions]}


def _tags(row: Row, column: ExportColumn) -> Iterator[str]:
    return filter(None, (row.get(column) or "").split(","))


def _signed(cell: str, column: str) -> int:
    """htools writes less than nothing free for an overcommitted node."""
    return -cells.amount(cell[1:], column) if cell.startswith("-") and "free" in column else cells.amount(cell, column)


def _among(known: dict[str, Any], noun: str) -> cells.Reader:
    def read_name(cell: str, column: str) -> str:
        if cell not in known:
            raise fields.refuse(column, cell, f"the file has no such {noun}")
        return cell

    return read_name
