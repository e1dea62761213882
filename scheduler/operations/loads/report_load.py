"""Taking in measured use."""

from typing import Annotated

from msgspec import Meta

from scheduler import limits
from scheduler.datastore import loads
from scheduler.exception import InvalidRequest
from scheduler.operations.base import OnMirror, Operation, Runtime
from scheduler.schema.reader import Input
from scheduler.schema.types import Id, Kind

Measured = Annotated[float, Meta(ge=0, le=limits.AMOUNT)]


class LoadObject(Input):
    """What one placement really uses, in the units of its request."""

    kind: Kind
    id: Id
    resources: Annotated[dict[str, Measured], Meta(max_length=limits.MEASURED_RESOURCES, examples=[{"vcpus": 1.7}])]

    def check(self, field: str) -> None:
        if not self.resources:
            raise InvalidRequest(f'{field}.resources is empty; give what was measured, such as {{"vcpus": 1.7}}')


class ReportLoad(Operation):
    """Store the measured use of placements, in place of their last. Ids that are not placed are ignored."""

    method = "report_load"
    on_mirror = OnMirror.LOCAL
    rule = "change_hosts"
    is_for_agents = True
    is_search = True  # So that it runs outside the fleet's transaction.
    is_quick = True

    loads: Annotated[list[LoadObject], Meta(max_length=limits.LOADS_IN_REPORT)]

    def run(self, runtime: Runtime) -> None:
        store = runtime.store
        loads.write(store.database, {(load.kind, load.id): load.resources for load in self.loads}, store.clock())
