"""Who may call each method. Each row is aimed at what `fill` gives the project alice."""

from contextlib import suppress

from scheduler.exception import NoValidHost
from scheduler.policy import HOST_ROLE, READER_ROLE
from tests.base import ALICE, BOB, host

# Each caller's context on the bus, and the role and project of its token. One with none steps down from an admin.
CALLERS = {
    "admin": ({"is_admin": True}, ("admin", None)),
    "fleet reader": ({"roles": [READER_ROLE], "system_scope": "all"}, ("reader", None)),
    "host": ({"roles": [HOST_ROLE]}, ("host", None)),
    "owner": ({"project_id": "alice", "roles": ["member", "reader"]}, ("member", "alice")),
    "owner's reader": ({"project_id": "alice", "roles": [READER_ROLE]}, ("reader", "alice")),
    "neighbour": ({"project_id": "bob", "roles": ["member", "reader"]}, ("member", "bob")),
    "neighbour's reader": ({"project_id": "bob", "roles": [READER_ROLE]}, ("reader", "bob")),
    "neighbour with Keystone's reader role": ({"project_id": "bob", "roles": ["reader"]}, None),
    "Keystone's system reader": ({"roles": ["reader"], "system_scope": "all"}, None),
}
READERS = {"fleet reader", "owner's reader", "neighbour's reader"}
OUTSIDERS = {"neighbour", "neighbour's reader", "neighbour with Keystone's reader role", "Keystone's system reader"}

ADMIN = {"admin"}
SEE_FLEET = ADMIN | {"fleet reader"}
OWN = ADMIN | {"owner"}
SEE_OWN = OWN | SEE_FLEET | {"owner's reader"}
PLACE = (OWN | OUTSIDERS) - READERS
ASK = PLACE | READERS
HOST = {"host"}

SPEC = {"resources": {"vcpus": 1}}
DISK = {"resources": {"gigabytes": 1}}
NEAR = {**SPEC, "near": {"instance": "alice-vm"}}
VM = {"kind": "instance", "id": "alice-vm"}
MOVING = {"kind": "instance", "id": "alice-moving"}
NODE = {"id": "alice-node", "request_spec": SPEC}
NEW_NODE = {"id": "new", "request_spec": SPEC}

ROWS = [
    ("run_instance", {"instance_id": "new", "request_spec": SPEC}, PLACE),
    ("run_instance", {"instance_id": "alice-refused", "request_spec": SPEC}, OWN),
    ("run_instance", {"instance_id": "new", "request_spec": NEAR}, OWN),
    ("run_instance", {"instance_id": "new", "request_spec": SPEC, "availability_zone": ":h2"}, ADMIN),
    ("schedule_run_instance", {"instance_id": "new", "request_spec": SPEC}, PLACE),
    ("schedule_run_instance", {"instance_id": "alice-vm", "request_spec": SPEC}, OWN),
    ("create_volume", {"volume_id": "new", "request_spec": DISK}, PLACE),
    ("create_volume", {"volume_id": "alice-disk", "request_spec": DISK}, OWN),
    ("set_network_host", {"network_id": "new"}, PLACE),
    ("set_network_host", {"network_id": "alice-net"}, OWN),
    ("release", VM, OWN),
    ("release", {"kind": "instance", "id": "unknown"}, PLACE),
    ("report_failure", {**VM, "host": "h1"}, OWN | HOST),
    ("import_placements", {"placements": [{**NEW_NODE, "host": "h1", "project": "alice"}]}, ADMIN),
    ("list_placements", {}, SEE_FLEET),
    ("list_placements", {"project": "alice"}, SEE_OWN),
    ("list_placements", {"project": "alice", "host": "h1"}, SEE_FLEET),
    ("update_placement", {**VM, "project": "bob"}, ADMIN),
    ("set_pool", {"pool": "gold", "projects": ["alice"]}, ADMIN),
    ("list_pools", {}, SEE_FLEET),
    ("set_project", {"project": "alice", "quota": {"vcpus": 99}}, ADMIN),
    ("show_usage", {"project": "alice"}, SEE_OWN),
    ("show_mirror", {}, SEE_FLEET),
    ("list_flavors", {}, SEE_FLEET),
    ("show_trends", {}, SEE_FLEET),
    ("list_events", VM | {"project": "alice"}, SEE_OWN),
    ("explain", VM, SEE_OWN | HOST),
    ("explain_request", {"request_spec": SPEC}, ASK),
    ("explain_request", {"request_spec": NEAR}, SEE_OWN),
    ("list_decisions", {}, SEE_FLEET),
    ("schedule_cluster", {"cluster_id": "new", "members": [NEW_NODE]}, PLACE),
    ("schedule_cluster", {"cluster_id": "alice-cluster", "members": [NEW_NODE]}, OWN),
    ("schedule_cluster", {"cluster_id": "new", "members": [{**NODE, "id": "alice-vm"}]}, OWN),
    ("show_cluster", {"cluster_id": "alice-cluster"}, SEE_OWN),
    ("release_cluster", {"cluster_id": "alice-cluster"}, OWN),
    ("begin_move", VM, OWN),
    ("begin_move", {**VM, "dest": "h2"}, ADMIN),
    ("begin_moves", {"moves": [{**VM, "dest": "h2"}]}, ADMIN),
    ("confirm_move", MOVING, OWN | HOST),
    ("revert_move", MOVING, OWN | HOST),
    ("list_moves", {}, SEE_FLEET),
    ("register_host", {"host": host("new")}, ADMIN | HOST),
    ("heartbeat", {"host": "h1"}, ADMIN | HOST),
    ("import_hosts", {"hosts": [host("new")]}, ADMIN),
    ("import_inventory", {"hosts": [host("new")]}, ADMIN),
    ("update_host", {"host": "h1", "changes": {"pool": "gold"}}, ADMIN),
    ("set_host_enabled", {"host": "h1", "enabled": False}, ADMIN),
    ("fence_host", {"host": "empty"}, ADMIN),
    ("unfence_host", {"host": "empty"}, ADMIN),
    ("remove_host", {"host": "empty"}, ADMIN),
    ("list_hosts", {}, SEE_FLEET),
    ("show_host_resources", {"host": "h1"}, SEE_FLEET),
    ("capacity", {"request_spec": SPEC}, ASK),
    ("capacity", {"request_spec": NEAR}, SEE_OWN),
    ("capacity", {"request_spec": SPEC, "without": ["h1"]}, SEE_FLEET),
    ("check_survival", {}, SEE_FLEET),
    ("plan_evacuation", {"hosts": ["h1"]}, SEE_FLEET),
    ("plan_rebalance", {"max_moves": 1}, SEE_FLEET),
    ("plan_maintenance", {"hosts": ["h1"]}, SEE_FLEET),
    ("plan_consolidation", {}, SEE_FLEET),
    ("report_load", {"loads": [VM | SPEC]}, ADMIN | HOST),
    ("show_load", {}, SEE_FLEET),
    ("start_run", {"goal": "drain", "hosts": ["h2"]}, ADMIN),
    ("show_run", {"id": 1}, SEE_FLEET),
    ("list_runs", {}, SEE_FLEET),
    ("finish_host", {"id": 1, "host": "empty"}, ADMIN),
    *((f"{verb}_run", {"id": 1}, ADMIN) for verb in ("pause", "resume", "cancel")),
    ("status", {}, SEE_FLEET),
    ("search", {"text": "i"}, SEE_FLEET),
    ("show_caller", {}, ASK),
    ("audit", {}, SEE_FLEET),
    ("list_set_aside", {}, SEE_FLEET),
    ("create_token", {"name": "new", "role": "reader", "project": "alice"}, ADMIN),
    ("list_tokens", {}, ADMIN),
    ("revoke_token", {"name": "owner"}, ADMIN),
]

# What only HTTP serves, other than the GET routes of methods.
ROUTES = [
    ("/v1/casts?host=h1", None, ADMIN | HOST),
    ("/v1/casts/acknowledge", {"host": "h1", "parcels": ["any"]}, ADMIN | HOST),
    ("/metrics", None, SEE_FLEET | {name for name, (_, token) in CALLERS.items() if token is None}),
    ("/openapi.json", None, set(CALLERS)),
]


def fill(call):
    """Everything of alice's has that word in it, so that a leak shows in any answer."""
    static = {"monitored": False}
    others = [{"host": "h1", "topic": topic, **static} for topic in ("volume", "network")]
    call("import_hosts", {"hosts": [host("h1", 32, **static), *others]})
    call("run_instance", {"instance_id": "bob-vm", "request_spec": SPEC}, BOB)
    for id_ in ("alice-vm", "alice-moving"):
        call("run_instance", {"instance_id": id_, "request_spec": SPEC}, ALICE)
    with suppress(NoValidHost):
        call("run_instance", {"instance_id": "alice-refused", "request_spec": {"resources": {"vcpus": 99}}}, ALICE)
    call("create_volume", {"volume_id": "alice-disk", "request_spec": DISK}, ALICE)
    call("set_network_host", {"network_id": "alice-net"}, ALICE)
    call("schedule_cluster", {"cluster_id": "alice-cluster", "members": [NODE]}, ALICE)
    call("import_hosts", {"hosts": [host("h2", 32, **static), host("empty", enabled=False, **static)]})
    call("begin_move", MOVING, ALICE)
    call("start_run", {"goal": "maintenance", "hosts": ["empty"]})
