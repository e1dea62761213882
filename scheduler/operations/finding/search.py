"""Finding hosts, placements and projects."""

from typing import Annotated, TypedDict

from msgspec import Meta

from scheduler.datastore.mirrored import Project, Server
from scheduler.datastore.record import decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.db import placements, search
from scheduler.db.database import Connection
from scheduler.model import TOPIC_OF
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.explaining.responses import RecordState
from scheduler.operations.hosts.base import HostUsage, usage_of
from scheduler.schema.types import Id, Kind, doc


class FoundPlacement(TypedDict):
    kind: Kind
    id: str
    outcome: RecordState
    host: str | None
    project: str


class FoundProject(TypedDict):
    project: str


class SearchResults(TypedDict):
    hosts: list[HostUsage]
    placements: Annotated[list[FoundPlacement], doc("Refused and released ids too.")]
    projects: list[FoundProject]
    complete: Annotated[bool, doc("False if `limit` cut a list short.")]


class Search(Operation):
    """Find the hosts, placements and projects whose name or id contains some text. Exact matches come first."""

    method = "search"
    rule = "see_fleet"
    get_route = "/v1/search"
    is_read_only = True
    is_search = True

    text: Annotated[Id, doc("The case of ASCII letters is ignored.")]
    limit: Annotated[int, Meta(ge=1, le=1000), doc("The most rows in each list.")] = 50

    def run(self, runtime: Runtime) -> SearchResults:
        store, limit = runtime.store, self.limit
        hosts = _hosts(store, self.text, limit + 1)
        with store.database.reading() as connection:
            placed = _placements(connection, self.text, limit + 1)
            projects = _projects(connection, self.text, limit + 1)
        return {
            "hosts": hosts[:limit],
            "placements": placed[:limit],
            "projects": projects[:limit],
            "complete": max(len(hosts), len(placed), len(projects)) <= limit,
        }


def _hosts(store: StateStore, text: str, limit: int) -> list[HostUsage]:
    wanted = text.lower()
    with store.transaction():
        found = [host_state for host_state in store.fleet if wanted in host_state.name.lower()]
        found.sort(key=lambda host_state: (host_state.name != text, host_state.name))
        return [usage_of(host_state, bool(store.fleet.up[host_state.row])) for host_state in found[:limit]]


def _placements(connection: Connection, text: str, limit: int) -> list[FoundPlacement]:
    ids = search.mirrored_ids(connection, Server.kind, text, limit) + search.placement_ids(connection, text, limit)
    rank = {id_: position for position, id_ in enumerate(dict.fromkeys(ids))}
    records = [one for one in map(decode_record, placements.with_ids(connection, list(rank))) if one.kind in TOPIC_OF]
    records.sort(key=lambda record: (record.id != text, rank[record.id], record.kind))
    return [
        {
            "kind": record.kind,
            "id": record.id,
            "outcome": record.state,
            "host": record.claim.host if record.claim else None,
            "project": record.project,
        }
        for record in records
    ]


def _projects(connection: Connection, text: str, limit: int) -> list[FoundProject]:
    ids = search.mirrored_ids(connection, Project.kind, text, limit) + search.project_names(connection, text, limit)
    return [{"project": id_} for id_ in sorted(dict.fromkeys(ids), key=lambda id_: id_ != text)]
