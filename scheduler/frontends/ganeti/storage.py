"""Which disks the nodes' figures for space are about.

Ganeti asks the nodes about one disk template: that of the instance which is allocated or relocated, or else the
cluster's first. For storage that is neither LVM nor local files, it sends zeros.
"""

from scheduler.frontends.ganeti.protocol import Allocate, InputMessage, MultiAllocate

LVM = frozenset(["drbd", "plain"])
FILE = frozenset(["file"])
SHARED = frozenset(["diskless", "sharedfile", "rbd", "ext", "gluster"])

DRBD_METADATA_MB = 128


def reported_templates(message: InputMessage) -> frozenset[str]:
    request = message.request
    if isinstance(request, Allocate) and request.disk_template in LVM:
        return LVM
    if not any(report.total_disk for report in message.reports.values()):
        return frozenset()
    if isinstance(request, Allocate):
        return FILE if request.disk_template in FILE else LVM
    # The message does not say which template is the cluster's first. It is taken to be one that is in use.
    instances = [*message.instances.values(), *(request.instances if isinstance(request, MultiAllocate) else ())]
    in_use = {template for instance in instances for template in instance.templates}
    return FILE if in_use & FILE and not in_use & LVM else LVM
