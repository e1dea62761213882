"""Servers and projects by name as well as by id, in every method's arguments and answers."""

import re
from collections.abc import Iterator
from typing import Any

from scheduler.authorization import Caller
from scheduler.datastore import mirrored
from scheduler.datastore.mirrored import Project, Server
from scheduler.db import mirrored as queries
from scheduler.db.database import Connection
from scheduler.exception import InvalidRequest
from scheduler.model import Json
from scheduler.schema import fields

_ID = re.compile(r"\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b")
_USERS_OWN = ("request_spec", "labels", "definition", "changes", "hints", "args", "resources", "used", "quota")


def with_ids(connection: Connection, args: Json, caller: Caller, kind: str | None) -> Json:
    """`kind` is that of an `id` that comes with none. Who may not see the fleet learns no other project's names."""
    own = None if caller.may("see_fleet") else caller.project
    if args.get("kind", kind) == "instance" and _is_name(args.get("id")):
        server = mirrored.find(connection, Server, args["id"], own)
        args = args | {"id": server.id} if server else args
    if own is None and _is_name(args.get("project")):
        return args | {"project": project_id(connection, args["project"])}
    if own and any(name == args.get("project") for _, _, name in queries.names(connection, [own])):
        return args | {"project": own}
    return args


def project_id(connection: Connection, word: str) -> str:
    project = mirrored.find(connection, Project, word)
    return project.id if project else word


def add_names(connection: Connection, answer: Json) -> None:
    """Put `name` beside each server's id, `project_name` beside each project's, and both into the audit's words."""
    objects = list(_objects(answer))
    ids = {one[key] for one in objects for key in ("id", "project") if isinstance(one.get(key), str)}
    breaches = answer.get("breaches", ())
    ids.update(id_ for breach in breaches for id_ in _ID.findall(f"{breach['subject']} {breach['detail']}"))
    names = {(kind, id_): name for kind, id_, name in queries.names(connection, sorted(ids))}
    for one in objects:
        if one.get("kind") == "instance" and (name := names.get((Server.kind, one.get("id", "")))):
            one["name"] = name
        if name := names.get((Project.kind, one.get("project", ""))):
            one["project_name"] = name

    def named(match: re.Match[str]) -> str:
        name = names.get((Server.kind, match[0])) or names.get((Project.kind, match[0]))
        return f"{match[0]} ({name})" if name and not match.string.startswith("@", match.end()) else match[0]

    for breach in breaches:
        breach.update({key: _ID.sub(named, breach[key]) for key in ("subject", "detail")})


def _objects(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key not in _USERS_OWN]
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list):
                yield from _objects(item)


def _is_name(value: object) -> bool:
    """Anything else is refused later, in the method's own words."""
    try:
        return bool(fields.name(value, "name"))
    except InvalidRequest:
        return False
