"""Listing the placements that stand."""

from scheduler.datastore.record import decode_record
from scheduler.db import placements
from scheduler.exception import NotFound
from scheduler.model import TOPIC_OF, Json
from scheduler.operations.base import Runtime
from scheduler.operations.paging import Listing
from scheduler.schema import fields


class ListPlacements(Listing):
    name = "list_placements"
    get_route = "/v1/placements"
    arguments = ("kind", "host", "marker", "limit")

    def read(self, args: Json) -> None:
        super().read(args)
        self.kind = fields.choice(args["kind"], "kind", TOPIC_OF) if "kind" in args else None
        self.host = fields.name(args["host"], "host") if "host" in args else None

    def run(self, runtime: Runtime) -> Json:
        store, service_ids = runtime.store, None
        if self.host:
            with store.transaction():
                service_ids = [host_state.row for host_state in store.fleet.named(self.host)]
            if not service_ids:
                raise NotFound(f"host {self.host!r} is not registered")
        with store.database.reading() as connection:
            rows = placements.page(connection, self.marker, self.limit + 1, self.kind, service_ids)
        listed = []
        for _, body in rows[: self.limit]:
            record = decode_record(body)
            assert record.claim
            listed.append(
                record.placement()
                | {"project": record.project, "resources": record.claim.resources, "cluster": record.cluster}
                | {"moving_to": record.move and record.move.claim.host}
            )
        return {"placements": listed, "next": rows[self.limit - 1][0] if len(rows) > self.limit else None}
