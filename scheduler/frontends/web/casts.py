"""The routes by which a host with no broker takes its onward casts."""

from typing import Annotated, TypedDict

import msgspec
from falcon import Request, Response
from msgspec import Meta

from scheduler import limits
from scheduler.frontends.web.contexts import caller_context
from scheduler.frontends.web.methods import read_body
from scheduler.manager import SchedulerManager
from scheduler.model import Json
from scheduler.schema.placements import PlacementObject
from scheduler.schema.reader import Input, read_arguments
from scheduler.schema.types import Name, Time, Topic, doc, reference_to

MAX_ACKNOWLEDGED = 1000


class CastsQuery(Input, kw_only=True):
    """The batches of casts that wait for a host. They come again until acknowledged."""

    topic: Topic = "compute"
    host: Name


_WITH_PLACEMENT = {"required": ["placement"], "properties": {"placement": reference_to(PlacementObject)}}


class CastObject(TypedDict):
    topic: Topic
    host: str
    method: Annotated[str, doc("run_instance, create_volume, set_network_host or move.")]
    args: Annotated[Json, Meta(extra_json_schema=_WITH_PLACEMENT)]
    context: Json
    created_at: Time


class CastBatch(TypedDict):
    id: str
    casts: list[CastObject]


class WaitingCasts(TypedDict):
    parcels: list[CastBatch]


class Acknowledgement(CastsQuery, kw_only=True):
    """Delete batches of casts that a host has taken."""

    batch_ids: Annotated[list[Name], Meta(max_length=MAX_ACKNOWLEDGED)] = msgspec.field(name="parcels")


class Casts:
    def __init__(self, manager: SchedulerManager) -> None:
        self._manager = manager
        self._outbox = manager.outbox

    def on_get(self, request: Request, response: Response) -> None:
        self._authorize(request)
        query = read_arguments(CastsQuery, request.params, "the query")
        response.data = msgspec.json.encode({"parcels": self._outbox.waiting_for(query.topic, query.host)})

    def on_post_acknowledge(self, request: Request, response: Response) -> None:
        self._authorize(request)
        taken = read_arguments(Acknowledgement, read_body(request, limits.MESSAGE_BYTES), "the body")
        self._outbox.acknowledge(taken.topic, taken.host, taken.batch_ids)
        response.data = b"null"

    def _authorize(self, request: Request) -> None:
        self._manager.authorize(
            "act_as_host", "take casts, which hold every project's requests", caller_context(request)
        )
