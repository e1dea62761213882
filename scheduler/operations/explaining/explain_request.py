"""Explaining what would become of a request."""

from scheduler.datastore.record import PLACED, REFUSED, Record
from scheduler.model import TOPIC_OF, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.explaining.explanation import explain_record, offered_fixes
from scheduler.schema import fields
from scheduler.schema.specs import parse_spec


class ExplainRequest(Operation):
    """A dry run that answers with the explanation, also for a refusal."""

    name = "explain_request"
    arguments = ("kind", "request_spec")
    rule = "place"

    def read(self, args: Json) -> None:
        self.kind = fields.choice(args.get("kind", "instance"), "kind", TOPIC_OF)
        self.spec = parse_spec(args.get("request_spec"), self.kind)
        if self.spec.forced_host:
            self.caller.require("force_host", "force a host through availability_zone")

    def run(self, runtime: Runtime) -> Json:
        store, caller = runtime.store, self.caller
        request = Request(self.kind, "", self.spec, caller.project, deciding.find_near(store, caller, self.spec.near))
        choice = deciding.decide(runtime, request)
        state = PLACED if choice.claim else REFUSED
        record = Record(self.kind, "", state, store.now, caller.project, self.spec, choice.claim, 1, choice.decision)
        explanation = explain_record(record, caller.may("see_fleet"))
        if choice.claim is None:
            explanation["fixes"] = offered_fixes(store, caller, request)
        return explanation
