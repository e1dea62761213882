"""The part of `benchmarks.upgrade` that runs under either release: fill a database, or sum up what it answers.

It is run as a script, with the release on `PYTHONPATH`, so it uses only what both have.
"""

import hashlib
import itertools
import json
import sys
from collections.abc import Iterator
from typing import Any

from scheduler import conf as configuration
from scheduler.exception import Unavailable
from scheduler.manager import ADMIN_CONTEXT, Message, SchedulerManager

_BATCH = 2000
_PER_HOST = 50
_SAMPLE = 1000
_LISTED = {
    "list_hosts": ("hosts", ["host", "topic", "zone", "rack", "enabled", "labels", "resources", "numa", "pci"]),
    "list_placements": (
        "placements",
        ["kind", "id", "host", "generation", "numa_nodes", "pci", "project", "resources", "cluster", "moving_to"],
    ),
}
_EXPLAINED = ["outcome", "decided_at", "request_spec", "hosts", "refused_by", "project", "tried"]


def _request(number: int) -> Message:
    spec: dict[str, Any] = {"resources": {"vcpus": 1 + number % 2, "memory_mb": 1024, "disk_gb": 20}}
    if number % 10 == 0:
        spec["groups"] = [{"name": f"group-{number // 50}", "policy": "anti-affinity"}]
    args = {"instance_id": f"vm-{number}", "request_spec": spec, "image": "debian"}
    if number % 100 == 1:
        args["admin_password"] = f"hunter-{number}"
    return Message("run_instance", args, {"project_id": f"project-{number // 50 % 200}"})


def fill(manager: SchedulerManager, count: int) -> None:
    """`count` placements that stand, some of them moving, and some refused and released ids."""
    size = {"vcpus": 128, "memory_mb": 262144, "disk_gb": 4000}
    hosts = [{"host": f"host-{number}", "resources": size} for number in range(10 + count // _PER_HOST)]
    manager.call("import_hosts", {"hosts": hosts, "static": True})
    others = range(count, count + _SAMPLE // 10)
    messages: Iterator[Message] = itertools.chain(
        map(_request, range(others.stop)),
        (Message("release", {"kind": "instance", "id": f"vm-{number}"}, ADMIN_CONTEXT) for number in others),
        (Message("begin_move", {"kind": "instance", "id": f"vm-{number}"}, ADMIN_CONTEXT) for number in range(20)),
    )
    while batch := list(itertools.islice(messages, _BATCH)):
        handled = manager.handle(batch)
        if failed := [outcome.error for outcome in handled.outcomes if outcome.error]:
            raise failed[0]
        if len(batch) == _BATCH:  # The last batch's casts stay in the outbox.
            manager.outbox.settle([waiting.id for waiting in manager.outbox.due()])
    too_large = {"instance_id": "refused", "request_spec": {"resources": {"vcpus": 999}}}
    manager.handle([Message("run_instance", too_large, {}), Message("no_such_method", {}, {}, is_call=False)])


def summarise(manager: SchedulerManager, count: int) -> dict[str, Any]:
    """Counts and digests of every host and placement, of a sample of explanations, and of what else is stored."""
    summary: dict[str, Any] = {}
    for method, (name, fields) in _LISTED.items():
        digest, rows, marker = hashlib.sha256(), 0, 0
        while marker is not None:
            page = manager.call(method, {"marker": marker, "limit": 20_000})
            digest.update(json.dumps([[row[field] for field in fields] for row in page[name]], sort_keys=True).encode())
            rows, marker = rows + len(page[name]), page["next"]
        summary[name] = [rows, digest.hexdigest()]
    ids = [f"vm-{number}" for number in range(0, count + 1, max(1, count // _SAMPLE))]
    explanations = [manager.call("explain", {"kind": "instance", "id": id_}) for id_ in (*ids, "refused")]
    text = json.dumps([[one[field] for field in _EXPLAINED] for one in explanations], sort_keys=True)
    status = manager.call("status")
    return summary | {
        "explanations": hashlib.sha256(text.encode()).hexdigest(),
        "moves": len(manager.call("list_moves")["moves"]),
        "decisions": status["decisions"],
        "casts": status["outbox"]["casts"],
        "dead letters": status["set_aside"],
    }


def outlast_the_upgrade(manager: SchedulerManager, count: int) -> dict[str, Any]:
    """Stay connected, and on a line of input try to place, and to park a cast. Returns which of them were stopped."""
    manager.call("status")
    casts = [cast for waiting in manager.outbox.due() for cast in waiting.casts]
    print("ready", flush=True)
    sys.stdin.readline()
    stopped = {}
    for name, write in [
        ("placing", lambda: manager.handle([_request(2 * count)])),
        ("parking", lambda: manager.outbox.settle([], casts[:1])),
    ]:
        try:
            write()
            stopped[name] = False
        except Unavailable:
            stopped[name] = True
    return stopped


if __name__ == "__main__":
    step, config_file, placements = sys.argv[1:]
    steps = {function.__name__: function for function in (fill, summarise, outlast_the_upgrade)}
    opened = SchedulerManager.from_config(configuration.load([config_file]), sync_schema=step == "fill")
    print(json.dumps(steps[step](opened, int(placements))))
    opened.close()
