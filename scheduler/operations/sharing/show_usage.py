"""Showing what projects use, against their quotas."""

from typing import TypedDict

from scheduler.authorization import Caller
from scheduler.datastore.project_store import ProjectStore, all_projects
from scheduler.datastore.undo_log import UndoLog
from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime, authorize_project_view
from scheduler.operations.sharing.set_project import ProjectUsage
from scheduler.schema.types import Id


class UsageReport(TypedDict):
    projects: list[ProjectUsage]


class ShowUsage(Operation):
    """Show what one project uses and may use, or every project. A member sees only their own."""

    method = "show_usage"
    rule = "see_fleet"
    get_route = "/v1/usage"
    is_read_only = True
    is_search = True
    is_quick = True

    project: Id | None = None

    @classmethod
    def authorize(cls, args: Json, caller: Caller) -> None:
        authorize_project_view(caller, cls.method, args.get("project") or caller.project)

    def run(self, runtime: Runtime) -> UsageReport:
        name = self.project or (None if self.caller.may(self.method) else self.caller.project)
        with runtime.store.database.reading() as connection:
            found = {name: ProjectStore(connection, UndoLog()).settings(name)} if name else all_projects(connection)
        return {
            "projects": [
                {"project": name, "pool": one.pool, "used": one.used, "quota": one.quota} for name, one in found.items()
            ]
        }
