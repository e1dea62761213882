"""Our manager inside Nova's fixtures: real Placement, databases and filters, and hosts that are only rows.

Files named check_*.py need Nova, which patches the whole process. So stestr does not find them: `tox -e nova` does.
"""

import nova.tests.functional  # noqa: F401  Patches the process for eventlet, so it comes first.

# isort: split
import tempfile
from pathlib import Path

from nova import context, exception, objects, test
from nova.scheduler import manager as stock
from nova.tests.functional import fixtures as functional_fixtures
from oslo_messaging import ExpectedException

from scheduler.frontends.nova.manager import SchedulerManager

# isort: split
from scheduler.engine.registry import POLICIES
from scheduler.frontends.nova.records import explain
from tests.nova import hosts, speedups

speedups.share_compiled_sql()


class CloudTestCase(test.TestCase):
    NUMBER_OF_CELLS = 2

    def setUp(self):
        super().setUp()
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.conf_file = home / "nova.conf"
        self.conf_file.write_text(f"[DEFAULT]\nstate_path = {home}\n")
        self.flags(state_path=str(home), service_down_time=3600)
        self.flags(io_ops_weight_multiplier=0, group="filter_scheduler")  # Or each choice would reorder the next.
        self.placement = self.useFixture(functional_fixtures.PlacementFixture())
        self.admin = context.get_admin_context()
        self.nodes = {}
        self._manager = None

    @property
    def manager(self):
        """Started on first use, so that a test can set options before."""
        self._manager = self._manager or SchedulerManager()
        return self._manager

    def pack_by(self, policy):
        self.manager._policy = POLICIES[policy]()

    def stock_manager(self):
        return stock.SchedulerManager()

    def add_hosts(self, cell="cell1", **memory_by_name):
        """Nova's weighers prefer the host with most memory."""
        for name, gigabytes in memory_by_name.items():
            self.add_host(name, cell, memory_mb=gigabytes * 1024)

    def add_host(self, name, cell="cell1", **options):
        self.nodes[name] = hosts.add_host(self.cell_mappings[cell], name, **options)
        return self.nodes[name]

    def change_service(self, name, **columns):
        service = objects.Service.get_by_compute_host(self.nodes[name]._context, name)
        service.update(columns)
        service.save()

    def add_aggregate(self, names, **metadata):
        aggregate = objects.Aggregate(self.admin, name="-".join([*names, *metadata]), metadata=metadata)
        aggregate.create()
        for name in names:
            aggregate.add_host(name)
            known = hosts.placement("get", f"/resource_providers/{self.nodes[name].uuid}/aggregates")["aggregates"]
            hosts.set_on_provider(self.nodes[name].uuid, "aggregates", [*known, aggregate.uuid])
        if self._manager:
            self.manager.update_aggregates(self.admin, [aggregate])
        return aggregate

    def spec(self, **options):
        return hosts.request_spec(self.admin, **options)

    def select(self, spec=None, instances=None, manager=None, caller=None):
        """For each instance, its Selection and its alternates."""
        spec = spec or self.spec()
        arguments = {"spec_obj": spec, "instance_uuids": instances or [spec.instance_uuid]}
        try:
            return (manager or self.manager).select_destinations(
                caller or self.admin, **arguments, return_objects=True, return_alternates=True
            )
        except ExpectedException as wrapped:
            raise wrapped.exc_info[1] from None

    def choices(self, spec=None, **options):
        return [selection.service_host for selection in self.select(spec, **options)[0]]

    def refusal(self, spec, instances=None):
        """The explanation of a request that must be refused, and must leave no claim."""
        self.assertRaises(exception.NoValidHost, self.select, spec, instances)
        for instance in instances or [spec.instance_uuid]:
            self.assertEqual({}, hosts.held_by(instance))
        return self.explain(spec.instance_uuid)

    def explain(self, instance):
        self.manager.recorder.flush()
        return explain([str(self.conf_file)], instance)
