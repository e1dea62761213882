"""Explaining the latest decision about an id."""

from scheduler.datastore.record import REFUSED
from scheduler.model import Json
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Runtime
from scheduler.operations.explaining.explanation import explain_record, offered_fixes, why_not
from scheduler.schema import fields


class Explain(OnRecord):
    name = "explain"
    arguments = ("kind", "id", "host")

    def read(self, args: Json) -> None:
        super().read(args)
        self.host = fields.name(args["host"], "host") if "host" in args else None

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        record = self.own_record(store)
        explanation = explain_record(record, self.caller.may("see_fleet"))
        if record.spec is None:
            return explanation
        request = deciding.request_again(store, record)
        if record.state == REFUSED:
            explanation["fixes"] = offered_fixes(store, self.caller, request)
        if self.host:
            explanation["why_not"] = why_not(store, self.caller, record, request, self.host)
        return explanation
