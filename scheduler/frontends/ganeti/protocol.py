"""The message that Ganeti sends, as typed values. Keys that no rule reads are ignored."""

from collections import Counter
from collections.abc import Container, Iterable
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

MAX_MESSAGE_BYTES = 128 * 2**20

# Small enough that the sums of a whole cluster stay within NumPy's 64 bits.
_MAX_AMOUNT = 2**40
Amount = Annotated[int, Meta(ge=0, le=_MAX_AMOUNT)]
SignedAmount = Annotated[int, Meta(ge=-_MAX_AMOUNT, le=_MAX_AMOUNT)]
Bound = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Total = Annotated[float, Meta(ge=0, le=_MAX_AMOUNT)]
Ratio = Annotated[float, Meta(ge=-(2**20), le=2**20)]
Name = Annotated[str, Meta(min_length=1)]
Template = Literal["drbd", "plain", "file", "blockdev", "diskless", "sharedfile", "rbd", "ext", "gluster"]

T = TypeVar("T")


class MalformedMessage(Exception):
    """The input is not a request that Ganeti could have sent."""


class ISpec(Struct, frozen=True, rename="kebab"):
    memory_size: Bound
    cpu_count: Bound
    disk_size: Bound
    disk_count: Bound
    spindle_use: Bound


class MinMaxISpecs(Struct, frozen=True):
    min: ISpec
    max: ISpec


class InstancePolicy(Struct, frozen=True, rename="kebab"):
    minmax: tuple[MinMaxISpecs, ...]
    disk_templates: tuple[Template, ...]
    vcpu_ratio: Ratio
    spindle_ratio: Ratio


class NodeGroup(Struct, frozen=True):
    name: Name
    alloc_policy: Literal["preferred", "last_resort", "unallocable"]
    networks: frozenset[str]
    ipolicy: InstancePolicy


class NodeParameters(Struct, frozen=True):
    exclusive_storage: bool
    spindle_count: Amount | None = None


class NodeSettings(Struct, frozen=True):
    group: str
    offline: bool
    drained: bool
    ndparams: NodeParameters
    vm_capable: bool | None = True
    tags: tuple[str, ...] = ()

    @property
    def alive(self) -> bool:
        return not self.offline and self.vm_capable is not False


class NodeReport(Struct, frozen=True):
    """What a node measured. Ganeti sends it only for nodes that are alive."""

    total_memory: Total
    reserved_memory: Amount
    free_memory: SignedAmount
    total_disk: Total
    free_disk: SignedAmount
    total_cpus: Total
    reserved_cpus: Amount
    free_spindles: SignedAmount


class Disk(Struct, frozen=True, gc=False):
    size: Amount
    spindles: Amount | None = None
    dev_type: Template | None = None


class Nic(Struct, frozen=True, gc=False):
    network: str | None = None


class Instance(Struct, frozen=True, kw_only=True, gc=False):
    memory: Amount
    vcpus: Amount
    disk_template: Template | Literal["mixed"]
    disk_space_total: Amount
    disks: tuple[Disk, ...]
    spindle_use: Amount
    nics: tuple[Nic, ...]
    tags: tuple[str, ...]
    admin_state: Literal["up", "down", "offline"] = "up"
    forthcoming: bool | None = False

    @property
    def templates(self) -> tuple[str, ...]:
        if self.disk_template != "mixed":
            return (self.disk_template,)
        return tuple(sorted({str(disk.dev_type) for disk in self.disks}))


class ExistingInstance(Instance, frozen=True, kw_only=True, gc=False):
    nodes: Annotated[tuple[str, ...], Meta(min_length=1)]


class NewInstance(Instance, frozen=True, kw_only=True, gc=False):
    name: Name
    disk_template: Template
    required_nodes: int
    group_name: str | None = None
    restrict_to_nodes: frozenset[str] | None = field(default=None, name="restrict-to-nodes")


class Allocate(NewInstance, frozen=True, kw_only=True, gc=False, tag="allocate"):
    pass


class MultiAllocate(Struct, frozen=True, tag="multi-allocate"):
    instances: tuple[NewInstance, ...]
    group_name: str | None = None


class AllocateSecondary(Struct, frozen=True, tag="allocate-secondary"):
    name: str


class Relocate(Struct, frozen=True, tag="relocate"):
    name: str
    required_nodes: int
    relocate_from: tuple[str, ...]


class NodeEvacuate(Struct, frozen=True, tag="node-evacuate"):
    instances: tuple[str, ...]
    evac_mode: Literal["primary-only", "secondary-only", "all"]


class ChangeGroup(Struct, frozen=True, tag="change-group"):
    instances: tuple[str, ...]
    target_groups: tuple[str, ...]


Request = Allocate | MultiAllocate | AllocateSecondary | Relocate | NodeEvacuate | ChangeGroup


class _RawMessage(Struct, frozen=True):
    """Tables stay raw at first, so that an error can name the entry: msgspec's own paths leave dict keys out."""

    request: Request
    nodegroups: dict[str, msgspec.Raw]
    nodes: dict[Name, msgspec.Raw]
    instances: dict[Name, msgspec.Raw]
    cluster_tags: tuple[str, ...]
    enabled_hypervisors: tuple[str, ...]
    version: Literal[2] = 2


class InputMessage(Struct, frozen=True):
    request: Request
    groups: dict[str, NodeGroup]
    nodes: dict[str, NodeSettings]
    reports: dict[str, NodeReport]
    instances: dict[str, ExistingInstance]
    cluster_tags: tuple[str, ...]
    hypervisor: str | None


def read_message(data: bytes) -> InputMessage:
    if len(data) > MAX_MESSAGE_BYTES:
        raise MalformedMessage(f"the message is larger than {MAX_MESSAGE_BYTES // 2**20} MiB")
    try:
        unparsed = msgspec.json.decode(data, type=_RawMessage)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedMessage(str(error)) from error
    nodes = _read_table("nodes", unparsed.nodes, NodeSettings)
    alive = {name: unparsed.nodes[name] for name, node in nodes.items() if node.alive}
    message = InputMessage(
        request=unparsed.request,
        groups=_read_table("nodegroups", unparsed.nodegroups, NodeGroup),
        nodes=nodes,
        reports=_read_table("nodes", alive, NodeReport),
        instances=_read_table("instances", unparsed.instances, ExistingInstance),
        cluster_tags=unparsed.cluster_tags,
        hypervisor=next(iter(unparsed.enabled_hypervisors), None),
    )
    _check_cluster(message)
    _check_request(message)
    return message


def _read_table(key: str, table: dict[str, msgspec.Raw], kind: type[T]) -> dict[str, T]:
    decode = msgspec.json.Decoder(kind).decode
    entries = {}
    for name, raw in table.items():
        try:
            entries[name] = decode(raw)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise MalformedMessage(f"{key}[{name!r}]: {error}") from error
    return entries


def _check_cluster(message: InputMessage) -> None:
    for name, node in message.nodes.items():
        _require_known(f"nodes[{name!r}].group", [node.group], message.groups, "nodegroups")
        if not node.ndparams.exclusive_storage and node.ndparams.spindle_count is None:
            raise MalformedMessage(f"nodes[{name!r}].ndparams: `spindle_count` is required without exclusive storage")
    for name, instance in message.instances.items():
        key = f"instances[{name!r}].nodes"
        _require_known(key, instance.nodes, message.nodes, "nodes")
        if instance.disk_template == "drbd" and len(set(instance.nodes[:2])) != 2:
            raise MalformedMessage(f"{key}: a drbd instance needs two different nodes")
        if instance.disk_template == "mixed" and not all(disk.dev_type for disk in instance.disks):
            raise MalformedMessage(f"instances[{name!r}].disks: each disk of a mixed instance needs its `dev_type`")


def _check_request(message: InputMessage) -> None:
    request = message.request
    if isinstance(request, AllocateSecondary | Relocate):
        _require_known("request.name", [request.name], message.instances, "instances")
    if isinstance(request, Relocate):
        _require_known("request.relocate_from", request.relocate_from, message.nodes, "nodes")
    if isinstance(request, NodeEvacuate | ChangeGroup):
        _require_known("request.instances", request.instances, message.instances, "instances")
        _require_distinct(request.instances)
    if isinstance(request, ChangeGroup):
        known = {*message.groups, *(group.name for group in message.groups.values())}
        _require_known("request.target_groups", request.target_groups, known, "nodegroups")
    if isinstance(request, MultiAllocate):
        _require_distinct(instance.name for instance in request.instances)


def _require_known(key: str, names: Iterable[str], known: Container[str], table: str) -> None:
    for name in names:
        if name not in known:
            raise MalformedMessage(f"{key}: {name!r} is not in `{table}`")


def _require_distinct(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise MalformedMessage(f"request.instances: {name!r} is listed {count} times")
