"""`python run_computes.py NOVA_CONF FOLDER...` imports Nova once, which is most of the cost, and forks a compute each.

A live migration waits while the cloud's folder has a file `hold-migrations`. It fails once if there is `fail-SERVER`.
"""

from nova.cmd import compute  # isort: skip (It may have to patch the standard library first.)

import os
import sys
import time
from pathlib import Path

from nova.virt import fake, node

NOVA_CONF, *FOLDERS = map(Path, sys.argv[1:])


class CloudDriver(fake.FakeDriver):
    vcpus, memory_mb, local_gb = 16, 16384, 500

    def get_available_resource(self, nodename):  # FakeDriver's UUID changes with each process.
        return super().get_available_resource(nodename) | {"uuid": node.get_local_node_uuid()}

    def get_nodenames_by_uuid(self, refresh=False):
        return {node.get_local_node_uuid(): self._host}

    def get_host_ip_addr(self):
        return "127.0.0.1"

    def live_migration(self, context, instance, dest, post_method, recover_method, block_migration, migrate_data):
        while NOVA_CONF.with_name("hold-migrations").exists():
            time.sleep(0.1)
        failure = NOVA_CONF.with_name(f"fail-{instance.uuid}")
        if failure.exists():
            failure.unlink()
            recover_method(context, instance, dest, migrate_data)
        else:
            post_method(context, instance, dest, block_migration, migrate_data)

    def post_live_migration(self, context, instance, block_device_info, migrate_data=None):
        self.destroy(context, instance, None)  # FakeDriver leaves a copy on the source.


fake.CloudDriver = CloudDriver
for folder in FOLDERS:
    if pid := os.fork():
        (folder / "pid").write_text(str(pid))
    else:
        sys.argv = ["nova-compute", f"--config-file={NOVA_CONF}", f"--config-file={folder}/compute.conf"]
        sys.exit(compute.main())
for _ in FOLDERS:
    os.wait()
