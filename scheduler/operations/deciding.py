"""The steps that first placements, retries, moves and clusters share."""

from msgspec.structs import replace

from scheduler.authorization import Caller
from scheduler.datastore.driver_store import SchedulerDataStore
from scheduler.datastore.outbox import Cast
from scheduler.datastore.record import RELEASED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Choice, Decision
from scheduler.exception import InvalidRequest, NotFound, NoValidHost, OverQuota, SchedulerError, WillNotSchedule
from scheduler.model import Json, Near, Request, RequestSpec
from scheduler.operations.base import Runtime, own_record
from scheduler.operations.sharing import admission
from scheduler.schema.placements import PlacementObject
from scheduler.schema.specs import spec_to_json

ONWARD_METHOD = {"instance": "run_instance", "volume": "create_volume", "network": "set_network_host"}


def decide(runtime: Runtime, request: Request) -> Choice:
    """Ask the driver. Nothing is claimed yet."""
    store = runtime.store
    prepare_for(store, request)
    data_store = SchedulerDataStore(store.engine, request)
    try:
        runtime.driver.schedule(request, data_store)
    except NoValidHost as refusal:
        return data_store.refusal(str(refusal) or "the driver refused every valid host")
    if data_store.staged is None:
        raise SchedulerError("the driver returned without recording a host or raising NoValidHost")
    return data_store.staged


def new_request(store: StateStore, caller: Caller, kind: str, id_: str, spec: RequestSpec, project: str) -> Request:
    """A request as it binds when first asked: with its pool, and the host that its `near` points to."""
    pool = admission.pool_for(store, caller, kind, spec, project)
    return Request(kind, id_, spec, project, find_near(store, caller, spec.near), pool=pool)


def decide_new(runtime: Runtime, request: Request) -> Choice:
    """As `decide`, for a request that is not placed yet, and so must also fit its project's quota."""
    store = runtime.store
    try:
        admission.check_quota(store, (request,))
    except OverQuota as error:
        return Choice(None, Decision(note=str(error), over_quota=True))
    return decide(runtime, request)


def prepare_for(store: StateStore, request: Request) -> None:
    """Give the fleet what depends on the request: its groups, its pool's instances, and its project's failures."""
    store.hosts.penalise_for(request.project)
    if store.fleet.pools and request.kind == "instance":
        store.records.load_instances(request.pool)
    if request.spec.groups:
        store.records.load_groups([(request.project, terms.name) for terms in request.spec.groups])


def already_placed(record: Record | None, spec: RequestSpec) -> bool:
    """Whether a request repeats one that stands. Raises if its id cannot be placed."""
    if record is None:
        return False
    if record.state == RELEASED:
        raise WillNotSchedule(f"{record.kind} {record.id!r} has been released, and its id cannot be used again yet")
    if record.claim and record.spec != spec:
        raise InvalidRequest(f"{record.kind} {record.id!r} is already placed, with another request_spec")
    return record.claim is not None


def find_near(store: StateStore, caller: Caller, near: Near | None) -> str | None:
    """The host that a new request's `near` points to."""
    if near is None:
        return None
    if near.kind != "host":
        own_record(store, caller, near.kind, near.id)
    host = where_near_points(store, near)
    if host is None:
        raise NotFound(
            f"request_spec.near: {near.kind} {near.id!r} is {'unknown' if near.kind == 'host' else 'not placed'}"
        )
    return host


def where_near_points(store: StateStore, near: Near | None) -> str | None:
    """The host that `near` points to, or None if its target is gone, in which case it no longer applies."""
    if near is None:
        return None
    if near.kind == "host":
        return near.id if store.fleet.named(near.id) else None
    record = store.records.get(near.kind, near.id)
    return record.claim.host if record and record.claim else None


def request_again(store: StateStore, record: Record) -> Request:
    """A stored request as it binds today, with its groups loaded."""
    assert record.spec
    spec = record.current_spec() if record.claim else record.spec
    near_host = where_near_points(store, spec.near)
    request = Request(record.kind, record.id, spec, record.project, near_host, pool=record.pool)
    prepare_for(store, request)
    return request


def without_claims(record: Record, state: str, now: float, why: Decision | None = None) -> Record:
    """The record once it holds nothing. The forwarded arguments go too, as they may hold passwords."""
    return replace(
        record,
        state=state,
        decided_at=now,
        claim=None,
        move=None,
        cluster=None,
        extras={},
        has_secrets=False,
        decision=why or record.decision,
    )


def keep_secrets_for_a_retry(runtime: Runtime, record: Record, secrets: Json) -> None:
    """Store the secrets for a later retry, or drop them if this build is the last attempt."""
    runtime.store.records.keep_secrets(record, secrets if len(record.tried) + 1 < runtime.conf.max_attempts else {})


def forward(
    store: StateStore, record: Record, context: Json, request_spec: object = None, secrets: Json | None = None
) -> PlacementObject:
    """Queue the onward cast of a placed record, and return its placement."""
    assert record.claim
    placement = record.placement()
    if request_spec is None:
        request_spec = spec_to_json(record.current_spec())
    args = {**record.extras, f"{record.kind}_id": record.id, "request_spec": request_spec, "placement": placement}
    if secrets:
        args.update(secrets)
    claim = record.claim
    store.records.send(Cast(claim.topic, claim.host, ONWARD_METHOD[record.kind], args, context, store.now))
    return placement


def count_decision(store: StateStore, kind: str, choice: Choice) -> None:
    store.count(f"placed:{kind}" if choice.claim else f"refused:{kind}:{_known_cause(store, choice.decision)}")


def refusal(request: Request, why: Decision) -> NoValidHost | OverQuota:
    no_host = f"No valid host for {request.kind} {request.id}: {why.summary()}"
    error = OverQuota(why.note) if why.over_quota else NoValidHost(no_host)
    error.cause = why.cause
    return error


def _known_cause(store: StateStore, why: Decision) -> str:
    """The cause to count, or "other" once there are too many: callers choose resource names, which are causes."""
    counters = store.metadata.counters
    known = len(counters) < 200 or any(name.endswith(f":{why.cause}") for name in counters)
    return why.cause if known else "other"
