"""Showing how a mirror stands to its cloud."""

from typing import Annotated, TypedDict

from oslo_config import cfg

from scheduler.datastore import cloud_orders
from scheduler.datastore.metadata import MirrorState
from scheduler.operations.base import Operation, Runtime
from scheduler.schema.types import Time, doc


class MirrorAge(TypedDict):
    """On the mirror of an OpenStack cloud, every answer that is an object has this."""

    cloud: str
    synced_at: Annotated[Time | None, doc("When the last whole sync began. Null before the first.")]
    age_seconds: float | None
    execute: Annotated[bool, doc("Whether runs and moves may change the cloud.")]
    error: Annotated[str | None, doc("What went wrong in the last sync, if anything did.")]


class MirrorReport(TypedDict):
    is_mirror: bool
    unknown: Annotated[list[str], doc("What the cloud's APIs do not show, and what is assumed instead.")]
    ordered: Annotated[list[str], doc("Hosts that were enabled, disabled or fenced here, and not yet in Nova.")]


def age_of(conf: cfg.ConfigOpts, state: MirrorState | None, now: float) -> MirrorAge:
    state = state or MirrorState("")
    return {
        "cloud": state.cloud if state.synced_at else conf.openstack.cloud,
        "synced_at": state.synced_at or None,
        "age_seconds": round(max(now - state.synced_at, 0.0), 1) if state.synced_at else None,
        "execute": conf.openstack.execute,
        "error": state.error or None,
    }


class ShowMirror(Operation):
    """Show how fresh the mirror of an OpenStack cloud is, and what it cannot know."""

    method = "show_mirror"
    rule = "see_fleet"
    get_route = "/v1/mirror"
    is_read_only = True

    def run(self, runtime: Runtime) -> MirrorReport:
        metadata = runtime.store.metadata
        return {
            "is_mirror": bool(metadata.is_mirror or runtime.conf.openstack.cloud),
            "unknown": list(metadata.mirror.unknown) if metadata.mirror else [],
            "ordered": sorted(cloud_orders.unconfirmed(runtime.store)),
        }
