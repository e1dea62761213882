"""Which pool a new request goes to, and whether its project may have it."""

import math
from collections.abc import Iterable, Mapping

from scheduler.authorization import Caller
from scheduler.datastore.project_store import Usage, add_to, exactly, quota_usage
from scheduler.datastore.state_store import StateStore
from scheduler.exception import Forbidden, OverQuota
from scheduler.model import DEFAULT_POOL, TOPIC_OF, WHOLE_DEVICE, Claim, HeldDevices, Request, RequestSpec


def pool_for(store: StateStore, caller: Caller, kind: str, spec: RequestSpec, project: str) -> str:
    """The pool that it names, or else its forced host's, an instance's project's, or the default."""
    forced = spec.forced_host and store.fleet.find(spec.forced_host, TOPIC_OF[kind])
    own = store.records.projects.settings(project).pool
    name = spec.pool or (forced.host.pool if forced else own if own and kind == "instance" else DEFAULT_POOL)
    pool = store.fleet.pools.get(name)
    is_open = pool is None or pool.projects is None or project in pool.projects or name == own
    if not is_open and not caller.may("use_any_pool"):
        raise Forbidden(f"the pool {name!r} is not open to {_named(project)}")
    return name


def demand_of(request: Request) -> Usage:
    """What the request would count against a quota, wherever it went."""
    spec = request.spec
    devices = tuple([HeldDevices(wanted.kind, wanted.count, share=wanted.share) for wanted in spec.pci])
    return quota_usage([Claim(request.kind, request.id, "", spec.resources, pci=devices)])


def check_quota(store: StateStore, requests: Iterable[Request]) -> None:
    """Raise `OverQuota` unless the projects of these new requests can have all of them."""
    wanted: dict[str, Usage] = {}
    for request in requests:
        if store.records.projects.settings(request.project).quota:
            add_to(wanted.setdefault(request.project, {}), demand_of(request))
    for project, amounts in wanted.items():
        check_growth(store, project, amounts)


def quota_refusal(store: StateStore, requests: Iterable[Request]) -> OverQuota | None:
    try:
        check_quota(store, requests)
    except OverQuota as error:
        return error
    return None


def check_growth(store: StateStore, project: str, amounts: Mapping[str, float]) -> None:
    """Only what grows is checked, so a project that is over one quota can still shrink, or use another."""
    projects = store.records.projects
    quota = projects.settings(project).quota
    for name, amount in amounts.items():
        if name in quota and amount > 0 and exactly((used := projects.used_of(project, name)) + amount) > quota[name]:
            raise OverQuota(
                f"{_named(project)} is over its quota of {name}: "
                f"it uses {used} of {quota[name]}, and asks for {amount} more"
            )


def quota_needed(store: StateStore, request: Request) -> dict[str, int]:
    """Each limit that the request would pass, with the least that would let it in."""
    projects = store.records.projects
    quota, used = projects.settings(request.project).quota, projects.used(request.project)
    totals = {name: exactly(used.get(name, 0) + amount) for name, amount in demand_of(request).items() if name in quota}
    return {name: math.ceil(total) for name, total in totals.items() if total > quota[name]}


def copies_within_quota(store: StateStore, request: Request) -> int | None:
    """How many more of the request its project may have, or None if no quota limits that."""
    projects = store.records.projects
    quota, used = projects.settings(request.project).quota, projects.used(request.project)
    limited = [(name, amount) for name, amount in demand_of(request).items() if name in quota]
    left = [(max(quota[name] - used.get(name, 0), 0), amount) for name, amount in limited]
    return min((round(room * WHOLE_DEVICE) // round(amount * WHOLE_DEVICE) for room, amount in left), default=None)


def _named(project: str) -> str:
    return f"project {project!r}" if project else "a caller with no project"
