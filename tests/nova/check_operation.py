"""Slow cells, idle workers, a capped Placement, packing, and the reasons for a refusal."""

from tests.nova.base import CloudTestCase

# isort: split
import threading
import uuid
from unittest import mock

from nova import context, objects
from nova.scheduler import request_filter

from scheduler.frontends.nova import releases
from scheduler.frontends.nova.placement import PlacementClient
from tests.nova import hosts

GOLD = "HW_CPU_X86_AVX2"


class SlowCellTest(CloudTestCase):
    def test_no_refusal_rests_on_a_time_out_that_is_over(self):
        self.add_hosts(a=8)
        self.select()
        scatter, spec = context.scatter_gather_cells, self.spec()

        def time_out(request_context, cells, timeout, function, *args):
            if "scheduler.frontends" not in function.__module__:
                return scatter(request_context, cells, timeout, function, *args)
            return {cell.uuid: context.did_not_respond_sentinel for cell in cells}

        with mock.patch.object(context, "scatter_gather_cells", time_out):
            self.assertEqual({"cell_down": 1}, self.refusal(spec)["refused_by"])
        self.assertEqual(["a"], self.choices())

    def test_only_one_request_waits_for_the_versions_of_services(self):
        self.add_hosts(a=8)
        self.stub_out("nova.scheduler.request_filter._should_filter_by_owner", request_filter._should_filter_by_owner)
        releases.remember_service_versions(request_filter)
        with mock.patch.object(releases, "VERSION_CHECK_SECONDS", 0):
            self.select()
        hanging, recovered = threading.Event(), threading.Event()

        def hang(*_):
            hanging.set()
            recovered.wait(30)
            return objects.service.SERVICE_VERSION

        with mock.patch.object(objects.service, "get_minimum_version_all_cells", side_effect=hang) as asked:
            waiter = threading.Thread(target=self.select)
            waiter.start()
            hanging.wait(30)
            self.assertEqual((["a"], True), (self.choices(), waiter.is_alive()))
            recovered.set()
            waiter.join()
            self.select()
        self.assertEqual(1, asked.call_count)


class SweepTest(CloudTestCase):
    def test_an_idle_worker_does_not_sweep(self):
        self.add_hosts(a=8)
        self.select()
        options = self.manager._options

        def sweeps():
            self.manager._options = options._replace(refresh_interval=0)
            with mock.patch.object(PlacementClient, "shared_classes", return_value=set()) as read:
                self.manager._refresh_cache(self.admin)
            self.manager._options = options
            return read.call_count

        self.assertEqual([1, 0, 0], [sweeps() for _ in range(3)])
        self.select()
        self.assertEqual(1, sweeps())

    def test_hosts_past_placements_cap_on_candidates_do_not_look_full(self):
        self.add_hosts(a=2, b=4, c=8, d=16)
        self.placement.conf_fixture.config(group="placement", max_allocation_candidates=1)
        self.assertEqual(1, len(PlacementClient(self.admin).summaries()))
        self.assertEqual(["d", "c", "b"], self.choices())
        self.assertIn("raise max_allocation_candidates", self.stdlog.logger.output)


class PackingTest(CloudTestCase):
    def test_pack_keeps_room_for_a_large_flavor_where_novas_weighers_do_not(self):
        self.add_hosts(a=8, b=8)
        self.pack_by("pack")
        small = [self.choices(self.spec(memory_mb=2048))[0] for _ in range(4)]
        self.assertEqual((["a"] * 4, ["b"]), (small, self.choices(self.spec(memory_mb=8192))))

    def test_consolidate_stays_inside_filters_and_yields_to_a_soft_group(self):
        self.add_hosts(a=8, b=8, c=8)
        self.pack_by("consolidate")
        self.change_service("a", disabled=True)
        instances = [str(uuid.uuid4()) for _ in range(4)]
        self.assertEqual(["b", "b"], [chosen.service_host for chosen, *_ in self.select(instances=instances[:2])])
        spec = self.spec(instance_group=hosts.add_group(self.admin, "soft-anti-affinity", instances[2:]))
        self.assertEqual(["b", "c"], [chosen.service_host for chosen, *_ in self.select(spec, instances[2:])])


class ReasonsTest(CloudTestCase):
    def fixes(self, spec, instances=None):
        return [fix["summary"] for fix in self.refusal(spec, instances)["fixes"]]

    def test_a_disabled_host_with_the_trait_is_the_nearest_miss(self):
        self.add_hosts(a=8, b=8, c=8)
        self.add_host("gold", traits=[GOLD, "COMPUTE_STATUS_DISABLED"])
        self.change_service("gold", disabled=True)
        spec = self.spec(extra_specs={f"trait:{GOLD}": "required"})
        self.assertEqual({"host": "gold", "why_not": "is disabled"}, self.refusal(spec)["nearest"][0])
        self.assertEqual({"enable gold", f"do not require the trait {GOLD}"}, set(self.fixes(spec)))

    def test_a_smaller_size_that_is_offered_is_then_placed(self):
        self.add_hosts(a=4, b=6)
        self.assertEqual(["ask for 2048 less memory_mb (6144)"], self.fixes(self.spec(memory_mb=8192)))
        self.assertEqual(["b"], self.choices(self.spec(memory_mb=6144)))

    def test_no_fix_is_offered_on_a_host_that_a_filter_of_novas_would_refuse(self):
        self.flags(enabled_filters=["ComputeFilter", "JsonFilter"], group="filter_scheduler")
        self.add_hosts(a=4)
        hints = {"query": ['[">", "$free_ram_mb", 99999]']}
        self.assertEqual([], self.fixes(self.spec(memory_mb=8192, scheduler_hints=hints)))

    def test_no_fix_is_offered_for_pinned_cpus(self):
        self.add_hosts(a=4)
        self.assertEqual([], self.fixes(self.spec(extra_specs={"resources:PCPU": "1"})))

    def test_a_multi_create_is_told_how_many_fit(self):
        self.add_hosts(a=4)
        instances = [str(uuid.uuid4()) for _ in range(3)]
        spec = self.spec(instance_uuid=instances[0])
        self.assertEqual(["ask for only 2 of the 3 instances"], self.fixes(spec, instances))
