"""Listing dead letters: the messages that could not be handled or delivered."""

from typing import Annotated, TypedDict, cast

import msgspec

from scheduler.db import dead_letters
from scheduler.operations.base import Runtime
from scheduler.operations.paging import Listing
from scheduler.schema.types import Time, doc


class DeadLetterObject(TypedDict):
    at: Time
    method: str
    args: Annotated[dict[str, str], doc("Only those that tell which message it was.")]
    request_id: str
    error: str
    cause: str


class DeadLetterPage(TypedDict):
    messages: list[DeadLetterObject]


class ListDeadLetters(Listing):
    """List the casts that could not be handled or delivered, newest first."""

    method = "list_set_aside"
    get_route = "/v1/set_aside"

    def run(self, runtime: Runtime) -> DeadLetterPage:
        with runtime.store.database.reading() as connection:
            rows = dead_letters.latest(connection, self.limit)
        return {"messages": [cast(DeadLetterObject, {"at": at, **msgspec.json.decode(body)}) for at, body in rows]}
