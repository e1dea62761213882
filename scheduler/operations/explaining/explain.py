"""Explaining the latest decision about an id."""

from typing import Annotated, cast

from scheduler.datastore.record import REFUSED
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Runtime
from scheduler.operations.explaining.explanation import explain_record
from scheduler.operations.explaining.fixes import offered_fixes
from scheduler.operations.explaining.responses import Explanation
from scheduler.operations.explaining.why_not import why_not
from scheduler.schema.types import Name, doc


class Explain(OnRecord):
    """Say why an id went where it did, or nowhere."""

    method = "explain"
    is_for_agents = True
    is_read_only = True

    host: Annotated[Name | None, doc("Also say why not on this host.")] = None

    def run(self, runtime: Runtime) -> Explanation:
        store = runtime.store
        record = self.own_record(store)
        explanation = explain_record(record, self.caller.may("see_fleet"))
        if record.spec is None:
            return cast(Explanation, explanation)
        if record.claim and store.fleet.state_of(record.claim).host.fenced:
            explanation["host_is_fenced"] = True
        # What would let one member in need not let its cluster in.
        if record.state == REFUSED and not record.latest_decision.refused_its_cluster:
            explanation["fixes"] = offered_fixes(runtime, self.caller, deciding.request_again(store, record))
        if self.host:
            explanation["why_not"] = why_not(store, self.caller, record, self.host)
        return cast(Explanation, explanation)
