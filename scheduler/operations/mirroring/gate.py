"""Which changes a mirror refuses."""

from oslo_config import cfg

from scheduler.operations.base import OnMirror, Operation


def why_refused(conf: cfg.ConfigOpts, method: type[Operation]) -> str | None:
    """Why a mirror does not let this method change anything, or None if it does."""
    if method.on_mirror is OnMirror.REFUSED:
        return (
            f"{method.method} is refused, as this is the mirror of an OpenStack cloud: there, Nova places servers "
            "and defines hosts. Make the change through OpenStack, and the next sync shows it"
        )
    if method.on_mirror is OnMirror.ACTS and not conf.openstack.execute:
        return f"{method.method} would change the cloud; set [openstack] execute = true to allow that"
    return None
