"""Listing the placements that stand."""

from typing import Annotated, TypedDict

from scheduler.authorization import Caller
from scheduler.datastore.record import decode_record
from scheduler.db import placements
from scheduler.exception import NotFound
from scheduler.model import Json
from scheduler.operations.base import Runtime, authorize_project_view
from scheduler.operations.paging import Listing, Marker, Next
from scheduler.schema.placements import PlacementObject
from scheduler.schema.types import Count, Id, Kind, Name, doc


class ListedPlacement(PlacementObject):
    project: str
    pool: str
    resources: dict[str, Count]
    cluster: str | None
    moving_to: Annotated[str | None, doc("The host at the far end of its move.")]


class PlacementPage(TypedDict):
    placements: list[ListedPlacement]
    next: Next


class ListPlacements(Listing):
    """List the placements that stand."""

    method = "list_placements"
    get_route = "/v1/placements"

    marker: Marker = 0
    kind: Kind | None = None
    host: Name | None = None
    project: Annotated[Id | None, doc("A member may list their own.")] = None

    @classmethod
    def authorize(cls, args: Json, caller: Caller) -> None:
        authorize_project_view(caller, cls.method, args.get("project") if args.get("host") is None else None)

    def run(self, runtime: Runtime) -> PlacementPage:
        store = runtime.store
        if self.host:
            with store.transaction():
                if not store.fleet.named(self.host):
                    raise NotFound(f"host {self.host!r} is not registered")
        with store.database.reading() as connection:
            rows = placements.page(connection, self.marker, self.limit + 1, self.kind, self.host, self.project)
        listed: list[ListedPlacement] = []
        for _, body in rows[: self.limit]:
            record = decode_record(body)
            assert record.claim
            listed.append(
                {
                    **record.placement(),
                    "project": record.project,
                    "pool": record.pool,
                    "resources": record.claim.resources,
                    "cluster": record.cluster,
                    "moving_to": record.move.claim.host if record.move else None,
                }
            )
        return {"placements": listed, "next": rows[self.limit - 1][0] if len(rows) > self.limit else None}
