"""Listing dead letters: the messages that could not be handled or delivered."""

import msgspec

from scheduler.db import dead_letters
from scheduler.model import Json
from scheduler.operations.base import Runtime
from scheduler.operations.paging import Listing


class ListDeadLetters(Listing):
    name = "list_set_aside"
    get_route = "/v1/set_aside"
    arguments = ("limit",)

    def run(self, runtime: Runtime) -> Json:
        with runtime.store.database.reading() as connection:
            rows = dead_letters.latest(connection, self.limit)
        return {"messages": [{"at": at, **msgspec.json.decode(body)} for at, body in rows]}
