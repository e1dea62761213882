"""What a mirror makes of things that the real test cloud cannot show: GPUs, pinned CPUs, other settings of Nova."""

from msgspec.structs import replace

from scheduler.datastore import mirrored
from scheduler.datastore.mirrored import (
    Aggregate,
    Cloud,
    Flavor,
    FlavorTerms,
    Hypervisor,
    Migration,
    Orphan,
    Provider,
    Server,
    Service,
)
from scheduler.exception import InvalidRequest
from scheduler.mirror.lease import Lease
from scheduler.mirror.reconcile import reconcile
from scheduler.model import Inventory
from tests.base import ManagerTestCase, host

SMALL = FlavorTerms("small", 2, 1024, 10)
HELD = {"VCPU": 2, "MEMORY_MB": 1024}


class TranslationTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.cloud, self.stored = Cloud(), Cloud()
        for name in ("a", "b"):
            self.add_host(name, VCPU=8, MEMORY_MB=8192, DISK_GB=100)

    def add_host(self, name, **totals):
        self.cloud.services[name] = Service(name, name, zone="nova")
        self.cloud.hypervisors[name] = Hypervisor(name, name, name)
        self.add_provider(name, name, **totals)

    def add_provider(self, id_, root, traits=(), **totals):
        inventories = {name: Inventory(total) for name, total in totals.items()}
        self.cloud.providers[id_] = Provider(id_, id_, root, 1, inventories, traits=traits)

    def allocate(self, provider, **by_consumer):
        self.cloud.providers[provider] = replace(self.cloud.providers[provider], allocations=by_consumer)

    def store(self, **options):
        self.manager = self.new_manager(openstack={"cloud": "prod", **options})
        store = self.manager._store
        lease = Lease(store, "prod")

        def save():
            reconcile(self.manager.conf.openstack, store, self.cloud, self.clock.now)
            mirrored.save_changes(store.connection, self.stored, self.cloud)
            lease.change(synced_at=self.clock.now)

        with lease.held():
            lease.commit(save)
        self.stored = self.cloud.copy()

    def room_for(self, extra_specs=None, project="shop", **options):
        self.cloud.flavors["small"] = Flavor("small", "small", replace(SMALL, extra_specs=extra_specs or {}))
        self.store(**options)
        return self.call("capacity", {"project_id": project}, flavor="small")

    def test_nested_providers_are_summed_for_their_host(self):
        for number in (1, 2):
            self.add_provider(f"gpu{number}", "a", ("CUSTOM_A100",), VGPU=2)
        self.cloud.servers["vm"] = Server("vm", "vm", "shop", SMALL, "active", host="a")
        self.allocate("a", vm=HELD)
        self.allocate("gpu2", vm={"VGPU": 1})
        self.assertEqual(3, self.room_for({"resources1:VGPU": "1", "trait1:CUSTOM_A100": "required"})["count"])
        self.assertEqual(1, self.used("a", "vgpu"))

    def test_disk_that_only_a_shared_provider_has_is_not_counted(self):
        for name in ("a", "b"):
            self.add_provider(name, name, VCPU=8, MEMORY_MB=8192)
        self.add_provider("ceph", "ceph", ("MISC_SHARES_VIA_AGGREGATE",), DISK_GB=1000)
        self.assertEqual(8, self.room_for()["count"])

    def test_a_pinned_flavor_takes_pcpus_and_its_count_is_a_bound(self):
        self.add_host("pinned", PCPU=12, MEMORY_MB=8192, DISK_GB=100)
        pinned = {"hw:cpu_policy": "dedicated", "hw:emulator_threads_policy": "isolate"}
        counted = self.room_for(pinned)
        self.assertEqual((4, False), (counted["count"], counted["exact"]))
        self.assertEqual(["what is free on each NUMA node"], counted["unknown"])
        self.assertEqual(4, self.room_for(pinned, numa_nodes={"*": 4})["count"])
        self.assertEqual(0, self.room_for(pinned, numa_nodes={"pin*": 6})["count"])
        self.assertEqual(8, self.room_for()["count"], "and it takes no shared CPUs")

    def test_bare_metal_is_left_out(self):
        self.add_host("ironic", CUSTOM_GOLD=1)
        self.cloud.hypervisors["ironic"] = Hypervisor("ironic", "node", "ironic", is_bare_metal=True)
        self.store()
        self.assertEqual(["a", "b"], [one["host"] for one in self.call("list_hosts")["hosts"]])

    def test_each_setting_for_tenants_binds_as_novas_does(self):
        self.cloud.aggregates["x"] = Aggregate("x", "x", ("a",), {"filter_tenant_id2": "lab"})
        confined = {"limit_tenants_to_placement_aggregate": True, "enabled_filters": []}
        for options, expected in [
            ({}, (8, 4)),
            ({"enabled_filters": []}, (8, 8)),
            (confined, (4, 8)),
            (confined | {"placement_aggregate_required_for_tenants": True}, (4, 0)),
        ]:
            counts = tuple(self.room_for(project=project, **options)["count"] for project in ("lab", "shop"))
            self.assertEqual(expected, counts, options)

    def test_a_limit_on_instances_is_a_resource(self):
        self.cloud.aggregates["x"] = Aggregate("x", "x", ("a",), {"max_instances_per_host": "1"})
        for filter_name, expected in [("NumInstancesFilter", 6), ("AggregateNumInstancesFilter", 4), ("Other", 8)]:
            self.assertEqual(expected, self.room_for(enabled_filters=[filter_name], max_instances_per_host=3)["count"])

    def test_a_migration_that_crashed_long_ago_is_no_move_and_its_allocation_is_a_leak(self):
        self.cloud.servers["vm"] = Server("vm", "vm", "shop", SMALL, "active", host="a")
        self.cloud.migrations["vm"] = Migration("vm", "", "old", 1, "live-migration", "running", 0.0, "b", "a")
        self.allocate("a", vm=HELD)
        self.allocate("b", old=HELD)
        self.store()
        self.assertEqual([], self.call("list_moves")["moves"])
        self.assertEqual(["allocation old@b"], [one["subject"] for one in self.call("audit")["breaches"]])

    def test_a_resize_on_one_host_holds_both_sizes(self):
        self.cloud.servers["vm"] = Server("vm", "vm", "shop", SMALL, "resized", host="a")
        self.cloud.migrations["vm"] = Migration("vm", "", "resize", 1, "resize", "finished", 0.0, "a", "a")
        self.allocate("a", vm={"VCPU": 4}, resize={"VCPU": 2})
        self.store()
        self.assertEqual(6, self.used("a"))
        self.assert_audit_is_clean()

    def test_a_pool_keeps_its_spare_host_beside_a_leak(self):
        self.cloud.servers["vm"] = Server("vm", "vm", "shop", SMALL, "active", host="a")
        self.cloud.orphans["lost"] = Orphan("lost", "")
        self.allocate("a", vm=HELD)
        self.allocate("b", lost=HELD)
        self.store()
        self.call("set_pool", pool="default", spare_hosts=1)
        self.assertEqual(2, self.room_for()["count"])
        self.assertEqual(["leak"], [one["check"] for one in self.call("audit")["breaches"]])
        self.assertEqual([], self.call("plan_evacuation", hosts=["b"])["stuck"])

    def test_a_host_that_has_left_the_cloud_goes(self):
        self.store(cells={"a": "one", "*": "two"})
        self.assertEqual(["one", "two"], [one["cell"] for one in self.call("list_hosts")["hosts"]])
        del self.cloud.services["b"]
        self.store()
        self.assertEqual(["a"], [one["host"] for one in self.call("list_hosts")["hosts"]])

    def test_a_database_with_hosts_of_its_own_is_left_alone(self):
        self.add_hosts(host("own"))
        self.assert_raises_saying(InvalidRequest, "hosts of its own", self.store)
