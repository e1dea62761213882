"""Changing a pool's settings."""

from typing import Annotated, TypedDict

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from scheduler import limits
from scheduler.engine.registry import POLICIES
from scheduler.model import Json, Pool
from scheduler.operations.base import OnMirror, Operation, Runtime
from scheduler.schema.types import Count, Id, Reason, doc, one_of


class PoolSettings(TypedDict):
    pool: str
    projects: Annotated[list[str] | None, doc("Those that may ask for it, or null if any may.")]
    policy: Annotated[str | None, doc("Null if it follows the configuration.")]
    spare_hosts: Count


class SetPool(Operation):
    """Change a pool's settings. An argument that is left out stays as it was, and null clears it."""

    method = "set_pool"
    on_mirror = OnMirror.LOCAL
    rule = "change_sharing"

    pool: Id
    projects: Annotated[list[Id], Meta(max_length=limits.PROJECTS_IN_POOL)] | UnsetType | None = UNSET
    policy: Annotated[str, one_of(POLICIES)] | UnsetType | None = UNSET
    spare_hosts: Annotated[int, Meta(ge=0, le=limits.SPARE_HOSTS)] | UnsetType | None = UNSET
    dry_run: bool = False
    reason: Reason | None = None

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> PoolSettings:
        changes: Json = {}
        if self.projects is not UNSET:
            changes["projects"] = None if self.projects is None else frozenset(self.projects)
        if self.policy is not UNSET:
            changes["policy"] = self.policy
        if self.spare_hosts is not UNSET:
            changes["spare_hosts"] = self.spare_hosts or 0
        store = runtime.store
        before = store.fleet.pools.get(self.pool, Pool())
        after = replace(before, **changes)
        store.hosts.set_pool(self.pool, after)
        settings = settings_of(self.pool, after)
        store.events.record("changed", "pool", self.pool, settings_of(self.pool, before), settings)
        return settings


def settings_of(name: str, pool: Pool) -> PoolSettings:
    projects = None if pool.projects is None else sorted(pool.projects)
    return {"pool": name, "projects": projects, "policy": pool.policy, "spare_hosts": pool.spare_hosts}
