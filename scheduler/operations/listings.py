"""Paged listings. A page's `next`, unless null, is the `marker` of the page after."""

import itertools

import msgspec

from scheduler.datastore.record import STATES, decode_record
from scheduler.db import dead_letters, placements
from scheduler.exception import NotFound
from scheduler.model import TOPIC_OF, Json
from scheduler.operations.base import Operation, Runtime, read_limit, read_topic
from scheduler.operations.explaining import explain_record
from scheduler.schema import fields


class Listing(Operation):
    rule = "see_fleet"
    is_search = True

    def read(self, args: Json) -> None:
        self.limit = read_limit(args, 1000)
        self.marker = fields.amount(args.get("marker", 0), "marker")


class ListHosts(Listing):
    arguments = ("topic", "zone", "marker", "limit")

    def read(self, args: Json) -> None:
        super().read(args)
        self.topic = read_topic(args) if "topic" in args else None
        self.zone = fields.name(args["zone"], "zone") if "zone" in args else None

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        with store.transaction():
            matching = (
                host_state
                for host_state in filter(None, store.fleet.host_states[self.marker :])
                if self.topic in (None, host_state.host.topic) and self.zone in (None, host_state.host.zone)
            )
            page = [host_state.copy() for host_state in itertools.islice(matching, self.limit + 1)]
            up = store.fleet.up.tolist()
        return {
            "hosts": [host_state.describe(up[host_state.row]) for host_state in page[: self.limit]],
            "next": page[-1].row if len(page) > self.limit else None,
        }


class ListPlacements(Listing):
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


class ListDecisions(Operation):
    """Each id's latest decision, newest first."""

    arguments = ("id", "outcome", "limit")
    rule = "see_fleet"
    is_search = True

    def read(self, args: Json) -> None:
        self.limit = read_limit(args, 100)
        self.id = fields.identifier(args["id"], "id") if "id" in args else None
        self.states = [fields.choice(args["outcome"], "outcome", STATES)] if "outcome" in args else STATES

    def run(self, runtime: Runtime) -> Json:
        with runtime.store.database.reading() as connection:
            if self.id:
                bodies = list(placements.with_ids(connection, [self.id]))
            else:
                bodies = [body for state in self.states for body in placements.latest(connection, state, self.limit)]
        records = [one for one in map(decode_record, bodies) if one.state in self.states and one.kind in TOPIC_OF]
        records.sort(key=lambda record: -record.decided_at)
        return {"decisions": [explain_record(record, with_names=True) for record in records[: self.limit]]}


class ListSetAside(Listing):
    arguments = ("limit",)

    def run(self, runtime: Runtime) -> Json:
        with runtime.store.database.reading() as connection:
            rows = dead_letters.latest(connection, self.limit)
        return {"messages": [{"at": at, **msgspec.json.decode(body)} for at, body in rows]}
