"""Starts our manager as Nova's functional tests would. It needs a process in which NumPy is not yet loaded."""

import nova.tests.functional  # noqa: F401  Patches the process for eventlet, so it comes first.

# isort: split
import sys
import tempfile

from nova import context, test
from nova.scheduler import rpcapi
from nova.tests import fixtures
from nova.tests.functional import fixtures as functional_fixtures

from scheduler.cmd.nova import MANAGER
from tests.nova import hosts


class LoadByNameTest(test.TestCase):
    def test_it_answers(self):
        self.assertNotIn("numpy", sys.modules)
        self.flags(state_path=self.enterContext(tempfile.TemporaryDirectory()))
        self.useFixture(functional_fixtures.PlacementFixture())
        node = hosts.add_host(self.cell_mappings["cell1"], "only")
        self.useFixture(fixtures.ServiceFixture("scheduler", host="controller", manager=MANAGER))
        admin = context.get_admin_context()
        spec = hosts.request_spec(admin)
        rpcapi.SchedulerAPI().select_destinations(admin, spec, [spec.instance_uuid], True, True)
        self.assertEqual([node.uuid], list(hosts.held_by(spec.instance_uuid)))
