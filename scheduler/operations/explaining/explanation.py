"""The part of an explanation that was stored with the decision."""

import msgspec
from msgspec.structs import replace

from scheduler.datastore.record import RELEASED, Record, placement_of
from scheduler.engine.decision import Decision
from scheduler.model import Json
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
        "pool": record.pool,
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
    spec = replace(record.spec, resources=record.claims[-1].resources) if record.claim else record.spec
    return spec_to_json(spec if with_names else replace(spec, forced_host=None))


def _summary(record: Record, why: Decision, with_names: bool) -> str:
    if record.state == RELEASED:
        return "released" if record.spec else "released before it was asked for"
    if record.claim is None:
        return why.summary()
    where = f"on {record.claim.host}"
    if record.move and record.move.claim.resources != record.claim.resources:
        return f"{where}, and being resized on {record.move.claim.host}"
    valid = why.hosts - sum(why.refused_by.values())
    if why.note or not why.hosts:
        return f"{where}: {why.note}" if why.note else where
    if not why.runners_up:
        return f"{where}, the only valid host of {why.hosts}"
    rival, parted_by = why.runners_up[0]
    rival = rival if with_names else "the next"
    margin = f"it beat {rival} on {parted_by}" if parted_by else f"it tied with {rival} and was registered first"
    return f"{where}, best of {valid} valid hosts: {margin}"
