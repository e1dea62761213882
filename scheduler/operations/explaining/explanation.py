"""Working out an explanation: the stored decision, the fixes, and why not on a given host."""

import msgspec
from msgspec.structs import replace

from scheduler.authorization import Caller
from scheduler.datastore.record import RELEASED, Record, placement_of
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Decision
from scheduler.engine.fixes import find_fixes
from scheduler.model import Json, Request
from scheduler.schema.specs import spec_to_json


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


def why_not(store: StateStore, caller: Caller, record: Record, request: Request, host: str) -> Json:
    request, _ = _as_askable(store, caller, request)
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
    if caller.may("see_fleet"):
        answer |= {"host": host, "reasons": reasons, "summary": f"{host} {summary}"}
    return answer


def offered_fixes(store: StateStore, caller: Caller, request: Request) -> list[Json]:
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
