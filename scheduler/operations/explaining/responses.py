"""The explanation that `explain`, `explain_request` and `list_decisions` answer with."""

from typing import Annotated, NotRequired, TypeAlias, TypedDict

from scheduler.datastore.record import STATES
from scheduler.model import Json
from scheduler.operations.mirroring.flavored import Unknown
from scheduler.schema.placements import PlacementObject
from scheduler.schema.specs import SpecJson
from scheduler.schema.types import Count, Kind, Time, doc, one_of

RecordState: TypeAlias = Annotated[str, one_of(STATES)]


class FixMessage(TypedDict):
    method: str
    args: Json


class FixObject(TypedDict):
    """Send its messages, start its hosts, then ask with its request_spec."""

    summary: str
    messages: list[FixMessage]
    start_hosts: Annotated[list[str], doc("Hosts that are down. Start each, or its agent.")]
    request_spec: SpecJson


class WhyNot(TypedDict):
    """Whether one host could take the request today. Names and reasons are for callers who may see the fleet."""

    eligible: bool
    causes: list[str]
    host: NotRequired[str]
    reasons: NotRequired[list[str]]
    summary: NotRequired[str]


class RunnerUp(TypedDict):
    host: NotRequired[str]
    parted_by: Annotated[str | None, doc("The preference that it lost on, or null for a tie.")]


class NearestMissObject(TypedDict):
    host: str
    reasons: list[str]


class Explanation(TypedDict):
    """Counts are from the moment of the decision. Fixes and why_not use today's fleet."""

    kind: Kind
    id: str
    outcome: RecordState
    summary: str
    decided_at: Time
    request_spec: SpecJson | None
    hosts: Count
    refused_by: Annotated[
        dict[str, Count], doc("Each refused host once, under its first cause, in the order of the rules.")
    ]
    fixes: list[FixObject]
    pool: str
    host: NotRequired[str]
    placement: NotRequired[PlacementObject]
    runners_up: NotRequired[list[RunnerUp]]
    moving_to: NotRequired[PlacementObject]
    host_is_fenced: NotRequired[bool]
    project: NotRequired[str]
    tried: NotRequired[list[str]]
    nearest_miss: NotRequired[NearestMissObject | None]
    why_not: NotRequired[WhyNot]
    unknown: NotRequired[Unknown]
