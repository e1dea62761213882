"""The rest of a small cloud, in its own process: Nova's databases, Placement on loopback, and a conductor's client.

`python -m tests.nova.deployment NOVA_CONF PLACEMENT_PORT` answers each line of JSON on its input with one.
"""
# ruff: noqa: E402

from nova import monkey_patch  # isort: split

monkey_patch.patch(backend="threading")

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from wsgiref.simple_server import make_server

from nova import config, context, exception, objects
from nova.db.api import models as api_models
from nova.db.main import models
from nova.scheduler.rpcapi import SchedulerAPI
from oslo_config import cfg
from placement import conf as placement_conf
from placement import db_api, deploy
from placement.db.sqlalchemy import migration

from tests.nova import hosts


def serve_placement(home, port):
    conf = cfg.ConfigOpts()
    placement_conf.register_opts(conf)
    conf.set_default("connection", f"sqlite:///{home}/placement.sqlite", "placement_database")
    conf.set_default("auth_strategy", "noauth2", "api")
    conf([], default_config_files=[])
    db_api.configure(conf)
    migration.create_schema()
    threading.Thread(target=make_server("127.0.0.1", port, deploy.loadapp(conf)).serve_forever, daemon=True).start()


def create_cell(admin):
    api_models.BASE.metadata.create_all(config.api_db_api.get_engine())
    models.BASE.metadata.create_all(config.main_db_api.get_engine())
    urls = {"database_connection": cfg.CONF.database.connection, "transport_url": cfg.CONF.transport_url}
    cell = objects.CellMapping(admin, uuid="11111111-1111-4111-8111-111111111111", name="cell1", **urls)
    cell.create()
    return cell


def select(admin, spec):
    try:
        [found] = SchedulerAPI().select_destinations(admin, spec, [spec.instance_uuid], True, True)
    except exception.NoValidHost as error:
        return {"id": spec.instance_uuid, "error": error.format_message()}
    claimed = list(hosts.held_by(spec.instance_uuid)) == [found[0].compute_node_uuid]
    kinds = sorted({type(it).__name__ for it in found})
    return {"id": spec.instance_uuid, "hosts": [it.service_host for it in found], "claimed": claimed, "kinds": kinds}


def select_at_once(admin, count=1, policy=None, **sizes):
    specs = [hosts.request_spec(admin, **sizes) for _ in range(count)]
    group = policy and hosts.add_group(admin, policy, [spec.instance_uuid for spec in specs])
    for spec in specs:
        spec.instance_group = group and group.obj_clone()
        spec.create()
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda spec: select(admin, spec), specs))


def main(nova_conf, port):
    config.parse_args(["nova-conductor", f"--config-file={nova_conf}"])
    objects.register_all()
    serve_placement(Path(nova_conf).parent, int(port))
    admin = context.get_admin_context()
    cell = create_cell(admin)
    for name, memory_mb in {"big": 65536, "middle": 32768, "small": 16384, "tiny": 8192}.items():
        hosts.add_host(cell, name, vcpus=16, memory_mb=memory_mb, ratio=4.0)
    print(json.dumps("ready"), flush=True)
    for line in sys.stdin:
        print(json.dumps(select_at_once(admin, **json.loads(line))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
