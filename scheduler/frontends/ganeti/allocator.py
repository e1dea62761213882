"""Answers one allocator message."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from scheduler.frontends.ganeti import allocation, jobs, protocol
from scheduler.frontends.ganeti.cluster import Cluster
from scheduler.frontends.ganeti.joint import BatchResult, JointSearch
from scheduler.frontends.ganeti.moves import Relocator
from scheduler.frontends.ganeti.placer import Placer
from scheduler.frontends.ganeti.task import AllocatorOptions, Task

_REASONS_SHOWN = 3


class Answer(Struct, frozen=True):
    success: bool
    info: str
    result: Any


def answer(message: protocol.InputMessage, options: AllocatorOptions) -> Answer:
    cluster = Cluster(message, options.kvm_node_memory)
    mover = Relocator(cluster, options)
    match request := message.request:
        case protocol.Allocate():
            dedicated = allocation.is_dedicated(cluster, request.group_name)
            return _place_one(cluster, allocation.create(cluster, request, options, dedicated), dedicated)
        case protocol.MultiAllocate():
            return _allocate_all(cluster, request, options)
        case protocol.AllocateSecondary():
            found = _place_one(cluster, allocation.add_secondary(cluster, request.name, options))
            return replace(found, result=found.result[-1]) if found.success else found
        case protocol.Relocate():
            found = _place_one(cluster, mover.relocate(request))
            return replace(found, result=found.result[-1:])
        case protocol.NodeEvacuate():
            return _move_all(cluster, mover.evacuate(request), options)
        case protocol.ChangeGroup():
            return _move_all(cluster, mover.change_group(request), options)


def _place_one(cluster: Cluster, task: Task, dedicated: bool = False) -> Answer:
    assignment = Placer(cluster, dedicated).place(task)
    if isinstance(assignment, str):
        return _refusal(f"{task.guest.name}: {assignment}")
    nodes, group = cluster.names(assignment.after), cluster.nodes[assignment.after[0]].group
    return _success(f"{task.guest.name} on {' and '.join(nodes)}, in group {group.name} ({group.alloc_policy})", nodes)


def _allocate_all(cluster: Cluster, request: protocol.MultiAllocate, options: AllocatorOptions) -> Answer:
    specs = [replace(spec, group_name=spec.group_name or request.group_name) for spec in request.instances]
    dedicated = all(allocation.is_dedicated(cluster, name) for name in {spec.group_name for spec in specs})
    tasks = [allocation.create(cluster, spec, options, dedicated) for spec in specs]
    batch = JointSearch(Placer(cluster, dedicated), tasks, options.search_seconds, all_or_none=True).run()
    if batch.failures:
        reasons = ". ".join(f"{task.guest.name}: {reason}" for task, reason in batch.failures[:_REASONS_SHOWN])
        found = f"room was found for {len(batch.assignments)} of {len(tasks)} instances{_timing(batch)}"
        return _refusal(f"{found}, so none is allocated. {reasons}")
    placed = [(assignment.task.guest.name, cluster.names(assignment.after)) for assignment in batch.assignments]
    return _success(f"0 instances failed to allocate and {len(placed)} were allocated successfully", (placed, []))


def _move_all(cluster: Cluster, tasks: list[Task], options: AllocatorOptions) -> Answer:
    batch = JointSearch(Placer(cluster, dedicated=False), tasks, options.search_seconds, all_or_none=False).run()
    moved, job_list = [], []
    for assignment in batch.assignments:
        guest, nodes = assignment.task.guest, cluster.names(assignment.after)
        moved.append((guest.name, cluster.nodes[assignment.after[0]].group.name, nodes))
        job_list.append(jobs.job(guest, assignment.move_type, nodes))
    failed = [(task.guest.name, reason) for task, reason in batch.failures]
    info = f"{len(failed)} instances failed to move and {len(moved)} were moved successfully{_timing(batch)}"
    return _success(info, (moved, failed, job_list))


def _timing(batch: BatchResult) -> str:
    return " before --search-seconds ran out" if batch.timed_out else ""


def _success(info: str, result: Any) -> Answer:
    return Answer(True, f"Request successful: {info}", result)


def _refusal(info: str) -> Answer:
    return Answer(False, f"Request failed: {info}", [])
