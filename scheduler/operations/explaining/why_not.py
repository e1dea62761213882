"""Why the latest decision about an id did not choose a given host."""

from msgspec.structs import replace

from scheduler.authorization import Caller
from scheduler.datastore.record import Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.engine import Engine
from scheduler.model import Json, Request
from scheduler.operations import deciding
from scheduler.operations.sharing import admission


def why_not(store: StateStore, caller: Caller, record: Record, host: str) -> Json:
    """The rules that bound that decision, asked about the host as it is today."""
    request, engine = _as_decided(store, record), store.engine
    host_state = store.hosts.get(host, request.topic)
    with store.fleet.without(*record.claims):
        broken = engine.broken_rules(request, host_state.row)
        refusals = [(rule.cause, rule.why_not(host_state)) for rule in broken] + _other_refusals(store, record, request)
        summary = "; ".join(reason for _, reason in refusals)
        if record.claim and record.claims[-1].host == host:
            is_arriving = record.claim.host != host
            holds = f"is taking it over from {record.claim.host}" if is_arriving else "holds it"
            summary = f"{holds}, but today {summary}" if summary else holds
        elif not refusals:
            summary = _why_passed_over(engine, record, request, host_state.row)
    answer: Json = {"eligible": not refusals, "causes": [cause for cause, _ in refusals]}
    if caller.may("see_fleet"):
        answer |= {"host": host, "reasons": [reason for _, reason in refusals], "summary": f"{host} {summary}"}
    return answer


def _as_decided(store: StateStore, record: Record) -> Request:
    """The request that the latest decision answered: the first one, a retry, or a move."""
    assert record.spec
    why, chosen = record.latest_decision, record.claims[-1] if record.claim else None
    request = replace(deciding.request_again(store, record), tolerant=True)
    spec = replace(record.spec, resources=chosen.resources if chosen else record.spec.resources, forced_host=None)
    if chosen and (terms := why.move):
        return replace(
            request,
            spec=spec,
            moving=True,
            source=terms.source,
            restart=terms.restart,
            dest=terms.dest,
            avoid=frozenset(() if terms.resize else [terms.source]),
            stay_in_cell_of=None if terms.cross_cell else chosen.host,  # The source may have been removed since.
        )
    if chosen and "cell" in why.refused_by:  # A move that the first release decided, which stored no terms.
        return replace(request, spec=spec, moving=True, stay_in_cell_of=chosen.host)
    if record.tried or (chosen and chosen.host != record.spec.forced_host):
        return replace(request, spec=spec, avoid=frozenset(record.tried))
    return replace(request, spec=replace(spec, forced_host=record.spec.forced_host))


def _other_refusals(store: StateStore, record: Record, request: Request) -> list[tuple[str, str]]:
    """Causes and reasons that rule out every host alike."""
    why = record.latest_decision
    if why.refused_its_cluster:
        return [("cluster", f"cannot take it alone, and {why.note}")]
    refusals = []
    if record.claim is None and request.spec.near and request.near_host is None:
        refusals.append(("near", "cannot be near a target that is gone"))
    if record.claim is None and (over_quota := admission.quota_refusal(store, [request])):
        refusals.append(("quota", f"cannot take it while {over_quota}"))
    return refusals


def _why_passed_over(engine: Engine, record: Record, request: Request, row: int) -> str:
    """For a host that passes every rule."""
    why = record.latest_decision
    if record.claim is None:
        return f"passes every rule, but {why.note}" if why.note and not why.over_quota else "could take it today"
    if why.note:
        return f"could take it, but {why.note}"
    evaluation = engine.evaluate(request)
    [best] = evaluation.best()
    if best != row:
        lost_on = evaluation.parted_by(best, row) or "the order of registration"
        return f"could take it, and today ranks below {engine.fleet[best].name} on {lost_on}"
    winner, runners_up, host = record.claims[-1].host, dict(why.runners_up), engine.fleet[row].name
    if host not in runners_up:
        return f"could take it, and is the best host today, but was not when {winner} was chosen"
    lost_on = runners_up[host] or "the order of registration"
    return f"could take it, and is the best host today, but then ranked below {winner} on {lost_on}"
