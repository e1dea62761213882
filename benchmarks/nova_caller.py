"""The steps of the Nova benchmarks that need Nova's own classes. It runs inside the test cloud, and prints JSON.

Hosts are rows in Nova and providers in Placement, with no process behind them.
"""

# ruff: noqa: E402
import tests.nova  # noqa: F401  Keeps Nova on loopback.

# isort: split
from nova import monkey_patch

monkey_patch.patch(backend="threading")

# isort: split
import json
import os
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from nova import config, context, exception, objects
from nova.scheduler import rpcapi

from tests.nova import hosts

CLAIM = {"VCPU": 1, "MEMORY_MB": 2048, "DISK_GB": 10}


def add_hosts(sizes):
    [cell] = (cell for cell in objects.CellMappingList.get_all(context.get_admin_context()) if not cell.is_cell0())
    for number, size in enumerate(sizes):
        hosts.add_host(cell, f"host-{number}", **size)


def select(client, instances=1, **flavor):
    """Ask as the conductor does. Returns the node of each instance."""
    admin, ids = context.get_admin_context(), [str(uuid.uuid4()) for _ in range(instances)]
    spec = hosts.request_spec(admin, num_instances=instances, instance_uuid=ids[0], **flavor)
    selections = client.select_destinations(admin, spec, ids, return_objects=True, return_alternates=True)
    return {instance: chosen.compute_node_uuid for instance, (chosen, *_) in zip(ids, selections, strict=True)}


def per_second(count, work):
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def claim_rates(count):
    """Placement's own speed, with no scheduler."""
    providers = hosts.placement("get", "/resource_providers")["resource_providers"][-count:]
    terms = {"project_id": "project", "user_id": "user", "consumer_generation": None}
    singly, together = (
        {str(uuid.uuid4()): {"allocations": {it["uuid"]: {"resources": CLAIM}}} | terms for it in providers}
        for _ in range(2)
    )
    return {
        "singly": per_second(
            count, lambda: [hosts.placement("put", f"/allocations/{it}", singly[it]) for it in singly]
        ),
        "together": per_second(count, lambda: hosts.placement("post", "/allocations", together)),
    }


def scheduling_rates(in_turn, at_once, callers, multi_create):
    client, chosen = rpcapi.SchedulerAPI(), {}

    def ask(instances):
        chosen.update(select(client, instances))

    ask(1)  # Fills the caches.
    with ThreadPoolExecutor(callers) as pool:
        rates = {
            "one caller": per_second(in_turn, lambda: list(map(ask, [1] * in_turn))),
            "many callers": per_second(at_once, lambda: list(pool.map(ask, [1] * at_once))),
            "multi-create": per_second(multi_create, lambda: ask(multi_create)),
        }
    for instance, node in chosen.items():
        if list(hosts.held_by(instance)) != [node]:
            raise RuntimeError(f"instance {instance} was given {node}, but holds no claim there")
    return rates


def placed_before_refusal(flavors):
    """Each host reports its new use before the next request, as a compute would. Nova's weighers read that."""
    client, admin = rpcapi.SchedulerAPI(), context.get_admin_context()
    for placed, flavor in enumerate(flavors):
        try:
            [chosen] = select(client, disk_gb=0, **flavor).values()
        except exception.NoValidHost:
            return placed
        node = objects.ComputeNode.get_by_uuid(admin, chosen)
        node.vcpus_used += flavor["vcpus"]
        node.memory_mb_used += flavor["memory_mb"]
        node.free_ram_mb -= flavor["memory_mb"]
        node.save()
    raise RuntimeError("every request was placed; take fewer hosts")


def main():
    step, arguments = sys.argv[1:]
    config.parse_args(["caller", "--config-file=nova.conf"])
    objects.register_all()
    steps = {it.__name__: it for it in (add_hosts, claim_rates, scheduling_rates, placed_before_refusal)}
    print(json.dumps(steps[step](**json.loads(arguments))), flush=True)
    os._exit(0)  # Nova leaves threads running.


if __name__ == "__main__":
    main()
