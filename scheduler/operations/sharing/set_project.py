"""Changing a project's pool and quota."""

from typing import Annotated, TypedDict

from msgspec import UNSET, UnsetType

from scheduler.operations.base import Operation, Runtime
from scheduler.schema.types import Count, Id, Reason, Resources, doc


class ProjectUsage(TypedDict):
    project: str
    pool: Annotated[str | None, doc("Where its instances go when they name no pool.")]
    used: Annotated[dict[str, Count | float], doc("A share of a device counts as a fraction of one.")]
    quota: dict[str, Count]


class SetProject(Operation):
    """Change a project's pool or quota. An argument that is left out stays as it was, and null clears it."""

    method = "set_project"
    rule = "change_sharing"

    project: Id
    pool: Id | UnsetType | None = UNSET
    quota: Annotated[Resources, doc("Its whole quota: resources, device kinds and instances.")] | UnsetType | None = (
        UNSET
    )
    dry_run: bool = False
    reason: Reason | None = None

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> ProjectUsage:
        projects = runtime.store.records.projects
        before = projects.settings(self.project)
        pool = before.pool if self.pool is UNSET else self.pool
        quota = before.quota if self.quota is UNSET else self.quota or {}
        if (pool, quota) != (before.pool, before.quota):
            projects.change_settings(self.project, pool, quota)
            old, new = {"pool": before.pool, "quota": before.quota}, {"pool": pool, "quota": quota}
            runtime.store.events.record("changed", "project", self.project, old, new, self.project)
        return {"project": self.project, "pool": pool, "used": projects.used(self.project), "quota": dict(quota)}
