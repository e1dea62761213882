"""Record today's stored format, once, when it is released: `python -m tests.formats.write`."""

import json
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from scheduler.db import schema
from scheduler.exception import NoValidHost
from scheduler.manager import Message, SchedulerManager
from tests.base import ADMIN, ALICE, Clock, host, make_conf

HERE = Path(__file__).parent
QUESTIONS = (
    *("list_hosts", "list_placements", "list_moves", "list_set_aside", "list_decisions"),
    *("list_pools", "show_usage", "list_events", "list_tokens", "list_runs", "show_load"),
)


def fill(manager):
    """One of everything that is stored."""

    def call(method, context=ADMIN, **args):
        with suppress(NoValidHost):
            return manager.call(method, args, context)

    def instance(id_, vcpus=2, **spec):
        spec = {"resources": {"vcpus": vcpus}, **spec}
        return call(
            "run_instance", {**ALICE, "request_id": "req-1"}, instance_id=id_, request_spec=spec, image="debian"
        )

    numa = [{"socket": 0, "vcpus": 4, "memory_mb": 8192}]
    gpu = host("gpu", {"total": 8, "reserved": 1, "ratio": 2.0}, numa=numa, pci=[{"kind": "g", "numa_node": 0}])
    plain = [host(name, zone="z", cell="c", rack=name, labels={"ssd": "true"}) for name in "abcd"]
    others = [host("gone"), host("off", enabled=False), {"host": "a", "topic": "volume", "monitored": False}]
    call("import_hosts", hosts=[gpu, *plain, *others])
    call("remove_host", host="gone")
    call("fence_host", host="off")
    call("set_pool", pool="reserved", projects=["bob"], policy="pack")
    call("set_project", project="alice", quota={"vcpus": 1000})
    call("create_token", name="monitoring", role="reader")
    apart = [{"name": "web", "policy": "anti-affinity", "scope": "rack"}]
    instance("gpu", pci=[{"kind": "g", "numa_policy": "required"}], hints={"why": "test"}, movable=False)
    instance("moving", groups=apart, availability_zone="z", require={"ssd": "true"}, prefer={"rack": ["a", "b"]})
    call("begin_move", kind="instance", id="moving")
    placed = instance("retried", groups=apart, forbid={"zone": "nova"}, near={"host": "a", "within": "zone"})
    call("report_failure", kind="instance", id="retried", host=placed["host"], reason="no disk")
    call("report_load", loads=[{"kind": "instance", "id": "gpu", "resources": {"vcpus": 1.5}}])
    instance("refused", 99)
    instance("released")
    for id_ in ("released", "never asked"):
        call("release", kind="instance", id=id_)
    members = [{"kind": "volume", "id": "data", "request_spec": {"resources": {"gigabytes": 5}}}]
    call("schedule_cluster", cluster_id="cluster", members=members)
    call("start_run", goal="maintenance", hosts=["off"])
    manager.handle([Message("no_such_method", {}, ADMIN, is_call=False)], from_bus=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scheduler.sqlite")
        with closing(SchedulerManager.from_config(make_conf(f"sqlite:///{path}"), Clock())) as manager:
            fill(manager)
            answers = {method: manager.call(method) for method in QUESTIONS}
        with closing(sqlite3.connect(path)) as connection, (HERE / f"{schema.LATEST}.sql").open("x") as dump:
            dump.writelines(f"{statement}\n" for statement in connection.iterdump())
    (HERE / f"{schema.LATEST}.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    main()
