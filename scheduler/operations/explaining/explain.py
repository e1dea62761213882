"""Explaining the latest decision about an id."""

from typing import Annotated, cast

from scheduler.datastore.record import REFUSED
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Runtime
from scheduler.operations.explaining.explanation import explain_record, offered_fixes, why_not
from scheduler.operations.explaining.responses import Explanation
from scheduler.schema.types import Name, doc


class Explain(OnRecord):
    """Say why an id went where it did, or nowhere."""

    method = "explain"

    host: Annotated[Name | None, doc("Also say why not on this host.")] = None

    def run(self, runtime: Runtime) -> Explanation:
        store = runtime.store
        record = self.own_record(store)
        explanation = explain_record(record, self.caller.may("see_fleet"))
        if record.spec is None:
            return cast(Explanation, explanation)
        request = deciding.request_again(store, record)
        if record.state == REFUSED:
            explanation["fixes"] = offered_fixes(store, self.caller, request)
        if self.host:
            explanation["why_not"] = why_not(store, self.caller, record, request, self.host)
        return cast(Explanation, explanation)
