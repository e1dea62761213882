"""One real cloud for all tests, each of which leaves it empty, and a laptop from which to look at it."""

import atexit
import configparser
import functools
import json
import os
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from pathlib import Path

import testtools
import yaml

from tests.servers import Service, wait_until
from tests.servers.base import PATIENCE
from tests.servers.openstack import Cloud
from tests.servers.openstack.cloud import STOCK
from tests.servers.service import PROGRAM

IS_FULL = bool(os.environ.get("SCHEDULER_TEST_FULL"))
IMAGE = "aaaaaaaa-0000-4000-8000-000000000001"
HOST = "OS-EXT-SRV-ATTR:host"
FILTERS = (
    "ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,ServerGroupAntiAffinityFilter,"
    "ServerGroupAffinityFilter,AggregateInstanceExtraSpecsFilter,AggregateMultiTenancyIsolation,"
    "AggregateTypeAffinityFilter"
)
SYNC_INTERVAL = {"scheduler_instance_sync_interval": 120 if IS_FULL else 5}
NOVA_CONF = {
    "DEFAULT": {"service_down_time": 60 if IS_FULL else 180, **SYNC_INTERVAL},  # Only a full run waits for a silence.
    "filter_scheduler": {"enabled_filters": FILTERS},
    "scheduler": {"enable_isolated_aggregate_filtering": True},
}
RESOURCE_NAMES = {"VCPU": "vcpus", "MEMORY_MB": "memory_mb", "DISK_GB": "disk_gb"}
only_in_full = testtools.skipUnless(IS_FULL, "only in `tox -e openstack-full`")


@functools.cache
def shared_cloud(scheduler):
    cloud = Cloud(nova_conf=NOVA_CONF, scheduler=scheduler).__enter__()
    atexit.register(cloud.close)
    cloud.shop, cloud.lab = cloud.add_project("shop"), cloud.add_project("lab")
    return cloud


class CloudTestCase(testtools.TestCase):
    cloud_scheduler = STOCK

    def setUp(self):
        super().setUp()
        self.cloud = cloud = shared_cloud(self.cloud_scheduler)
        self.admin, self.shop, self.lab = cloud.admin, cloud.shop, cloud.lab
        self.laptop = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write_clouds_yaml(cloud.clouds_entry())
        self.configure()
        self.addCleanup(self._empty_cloud)
        cloud.take_requests()

    # The laptop

    def write_clouds_yaml(self, entry):
        (self.laptop / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"prod": entry}}))

    def configure(self, **options):
        self.options = {"cloud": "prod", **SYNC_INTERVAL, **options}
        config = configparser.ConfigParser()
        config.read_dict({"DEFAULT": {"state_path": self.laptop}, "openstack": self.options})
        with (self.laptop / "scheduler.conf").open("w") as file:
            config.write(file)

    def start(self, *words, **streams):
        command = [sys.executable, "-c", PROGRAM, "--config-file", "scheduler.conf", *map(str, words)]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.laptop), "LANG": "C.UTF-8"}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        process = subprocess.Popen(command, cwd=self.laptop, env=environment, text=True, **streams)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def scheduler(self, *words, status=0):
        """Run a command, and return what it printed on both streams."""
        process = self.start(*words, stderr=subprocess.STDOUT)
        printed, _ = process.communicate(timeout=2 * PATIENCE)
        if status is not None:
            self.assertEqual(status, process.returncode, printed)
        return printed

    def ask(self, *words):
        output, errors = self.start(*words, "--format", "json").communicate(timeout=PATIENCE)
        self.assertTrue(output, errors)
        return json.loads(output)

    def sync(self, *words):
        return self.scheduler("openstack", "sync", *words)

    def serve(self, **sections):
        """The service, on the laptop's database unless `database` names another."""
        sections = {"database": {"connection": f"sqlite:///{self.laptop}/scheduler.sqlite"}} | sections
        prelude = f"import os; os.environ['OS_CLIENT_CONFIG_FILE'] = {str(self.laptop / 'clouds.yaml')!r}"
        return self.enterContext(Service(prelude, openstack={"interval": 1} | self.options, **sections))

    # The cloud

    def add_flavor(self, name, vcpus=1, ram=512, disk=1, extra_specs=None, **more):
        flavor = {"id": name, "name": name, "vcpus": vcpus, "ram": ram, "disk": disk, **more}
        self.admin("POST", "/flavors", {"flavor": flavor})
        if extra_specs:
            self.admin("POST", f"/flavors/{name}/os-extra_specs", {"extra_specs": extra_specs})

    def add_aggregate(self, name, hosts, **metadata):
        id_ = self.admin("POST", "/os-aggregates", {"aggregate": {"name": name}})["aggregate"]["id"]
        if metadata:
            self.admin("POST", f"/os-aggregates/{id_}/action", {"set_metadata": {"metadata": metadata}})
        for host in hosts:
            self.admin("POST", f"/os-aggregates/{id_}/action", {"add_host": {"host": host}})

    def add_group(self, client, name, policy, **rules):
        group = {"name": name, "policy": policy} | ({"rules": rules} if rules else {})
        return client("POST", "/os-server-groups", {"server_group": group})["server_group"]["id"]

    def add_trait(self, trait, hosts):
        self.placement("PUT", f"/traits/{trait}")
        for host in hosts:
            path = f"/resource_providers/{self.provider(host)}/traits"
            shown = self.placement("GET", path)
            self.placement("PUT", path, shown | {"traits": sorted({*shown["traits"], trait})})

    def leak(self, host, **amounts):
        consumer, owner = str(uuid.uuid4()), {"project_id": self.shop.project, "user_id": "nobody"}
        body = {"allocations": {self.provider(host): {"resources": amounts}}, "consumer_generation": None}
        self.placement("PUT", f"/allocations/{consumer}", body | owner | {"consumer_type": "INSTANCE"})
        self.addCleanup(self.free, consumer)
        return consumer

    def free(self, consumer):
        if self.placement("GET", f"/allocations/{consumer}")["allocations"]:
            self.placement("DELETE", f"/allocations/{consumer}")

    def placement(self, *args):
        return self.admin(*args, service="placement")

    def provider(self, host):
        return self.placement("GET", f"/resource_providers?name={host}")["resource_providers"][0]["uuid"]

    def services(self):
        return {one["host"]: one for one in self.admin("GET", "/os-services?binary=nova-compute")["services"]}

    def change_service(self, host, **changes):
        self.admin("PUT", f"/os-services/{self.services()[host]['id']}", changes)

    def revive(self, host):
        self.cloud.start_computes(host)
        wait_until(
            lambda: not self.admin("GET", "/os-migrations?status=done")["migrations"], "its clean-up", interval=0.5
        )
        self.change_service(host, forced_down=False)
        wait_until(lambda: self.services()[host]["state"] == "up", "its first report", interval=0.5)

    def boot(self, name, flavor, client=None, group=None, **fields):
        """Returns the server once it runs or has failed. A `host` needs the admin's client."""
        server = {"name": name, "flavorRef": flavor, "imageRef": IMAGE, "networks": "none", **fields}
        body = {"server": server, "os:scheduler_hints": {"group": group} if group else {}}
        return self.settled((client or self.shop)("POST", "/servers", body)["server"]["id"])

    def boot_on(self, host, name, flavor="tiny", **more):
        server = self.boot(name, flavor, self.admin, host=host, **more)
        self.assertEqual("ACTIVE", server["status"])
        return server["id"]

    def show(self, server):
        return self.admin("GET", f"/servers/{server}")["server"]

    def settled(self, server):
        def is_settled():
            shown = self.show(server)
            return shown["status"] != "BUILD" and not shown["OS-EXT-STS:task_state"] and shown

        return wait_until(is_settled, f"server {server}", interval=0.2)

    def act(self, server, action, arguments=None):
        self.admin("POST", f"/servers/{server}/action", {action: arguments})
        return self.settled(server)

    def servers(self):
        return self.admin("GET", "/servers/detail?all_tenants=1")["servers"]

    def migrations(self, server):
        return self.admin("GET", f"/os-migrations?instance_uuid={server}")["migrations"][::-1]

    def delete(self, servers):
        for server in servers:
            self.admin("DELETE", f"/servers/{server}")
        wait_until(lambda: {one["id"] for one in self.servers()}.isdisjoint(servers), "deletion", interval=0.3)
        wait_until(
            lambda: not any(self.placement("GET", f"/allocations/{one}")["allocations"] for one in servers),
            "the allocations to go",
        )

    def assert_mirror_equals_cloud(self):
        """After a sync of only what has changed."""
        self.sync()
        hosts = {host["host"]: host for host in self.ask("host", "list")}
        services = self.services()
        self.assertEqual(sorted(services), sorted(hosts))
        for name, service in services.items():
            usages = self.placement("GET", f"/resource_providers/{self.provider(name)}/usages")["usages"]
            used = {resource: amounts["used"] for resource, amounts in hosts[name]["resources"].items()}
            self.assertEqual({RESOURCE_NAMES[key]: amount for key, amount in usages.items()}, used, name)
            self.assertEqual(
                (service["status"] == "enabled", service["state"] == "up", service["forced_down"], service["zone"]),
                tuple(hosts[name][key] for key in ("enabled", "up", "fenced", "zone")),
                name,
            )
        self.assertEqual(
            Counter((one["id"], one["name"], one[HOST], one["tenant_id"]) for one in self.servers() if one[HOST]),
            Counter(
                (one["id"], one["name"], one["host"], one["project"])
                for one in self.ask("placement", "list")
                if "@" not in one["id"]
            ),
        )

    def _empty_cloud(self):
        admin = self.admin
        self.delete([server["id"] for server in self.servers()])
        for service in self.services().values():
            if service["status"] != "enabled":
                admin("PUT", f"/os-services/{service['id']}", {"status": "enabled"})
        for group in admin("GET", "/os-server-groups?all_projects=1")["server_groups"]:
            admin("DELETE", f"/os-server-groups/{group['id']}")
        for flavor in admin("GET", "/flavors?is_public=None")["flavors"]:
            admin("DELETE", f"/flavors/{flavor['id']}")
        for aggregate in admin("GET", "/os-aggregates")["aggregates"]:
            for host in aggregate["hosts"]:
                admin("POST", f"/os-aggregates/{aggregate['id']}/action", {"remove_host": {"host": host}})
            admin("DELETE", f"/os-aggregates/{aggregate['id']}")
