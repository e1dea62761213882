"""The fixes that an explanation offers one caller."""

from msgspec.structs import replace

from scheduler.authorization import Caller
from scheduler.engine.fixes import find_fixes
from scheduler.engine.fleet import Fleet
from scheduler.engine.rules.labels import without
from scheduler.exception import Forbidden, InvalidRequest
from scheduler.model import Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import Runtime
from scheduler.schema.specs import field_naming_hosts, spec_to_json


def offered_fixes(runtime: Runtime, caller: Caller, request: Request) -> list[Json]:
    """Each has been tried on the configured driver, which may refuse a host that passes every rule."""

    def places(fixed: Request) -> bool:
        try:
            asked = deciding.new_request(runtime.store, caller, fixed.kind, fixed.id, fixed.spec, fixed.project)
            return deciding.decide_new(runtime, asked).claim is not None
        except (Forbidden, InvalidRequest):
            return False

    request, changes = _as_askable(runtime.store.fleet, caller, request)
    may_change_hosts = caller.may("change_hosts") and caller.may("see_fleet")
    return [
        {
            "summary": ", and ".join([*changes, fix.summary]),
            "messages": fix.messages,
            "start_hosts": fix.start_hosts,
            "request_spec": spec_to_json(fix.spec),
        }
        for fix in find_fixes(runtime.store.engine, request, may_change_hosts, places)
    ]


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
