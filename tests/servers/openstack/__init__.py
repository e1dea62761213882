"""A real, multi-process OpenStack cloud on loopback.

Real: MariaDB, RabbitMQ, Keystone, Placement, nova-api, the conductor, a scheduler, and a nova-compute for each host,
with the fake virt driver. Glance and Neutron are stubs, so servers have no network.

Keystone and Placement run from the virtualenv whose bin folder is in SCHEDULER_TEST_OPENSTACK, and Nova from that in
SCHEDULER_TEST_NOVA. Each defaults to the one before, and the first to this interpreter's.
"""

from tests.servers.openstack.cloud import Cloud

__all__ = ["Cloud"]
