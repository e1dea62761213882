"""Grows a real cloud of one host and one server, by copying their rows in Nova's and Placement's databases."""

from tests.openstack.base import IMAGE
from tests.servers import wait_until

GROUP_SIZE = 4
SERVERS_A_GROUP = 40  # So one server in ten is in a group.
_FIRST_ID = 100  # The copies' numbers come after those of the real rows.
_LONG_AGO = "'2020-01-01'"


def grow(cloud, hosts, servers):
    admin = cloud.admin
    admin("POST", "/flavors", {"flavor": {"id": "small", "name": "small", "vcpus": 1, "ram": 512, "disk": 10}})
    group = admin("POST", "/os-server-groups", {"server_group": {"name": "web", "policy": "anti-affinity"}})
    server = {"name": "first", "flavorRef": "small", "imageRef": IMAGE, "networks": "none"}
    admin("POST", "/servers", {"server": server, "os:scheduler_hints": {"group": group["server_group"]["id"]}})
    wait_until(lambda: admin("GET", "/servers?status=ACTIVE")["servers"], "the first server")
    cloud.kill_compute("host1")
    _add_hosts(cloud.database, hosts - 1)
    _add_servers(cloud.database, servers - 1, hosts - 1)
    _add_groups(cloud.database, (servers - 1) // SERVERS_A_GROUP)
    for schema, table in cloud.database.execute(
        "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema REGEXP 'nova|placement'"
    ):
        cloud.database.execute(f"ANALYZE TABLE {schema}.{table}")


def _add_hosts(database, count):
    number, name, node = f"seq + {_FIRST_ID}", "CONCAT('node', seq)", _uuid(1, "seq")
    _copy(database, "nova_cell1.services", count, "topic = 'compute'", id=number, host=name, uuid=_uuid(2, "seq"))
    names = {"host": name, "hypervisor_hostname": name}
    _copy(database, "nova_cell1.compute_nodes", count, id=number, service_id=number, uuid=node, **names)
    _copy(database, "nova_api.host_mappings", count, host=name)
    _copy(database, "placement.resource_providers", count, id=number, root_provider_id=number, uuid=node, name=name)
    for table in ("inventories", "resource_provider_traits"):
        _copy(database, f"placement.{table}", count, resource_provider_id=number)


def _add_servers(database, count, hosts):
    id_, on = _uuid(3, "seq"), f"(seq MOD {hosts} + 1)"
    place = {"host": f"CONCAT('node', {on})", "node": f"CONCAT('node', {on})", "compute_id": f"{on} + {_FIRST_ID}"}
    times = {"created_at": f"{_LONG_AGO} + INTERVAL seq MINUTE", "updated_at": f"{_LONG_AGO} + INTERVAL seq MINUTE"}
    _copy(database, "nova_cell1.instances", count, uuid=id_, display_name="CONCAT('vm', seq)", **place, **times)
    for table in ("instance_extra", "instance_info_caches", "instance_system_metadata"):
        _copy(database, f"nova_cell1.{table}", count, instance_uuid=id_)
    _copy(database, "nova_cell1.block_device_mapping", count, instance_uuid=id_, uuid=_uuid(4, "seq"))
    _copy(database, "nova_api.instance_mappings", count, instance_uuid=id_)
    spec = f"JSON_SET(REPLACE(spec, instance_uuid, {id_}), '$.\"nova_object.data\".instance_group', NULL)"
    _copy(database, "nova_api.request_specs", count, instance_uuid=id_, spec=spec)
    _copy(database, "placement.consumers", count, uuid=id_)
    _copy(database, "placement.allocations", count, consumer_id=id_, resource_provider_id=f"{on} + {_FIRST_ID}")


def _add_groups(database, count):
    number = f"seq + {_FIRST_ID}"
    _copy(database, "nova_api.instance_groups", count, id=number, uuid=_uuid(5, "seq"), name="CONCAT('web', seq)")
    _copy(database, "nova_api.instance_group_policy", count, group_id=number)
    member = {"group_id": f"(seq - 1) DIV {GROUP_SIZE} + 1 + {_FIRST_ID}", "instance_uuid": _uuid(3, "seq")}
    _copy(database, "nova_api.instance_group_member", count * GROUP_SIZE, **member)


def _uuid(family, number):
    """Scattered, as real ones are."""
    return f"CONCAT(LEFT(MD5({number}), 8), '-000{family}-4000-8000-', LPAD({number}, 12, '0'))"


def _copy(database, table, count, where="TRUE", **expressions):
    """Copy each row `count` times. An expression may use `seq`, the copy's number from 1."""
    columns = [row[0] for row in database.execute(f"SHOW COLUMNS FROM {table}")]
    values = {
        f"`{name}`": expressions.get(name, f"`{name}`") for name in columns if name != "id" or "id" in expressions
    }
    database.execute(
        f"INSERT INTO {table} ({', '.join(values)}) "
        f"SELECT {', '.join(values.values())} FROM {table}, mysql.seq_1_to_{count} WHERE {where}"
    )
