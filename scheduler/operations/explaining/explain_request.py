"""Explaining what would become of a request."""

from typing import cast

from scheduler.datastore.record import PLACED, REFUSED, Record
from scheduler.model import Json
from scheduler.operations import deciding
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.explaining.explanation import explain_record
from scheduler.operations.explaining.fixes import offered_fixes
from scheduler.operations.explaining.responses import Explanation
from scheduler.operations.mirroring import flavored
from scheduler.operations.mirroring.flavored import FlavorName, GroupName
from scheduler.schema.specs import SpecJson, parse_spec
from scheduler.schema.types import Kind


class ExplainRequest(Operation):
    """Say whether a request would place, and why. It changes nothing, and a refusal is an answer too."""

    method = "explain_request"
    rule = "place"
    is_read_only = True

    kind: Kind = "instance"
    request_spec: SpecJson | None = None
    flavor: FlavorName = None
    server_group: GroupName = None

    def check(self, args: Json) -> None:
        flavored.check_arguments(self.flavor, self.server_group, self.kind, self.request_spec)
        if not self.flavor:
            self.spec = parse_spec(self.request_spec, self.kind)
            self.authorize_forced_host(self.spec)

    def run(self, runtime: Runtime) -> Explanation:
        store, caller = runtime.store, self.caller
        project, unknown = caller.project, list[str]()
        if self.flavor:
            self.spec, project, unknown = flavored.of_flavor(
                store, caller, self.flavor, self.server_group, self.request_spec
            )
            self.authorize_forced_host(self.spec)
        request = deciding.new_request(store, caller, self.kind, "", self.spec, project)
        choice = deciding.decide_new(runtime, request)
        state = PLACED if choice.claim else REFUSED
        record = Record(
            self.kind,
            "",
            state,
            store.now,
            project,
            self.spec,
            choice.claim,
            1,
            choice.decision,
            pool=request.pool,
        )
        explanation = explain_record(record, caller.may("see_fleet"))
        if choice.claim is None:
            explanation["fixes"] = offered_fixes(runtime, caller, request)
        if unknown:
            explanation["unknown"] = unknown
        return cast(Explanation, explanation)
