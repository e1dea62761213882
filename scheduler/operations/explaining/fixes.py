"""The fixes that an explanation offers one caller."""

import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from scheduler.authorization import Caller
from scheduler.datastore.state_store import StateStore
from scheduler.engine.fixes import MAX_FIXES, Fix, find_fixes
from scheduler.engine.fleet import Fleet
from scheduler.engine.rules.labels import without
from scheduler.exception import Forbidden, InvalidRequest
from scheduler.model import Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import Runtime
from scheduler.operations.sharing import admission
from scheduler.schema.specs import field_naming_hosts, parse_spec, spec_to_json


def offered_fixes(runtime: Runtime, caller: Caller, request: Request) -> list[Json]:
    """Each has been tried on the configured driver, which may refuse a host that passes every rule."""
    store = runtime.store
    may_change_hosts = caller.may("change_hosts") and caller.may("see_fleet")
    may_raise_quota = caller.may("write") and caller.may("set_project")

    def places(fixed: Request) -> bool:
        try:
            asked = deciding.new_request(store, caller, fixed.kind, fixed.id, fixed.spec, fixed.project)
            return (deciding.decide if may_raise_quota else deciding.decide_new)(runtime, asked).claim is not None
        except (Forbidden, InvalidRequest):
            return False

    request, changes = _as_askable(store.fleet, caller, request)
    with contextlib.suppress(Forbidden):  # Its project may have been given another pool since.
        request = replace(request, pool=admission.pool_for(store, caller, request.kind, request.spec, request.project))
        deciding.prepare_for(store, request)
    fixes = find_fixes(store.engine, request, may_change_hosts, places)
    if caller.may("write") and caller.may("set_pool") and all(fix.changes for fix in fixes):
        fixes += _with_fewer_spares(store.fleet, request, places)
    fixes = [_with_quota(store, request, fix) for fix in fixes]
    smaller = _within_quota(store, request)
    if smaller and all(fix.spec != smaller.spec for fix in fixes) and places(replace(request, spec=smaller.spec)):
        fixes.insert(0, smaller)
    return [
        {
            "summary": ", and ".join([*changes, fix.summary]),
            "messages": fix.messages,
            "start_hosts": fix.start_hosts,
            "request_spec": spec_to_json(fix.spec),
        }
        for fix in fixes[:MAX_FIXES]
    ]


def _with_fewer_spares(fleet: Fleet, request: Request, places: Callable[[Request], bool]) -> list[Fix]:
    """Giving up one of the pool's spare hosts, or else all of them, if that lets the request in."""
    pools, name, spares = fleet.pools, request.pool, fleet.spare_hosts(request.pool)
    try:
        for fewer in dict.fromkeys((spares - 1, 0) if spares else ()):
            fleet.pools = {**pools, name: replace(pools[name], spare_hosts=fewer)}
            if places(request):
                summary = f"lower spare_hosts of pool {name} from {spares} to {fewer}"
                message = {"method": "set_pool", "args": {"pool": name, "spare_hosts": fewer}}
                return [Fix(summary, request.spec, [message], last_resort=True, changes=1)]
    finally:
        fleet.pools = pools
    return []


def _with_quota(store: StateStore, request: Request, fix: Fix) -> Fix:
    """The fix, after raising any quota that its request would pass."""
    needed = admission.quota_needed(store, replace(request, spec=fix.spec))
    if not needed:
        return fix
    quota = store.records.projects.settings(request.project).quota | needed
    message = {"method": "set_project", "args": {"project": request.project, "quota": quota}}
    summary = f"raise the quota of project {request.project} to {_listed(needed)}"
    summary += f", and {fix.summary}" if fix.changes else ""
    return replace(fix, summary=summary, messages=[message, *fix.messages])


def _within_quota(store: StateStore, request: Request) -> Fix | None:
    """Asking for what is left of the quota, if the request passes only limits on its resources."""
    quota, resources = store.records.projects.settings(request.project).quota, request.spec.resources
    needed = admission.quota_needed(store, request)
    left = {name: resources.get(name, 0) - (total - quota[name]) for name, total in needed.items()}
    if not left or min(left.values()) < 1:
        return None
    try:
        spec = parse_spec(spec_to_json(request.spec) | {"resources": resources | left}, request.kind)
    except InvalidRequest:  # It no longer splits over its NUMA nodes.
        return None
    return Fix(f"ask for {_listed(left)}, which the quota has left", spec)


def _listed(amounts: dict[str, int]) -> str:
    return " and ".join(f"{amount} {name}" for name, amount in amounts.items())


def _as_askable(fleet: Fleet, caller: Caller, request: Request) -> tuple[Request, list[str]]:
    """The request less the parts that would be an error if this caller asked today, and what was taken out."""
    spec, changes = request.spec, []
    if spec.near and request.near_host is None:
        spec = replace(spec, near=None)
        changes.append("drop near, whose target is gone")
    if spec.forced_host and not caller.may("force_host"):
        spec = replace(spec, forced_host=None)
        changes.append("do not force a host")
    if field_naming_hosts(spec) and not caller.may("steer_by_host"):
        matches = {field: without(getattr(spec, field), "host") for field in ("require", "forbid", "prefer")}
        spec = replace(spec, near=None if spec.near and spec.near.kind == "host" else spec.near, **matches)
        request = request if spec.near else replace(request, near_host=None)
        changes.append("name no host")
    for terms in spec.groups:
        group = fleet.groups.get((request.project, terms.name))
        if group and (group.policy, group.scope) != (terms.policy, terms.scope):
            spec = replace(spec, groups=tuple(other for other in spec.groups if other != terms))
            changes.append(f"leave group {terms.name}, which now has other terms")
    return replace(request, spec=spec), changes
