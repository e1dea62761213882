"""Requests that name a mirrored cloud's flavor and server group."""

from typing import Annotated, NamedTuple, TypeAlias

import msgspec

from scheduler.authorization import Caller
from scheduler.datastore import mirrored
from scheduler.datastore.mirrored import Flavor, ServerGroup
from scheduler.datastore.state_store import StateStore
from scheduler.exception import InvalidRequest, NotFound
from scheduler.model import Json, RequestSpec
from scheduler.schema import fields
from scheduler.schema.merge_patch import patched
from scheduler.schema.specs import parse_spec, spec_to_json
from scheduler.schema.types import Id, doc

FlavorName: TypeAlias = Annotated[Id | None, doc("On a mirror, a flavor's name or id. request_spec then adds to it.")]
GroupName: TypeAlias = Annotated[Id | None, doc("With `flavor`, the name or id of a server group that it would join.")]
Unknown: TypeAlias = Annotated[list[str], doc("What Nova checks for the flavor, and a mirror cannot see.")]


class Flavored(NamedTuple):
    spec: RequestSpec
    project: str
    unknown: list[str]


def check_arguments(flavor: str | None, group: str | None, kind: str | None, request_spec: object) -> None:
    if group and not flavor:
        raise InvalidRequest("server_group goes only with flavor")
    if flavor and kind not in (None, "instance"):
        raise fields.refuse("kind", kind, "a flavor is for an instance")
    if flavor and not isinstance(request_spec, dict | None):
        raise fields.refuse("request_spec", request_spec, "give an object")


def of_flavor(store: StateStore, caller: Caller, name: str, group_name: str | None, more: Json | None) -> Flavored:
    """Inside a transaction. Only a caller who may see the fleet is told of other flavors, or finds others' groups."""
    connection, sees_fleet = store.connection, caller.may("see_fleet")
    if not store.metadata.is_mirror:
        raise NotFound("flavors are known only once an OpenStack cloud is mirrored; run `scheduler openstack sync`")
    flavor = mirrored.find(connection, Flavor, name)
    if flavor is None or not (sees_fleet or flavor.is_public):
        names = [one.name for one in mirrored.every(connection, Flavor).values() if sees_fleet or one.is_public]
        raise NotFound(f"the cloud has no flavor {name!r} ({fields.suggestion(name, sorted(names))})")
    stated, project = spec_to_json(flavor.spec), caller.project
    if group_name:
        group = mirrored.find(connection, ServerGroup, group_name, None if sees_fleet and not project else project)
        if group is None:
            raise NotFound(f"{f'project {project}' if project else 'the cloud'} has no server group {group_name!r}")
        stated["groups"], project = [msgspec.to_builtins(group.terms)], group.project
    fields.encoded(more, "request_spec")  # Bounds its nesting.
    more = {name: value for name, value in (more or {}).items() if value is not None}
    if isinstance(more.get("groups"), list):
        more["groups"] = [*stated.get("groups", ()), *more["groups"]]
    return Flavored(parse_spec(patched(stated, more)), project, list(flavor.unknown))
