"""Why a request went where it did, or nowhere."""

import msgspec
from msgspec.structs import replace

from scheduler.datastore.record import PLACED, REFUSED, RELEASED, Record, placement_of
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Decision
from scheduler.engine.fixes import find_fixes
from scheduler.model import TOPIC_OF, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Operation, Runtime
from scheduler.policy import Caller
from scheduler.schema import fields
from scheduler.schema.specs import parse_spec, spec_to_json


class Explain(OnRecord):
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
            explanation["fixes"] = _fixes(store, self.caller, request)
        if self.host:
            explanation["why_not"] = self._why_not(
                store, record, _as_askable(store, self.caller, request)[0], self.host
            )
        return explanation

    def _why_not(self, store: StateStore, record: Record, request: Request, host: str) -> Json:
        host_state, engine = store.hosts.get(host, request.topic), store.engine
        store.fleet.give_back(*record.claims)  # It must not stand in its own way.
        try:
            broken = engine.broken_rules(request, host_state.row)
            reasons = [rule.why_not(host_state) for rule in broken]
            summary = "; ".join(reasons)
            if record.claim and record.claim.host == host:
                summary = "holds it" + (f", but today {summary}" if summary else "")
            elif not broken:
                evaluation = engine.evaluate(request)
                [best] = evaluation.best()
                lost_on = evaluation.parted_by(best, host_state.row) or "the order of registration"
                behind = f"ranks below {store.fleet[best].name} on {lost_on}"
                summary = f"could take it, and today {'ranks first' if best == host_state.row else behind}"
        finally:
            store.fleet.take(*record.claims)
        answer: Json = {"eligible": not broken, "causes": [rule.cause for rule in broken]}
        if self.caller.may("see_fleet"):
            answer |= {"host": host, "reasons": reasons, "summary": f"{host} {summary}"}
        return answer


class ExplainRequest(Operation):
    """A dry run that answers with the explanation, also for a refusal."""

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
            explanation["fixes"] = _fixes(store, caller, request)
        return explanation


def explain_record(record: Record, with_names: bool) -> Json:
    """What was stored at the moment of the decision. Without `with_names`, no host but its own is named."""
    why = record.decision or Decision()
    explanation: Json = {
        "kind": record.kind,
        "id": record.id,
        "outcome": record.state,
        "summary": _summary(record, why, with_names),
        "decided_at": record.decided_at,
        "request_spec": _shown_spec(record, with_names),
        "hosts": why.hosts,
        "refused_by": dict(why.refused_by),
        "fixes": [],
    }
    if record.claim:
        explanation |= {"host": record.claim.host, "placement": record.placement()}
        explanation["runners_up"] = [
            {"host": host, "parted_by": parted_by} if with_names else {"parted_by": parted_by}
            for host, parted_by in why.runners_up
        ]
    if record.move:
        explanation["moving_to"] = placement_of(record.move.claim, record.move.generation)
    if with_names:
        explanation |= {"project": record.project, "tried": list(record.tried)}
        explanation["nearest_miss"] = msgspec.to_builtins(why.nearest_miss)
    return explanation


def _shown_spec(record: Record, with_names: bool) -> Json | None:
    if record.spec is None:
        return None
    return spec_to_json(record.spec if with_names else replace(record.spec, forced_host=None))


def _summary(record: Record, why: Decision, with_names: bool) -> str:
    if record.state == RELEASED:
        return "released" if record.spec else "released before it was asked for"
    if record.claim is None:
        return why.summary()
    valid = why.hosts - sum(why.refused_by.values())
    if why.note or not why.hosts:
        return f"on {record.claim.host}" + (f": {why.note}" if why.note else "")
    if not why.runners_up:
        return f"on {record.claim.host}, the only valid host of {why.hosts}"
    rival, parted_by = why.runners_up[0]
    rival = rival if with_names else "the next"
    margin = f"it beat {rival} on {parted_by}" if parted_by else f"it tied with {rival} and was registered first"
    return f"on {record.claim.host}, best of {valid} valid hosts: {margin}"


def _fixes(store: StateStore, caller: Caller, request: Request) -> list[Json]:
    request, changes = _as_askable(store, caller, request)
    return [
        {
            "summary": ", and ".join([*changes, fix.summary]),
            "messages": fix.messages,
            "request_spec": spec_to_json(fix.spec),
        }
        for fix in find_fixes(store.engine, request, caller.may("change_hosts") and caller.may("see_fleet"))
    ]


def _as_askable(store: StateStore, caller: Caller, request: Request) -> tuple[Request, list[str]]:
    """The request less the parts that would be an error if this caller asked today, and what was taken out."""
    spec, changes = request.spec, []
    if spec.near and request.near_host is None:
        spec = replace(spec, near=None)
        changes.append("drop near, whose target is gone")
    if spec.forced_host and not caller.may("force_host"):
        spec = replace(spec, forced_host=None)
        changes.append("do not force a host")
    for terms in spec.groups:
        group = store.fleet.groups.get((request.project, terms.name))
        if group and (group.policy, group.scope) != (terms.policy, terms.scope):
            spec = replace(spec, groups=tuple(other for other in spec.groups if other != terms))
            changes.append(f"leave group {terms.name}, which now has other terms")
    return replace(request, spec=spec), changes
