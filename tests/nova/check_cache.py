"""The cache makes decisions fast, and never makes them wrong."""

from tests.nova.base import CloudTestCase  # isort: split

import datetime
import random
from unittest import mock

from nova import exception, objects
from nova.tests import fixtures
from oslo_messaging import ExpectedException
from oslo_utils import timeutils

from tests.nova import hosts

GOLD = "HW_CPU_X86_AVX2"
WANTS_GOLD = {f"trait:{GOLD}": "required"}


class StalenessTest(CloudTestCase):
    def setUp(self):
        super().setUp()
        self.add_host("a", memory_mb=64 * 1024, traits=[GOLD])
        self.add_host("b", memory_mb=32 * 1024, traits=[GOLD])
        self.add_host("c", memory_mb=16 * 1024)
        self.assertEqual(["a", "b", "c"], self.choices())

    def fill(self, name):
        """As another worker would."""
        spec = self.spec(vcpus=63, force_hosts=[name])
        self.select(spec, manager=self.stock_manager())
        return spec.instance_uuid

    def test_a_plain_request_reads_nothing_from_placement_and_loads_no_host(self):
        client = self.manager.placement_client
        with (
            mock.patch.object(client, "get", wraps=client.get) as get,
            mock.patch.object(objects.ComputeNode, "_from_db_object") as load,
        ):
            self.select()
        get.assert_not_called()
        load.assert_not_called()

    def test_a_disabled_or_dead_host_is_neither_chosen_nor_an_alternate_until_it_recovers(self):
        long_ago = timeutils.utcnow() - datetime.timedelta(hours=2)
        for ill, well in [
            ({"disabled": True}, {"disabled": False}),
            ({"forced_down": True}, {"forced_down": False}),
            ({"last_seen_up": long_ago}, {"last_seen_up": timeutils.utcnow()}),
        ]:
            self.change_service("b", **ill)
            self.assertEqual(["a", "c"], self.choices())
            self.change_service("b", **well)
            self.assertEqual(["a", "b", "c"], self.choices())

    def test_a_lost_trait_is_noticed_on_the_winner(self):
        hosts.set_on_provider(self.nodes["a"].uuid, "traits", ["OWNER_NOVA"])
        self.assertEqual(["b"], self.choices(self.spec(extra_specs=WANTS_GOLD)))

    def test_a_lost_trait_is_noticed_on_an_alternate(self):
        hosts.set_on_provider(self.nodes["b"].uuid, "traits", ["OWNER_NOVA"])
        self.assertEqual(["a"], self.choices(self.spec(extra_specs=WANTS_GOLD)))

    def test_a_new_trait_is_found_before_a_refusal(self):
        hosts.set_on_provider(self.nodes["c"].uuid, "traits", ["OWNER_NOVA", "HW_CPU_X86_SSE"])
        self.assertEqual(["c"], self.choices(self.spec(extra_specs={"trait:HW_CPU_X86_SSE": "required"})))

    def test_leaving_an_aggregate_in_placement_is_noticed(self):
        self.add_aggregate(["a", "c"], availability_zone="east")
        self.assertEqual(["a", "c"], self.choices(self.spec(availability_zone="east")))
        hosts.set_on_provider(self.nodes["a"].uuid, "aggregates", [])
        self.assertEqual(["c"], self.choices(self.spec(availability_zone="east")))

    def test_room_that_another_worker_took_and_freed(self):
        filler = self.fill("a")
        self.assertEqual(["b", "c"], self.choices())
        self.fill("b")
        self.fill("c")
        self.assertEqual({"vcpus": 3}, self.refusal(self.spec(vcpus=8))["refused_by"])
        hosts.placement("delete", f"/allocations/{filler}")
        self.assertEqual(["a"], self.choices(self.spec(vcpus=8)))

    def test_hosts_come_and_go(self):
        self.add_hosts(d=128)
        self.nodes["b"].destroy()
        self.assertEqual(["d", "a", "c"], self.choices())

    def test_a_host_that_fails_builds_is_shunned_until_one_succeeds(self):
        self.flags(build_failure_weight_multiplier=1e6, group="filter_scheduler")
        self.manager.reset()
        for failures, best in (("1", "b"), ("0", "a")):
            self.nodes["a"].stats = {"failed_builds": failures}
            self.nodes["a"].save()
            self.assertEqual(best, self.choices()[0])

    def test_the_background_task_finds_changes_made_only_in_placement(self):
        hosts.set_on_provider(self.nodes["c"].uuid, "traits", ["OWNER_NOVA", GOLD])
        self.assertEqual(["a", "b"], self.choices(self.spec(extra_specs=WANTS_GOLD)))
        self.manager._options = self.manager._options._replace(refresh_interval=0)
        self.manager.periodic_tasks(self.admin, raise_on_error=True)
        self.manager._options = self.manager._options._replace(refresh_interval=60)
        self.assertEqual(["a", "b", "c"], self.choices(self.spec(extra_specs=WANTS_GOLD)))


class CellsTest(CloudTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts("cell1", a=64, b=8)
        self.add_hosts("cell2", c=32, d=16)

    def test_alternates_share_the_winners_cell(self):
        self.assertEqual(["a", "b"], self.choices())

    def test_a_down_cell_is_skipped_and_comes_back(self):
        self.select()
        self.useFixture(fixtures.AllServicesCurrent())
        with fixtures.DownCellFixture([self.cell_mappings["cell1"]]):
            self.assertEqual(["c", "d"], self.choices())
            self.assertEqual({"cell_down": 2, "memory_mb": 2}, self.refusal(self.spec(memory_mb=40000))["refused_by"])
        self.assertEqual(["a", "b"], self.choices())

    def test_a_move_leaves_its_cell_only_if_allowed_and_needed(self):
        def move(allowed, memory_mb):
            destination = objects.Destination(cell=self.cell_mappings["cell2"], allow_cross_cell_move=allowed)
            return self.spec(memory_mb=memory_mb, requested_destination=destination, ignore_hosts=["C"])

        self.assertEqual(["d"], self.choices(move(True, 1024)))
        self.assertEqual({"cell": 2, "ignored": 1, "memory_mb": 1}, self.refusal(move(False, 20000))["refused_by"])
        self.assertEqual(["a"], self.choices(move(True, 20000)))

    def test_reset_rereads_which_cells_are_enabled(self):
        self.select()
        self.cell_mappings["cell1"].disabled = True
        self.cell_mappings["cell1"].save()
        self.manager.reset()
        self.assertEqual(["c", "d"], self.choices())


class AgreementTest(CloudTestCase):
    """Stock Nova is the oracle: it loads and weighs every host afresh for every request."""

    FILTERS = "Compute ComputeCapabilities ImageProperties AggregateInstanceExtraSpecs AggregateNumInstances Json"

    def test_the_same_hosts_in_the_same_order_on_a_changing_cloud(self):
        dice = random.Random(7)
        self.flags(enabled_filters=[f"{name}Filter" for name in self.FILTERS.split()], group="filter_scheduler")
        self.flags(build_failure_weight_multiplier=0.7, disk_weight_multiplier=-0.5, group="filter_scheduler")
        self.flags(io_ops_weight_multiplier=-1, group="filter_scheduler")
        self.flags(max_attempts=20, group="scheduler")
        names = [f"h{index}" for index in range(12)]
        for name in names:
            supported = [objects.HVSpec(arch=dice.choice(["x86_64", "aarch64"]), hv_type="kvm", vm_mode="hvm")]
            sizes = {
                "vcpus": dice.randint(4, 24),
                "memory_mb": dice.randint(8000, 40000),
                "disk_gb": dice.randint(50, 400),
            }
            self.add_host(
                name, **sizes, ratio=dice.choice([1.0, 4.0]), traits=dice.choice([[], [GOLD]]),
                supported_hv_specs=supported, hypervisor_version=dice.randint(1, 3),
            )  # fmt: skip
        self.add_aggregate(names[:6], availability_zone="east", ram_weight_multiplier="-2")
        self.add_aggregate(names[4:9], ssd="true", max_instances_per_host="3")
        oracle, refusals = self.stock_manager(), 0
        for _ in range(30):
            spec = self.random_spec(dice)
            expected = self.stock_choices(oracle, spec.obj_clone())
            if not expected:
                refusals += 1
                self.assertEqual(12, sum(self.refusal(spec)["refused_by"].values()))
                continue
            chosen = self.choices(spec)
            self.assertEqual(expected, chosen)
            self.report_build(self.nodes[chosen[0]], spec, failures=dice.randint(0, 1))
            self.change_service(dice.choice(names), disabled=dice.random() < 0.2)
        self.assertIn(refusals, range(1, 15))

    def random_spec(self, dice):
        extra_specs = dice.choice([{}, WANTS_GOLD, {"ssd": "true"}, {"capabilities:vcpus_total": ">= 12"}])
        return self.spec(
            vcpus=dice.randint(1, 6), memory_mb=dice.randint(512, 4000), extra_specs=extra_specs,
            image=dice.choice([{}, {"hw_architecture": "aarch64"}]), availability_zone=dice.choice([None, "east"]),
        )  # fmt: skip

    def stock_choices(self, oracle, spec):
        try:
            [found] = oracle.select_destinations(self.admin, spec_obj=spec, return_objects=True, return_alternates=True)
        except ExpectedException as wrapped:
            self.assertIsInstance(wrapped.exc_info[1], exception.NoValidHost)
            return []
        return [selection.service_host for selection in found]

    def report_build(self, node, spec, failures):
        node.vcpus_used += spec.vcpus
        node.free_ram_mb -= spec.memory_mb
        node.free_disk_gb -= spec.root_gb
        count = int(node.stats.get("num_instances", 0)) + 1
        node.stats = {"num_instances": str(count), "failed_builds": str(failures), "io_workload": str(count % 2)}
        node.save()
