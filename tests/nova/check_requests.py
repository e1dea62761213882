"""Claims, refusals, server groups, and classes that we delegate to."""

from tests.nova.base import CloudTestCase  # isort: split

import traceback
import uuid
from unittest import mock

from keystoneauth1.exceptions import ConnectFailure
from nova import context, exception, objects
from nova.scheduler import filters, weights
from nova.scheduler.client.report import SchedulerReportClient
from nova.tests import fixtures

from scheduler.frontends.nova.claims import Claimer
from scheduler.frontends.nova.manager import SchedulerManager
from scheduler.frontends.nova.placement import PlacementClient
from tests.nova import hosts


def uuids(count):
    return [str(uuid.uuid4()) for _ in range(count)]


class ClaimsTest(CloudTestCase):
    def test_several_instances_are_placed_all_or_nothing(self):
        self.add_hosts(a=4, b=4)
        explanation = self.refusal(self.spec(), uuids(5))
        self.assertIn("Only 4 of 5", explanation["summary"])
        self.assertEqual(["a", "a", "b", "b"], sorted(it[0].service_host for it in self.select(instances=uuids(4))))

    def test_an_error_in_mid_request_frees_the_earlier_claims(self):
        self.add_hosts(a=8)
        instances, error = uuids(2), exception.AllocationUpdateFailed(consumer_uuid="", error="conflict")
        self.select(instances=instances[:1])
        with mock.patch.object(PlacementClient, "claim_as_nova_does", side_effect=error):
            self.assertRaises(exception.AllocationUpdateFailed, self.select, instances=instances)
        self.assertEqual({}, hosts.held_by(instances[1]))

    def test_overcommit_does_not_let_one_instance_exceed_its_host(self):
        self.add_host("a", vcpus=8, ratio=16.0)
        explanation = self.refusal(self.spec(vcpus=12))
        self.assertEqual({"vcpus": 1}, explanation["refused_by"])
        self.assertIn("has only 8 in all", explanation["nearest"][0]["why_not"])

    def test_the_only_valid_host_is_found_past_novas_limit_on_candidates(self):
        self.flags(max_placement_results=1, group="scheduler")
        self.add_hosts(a=64, b=32)
        self.add_host("c", hypervisor_type="rare", memory_mb=4096)
        self.assertEqual(["c"], self.choices(self.spec(extra_specs={"capabilities:hypervisor_type": "rare"})))

    def test_whoever_asks_the_message_is_novas_and_only_the_traceback_has_our_reason(self):
        self.add_hosts(a=1, b=8)
        self.change_service("b", disabled=True)
        for caller in (self.admin, context.RequestContext("user", "project")):
            error = self.assertRaises(exception.NoValidHost, self.select, caller=caller)
            self.assertEqual("No valid host was found. There are not enough hosts available.", error.format_message())
            self.assertIn("disabled 1", "".join(traceback.format_exception(error)))

    def test_placement_being_away_is_the_reason_given(self):
        self.add_hosts(a=8)
        self.select()
        away = mock.Mock(side_effect=ConnectFailure("refused"))
        with mock.patch.multiple(SchedulerReportClient, get=away, put=away):
            error = self.assertRaises(exception.NoValidHost, self.select)
        self.assertIn("Placement cannot be reached", "".join(traceback.format_exception(error)))
        self.assertEqual(["a"], self.choices())

    def test_a_rebuild_checks_the_image_and_claims_nothing(self):
        self.add_host(
            "a", memory_mb=1, supported_hv_specs=[objects.HVSpec(arch="x86_64", hv_type="kvm", vm_mode="hvm")]
        )
        self.change_service("a", disabled=True)
        rebuild = {"scheduler_hints": {"_nova_check_type": ["rebuild"]}, "force_hosts": ["a"], "force_nodes": ["a"]}
        spec = self.spec(image={"hw_architecture": "x86_64"}, **rebuild)
        self.assertEqual(["a"], self.choices(spec))
        self.assertEqual({}, hosts.held_by(spec.instance_uuid))
        explanation = self.refusal(self.spec(image={"hw_architecture": "aarch64"}, **rebuild))
        self.assertEqual({"ImagePropertiesFilter": 1}, explanation["refused_by"])

    def test_an_old_conductor_gets_dictionaries(self):
        self.add_hosts(a=8)
        found = self.manager.select_destinations(self.admin, spec_obj=self.spec())
        self.assertEqual([{"host": "a", "nodename": "a", "limits": {}}], found)

    def test_novas_notifications_are_sent(self):
        self.add_hosts(a=8)
        notifier = self.useFixture(fixtures.NotificationFixture(self))
        self.select()
        expected = ["scheduler.select_destinations.start", "scheduler.select_destinations.end"]
        self.assertEqual(expected, [it.event_type for it in notifier.notifications])
        self.assertEqual(expected, [it["event_type"] for it in notifier.versioned_notifications])


class GroupsTest(CloudTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(a=64, b=8)

    def members(self, policy, count, **rules):
        specs = [self.spec() for _ in range(count)]
        group = hosts.add_group(self.admin, policy, [spec.instance_uuid for spec in specs], **rules)
        for spec in specs:
            spec.instance_group = group.obj_clone()
        return specs

    def race(self, ours, theirs):
        """Another worker decides and claims after we have chosen a host, and before we claim it."""
        claim, rival = Claimer.claim, [SchedulerManager()]

        def overtaken(*arguments):
            if rival:
                self.select(theirs, manager=rival.pop())
            return claim(*arguments)

        with mock.patch.object(Claimer, "claim", overtaken):
            return self.choices(ours)[0]

    def test_members_that_no_host_has_built_yet_count(self):
        *fitting, extra = self.members("anti-affinity", 5, max_server_per_host=2)
        self.assertEqual(
            ["a", "a", "b", "b"], sorted(self.choices(it, manager=SchedulerManager())[0] for it in fitting)
        )
        self.assertEqual({"group": 2}, self.refusal(extra)["refused_by"])

    def test_the_loser_of_a_race_for_a_host_goes_elsewhere(self):
        ours, theirs = self.members("anti-affinity", 2)
        self.assertEqual("b", self.race(ours, theirs))
        self.assertEqual([self.nodes["b"].uuid], list(hosts.held_by(ours.instance_uuid)))

    def test_the_loser_of_a_race_to_seat_an_affinity_group_follows_the_winner(self):
        ours, theirs = self.members("affinity", 2)
        theirs.ignore_hosts = ["a"]
        self.assertEqual("b", self.race(ours, theirs))

    def test_of_two_evacuations_to_one_spare_host_the_loser_keeps_only_its_source(self):
        self.add_hosts(c=8)
        ours, theirs = self.members("anti-affinity", 2)
        for spec, source in ((ours, "b"), (theirs, "c")):
            spec.force_hosts = [source]
            self.select(spec)
            spec.force_hosts, spec.ignore_hosts = None, [source]
        self.assertRaises(exception.NoValidHost, self.race, ours, theirs)
        self.assertEqual([self.nodes["b"].uuid], list(hosts.held_by(ours.instance_uuid)))

    def test_a_member_that_the_request_has_not_heard_of_counts(self):
        ours, theirs = self.members("anti-affinity", 2)
        ours.instance_group.members = [ours.instance_uuid]
        self.assertEqual("b", self.race(ours, theirs))


class OddOnly(filters.BaseHostFilter):
    asked = []

    def host_passes(self, host_state, spec_obj):
        self.asked.append(host_state.host)
        host_state.limits["vcpu"] = 7
        return int(host_state.host[1:]) % 2


class AllButTheSmallest(filters.BaseHostFilter):
    def filter_all(self, host_states, spec_obj):
        return sorted(host_states, key=lambda state: state.free_ram_mb)[1:]


class PrefersLaterNames(weights.BaseHostWeigher):
    def weight_multiplier(self, host_state):
        return 10

    def _weigh_object(self, host_state, spec_obj):
        return int(host_state.host[1:])


class DelegationTest(CloudTestCase):
    def configure(self, cls, count):
        self.flags(available_filters=[f"{__name__}.{cls.__name__}"], group="filter_scheduler")
        self.flags(enabled_filters=[cls.__name__], group="filter_scheduler")
        self.add_hosts(**{f"h{index}": 64 - index for index in range(count)})
        OddOnly.asked.clear()

    def test_an_operators_filter_is_asked_best_first_until_enough_pass_and_its_limits_are_kept(self):
        self.configure(OddOnly, 8)
        spec = self.spec()
        [selections] = self.select(spec)
        self.assertEqual([("h1", 7), ("h3", 7), ("h5", 7)], [(it.service_host, it.limits.vcpu) for it in selections])
        self.assertEqual([f"h{index}" for index in range(6)], OddOnly.asked)
        self.assertEqual({"OddOnly": 3}, self.explain(spec.instance_uuid)["refused_by"])

    def test_a_filter_that_compares_hosts_sees_them_all(self):
        self.configure(AllButTheSmallest, 3)
        self.assertEqual(["h0", "h1"], self.choices())

    def test_an_operators_weigher_is_added_to_novas(self):
        self.configure(OddOnly, 4)
        classes = ["nova.scheduler.weights.ram.RAMWeigher", f"{__name__}.PrefersLaterNames"]
        self.flags(weight_classes=classes, group="filter_scheduler")
        spec = self.spec()
        self.assertEqual(["h3", "h1"], self.choices(spec))
        expected = {"PrefersLaterNames": 10, "RAMWeigher": round(61 / 63, 4)}
        self.assertEqual(expected, self.explain(spec.instance_uuid)["weights"]["h3"])
