"""Asks the sources for a request's criteria. Clouds ask for the same few shapes, so most answers are remembered."""

from collections.abc import Sequence
from typing import ClassVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler.engine import registry
from scheduler.engine.criteria import Preference, Reads, Rule, Source
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.pipeline import Query
from scheduler.model import Request

MAX_CACHED_SPEC_BYTES = 2048  # A cache would keep a larger spec's values alive, and it is unlikely to come again.
MAX_SHAPES = 1024

_encode = msgspec.json.Encoder().encode


class Unreadable(Rule, frozen=True):
    """Stands in for the rules of a request that a source cannot read, as when its hints are bad."""

    error: str
    cause: ClassVar[str] = "invalid"
    reads: ClassVar[Reads] = Reads.HOST

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.constant(False)

    def why_not(self, host_state: HostState) -> str:
        return f"cannot be checked against the request: {self.error}"


class _Shape(Struct):
    """What the sources in `registry.BY_SHAPE` gave."""

    query: Query
    # Each other source, with the number of rules and of preferences that go before its own.
    gaps: list[tuple[Source, int, int]]


class Queries:
    def __init__(self, fleet: Fleet, sources: Sequence[Source]) -> None:
        self.sources = sources
        self._fleet = fleet
        self._shapes: dict[tuple[str, str, bytes], _Shape] = {}
        self._host_version = fleet.host_version

    def of(self, request: Request) -> Query:
        spec, fleet = request.spec, self._fleet
        text = _encode(spec)
        if len(text) > MAX_CACHED_SPEC_BYTES:
            shape = self._shape_of(request, cache=False)
        else:
            if self._host_version != fleet.host_version or len(self._shapes) >= MAX_SHAPES:
                self._shapes, self._host_version = {}, fleet.host_version
            key = request.kind, request.pool, _encode(replace(spec, groups=())) if spec.groups else text
            shape = self._shapes.get(key) or self._shapes.setdefault(key, self._shape_of(request, cache=True))
        query = shape.query
        for source, rules_before, preferences_before in shape.gaps:
            if criteria := self._ask(source, request):
                rules, preferences = _parted(criteria)
                rules_before += len(query.rules) - len(shape.query.rules)
                preferences_before += len(query.preferences) - len(shape.query.preferences)
                query = Query.of(
                    (*query.rules[:rules_before], *rules, *query.rules[rules_before:]),
                    (*query.preferences[:preferences_before], *preferences, *query.preferences[preferences_before:]),
                    query.cache,
                )
        return query

    def _shape_of(self, request: Request, cache: bool) -> _Shape:
        rules: list[Rule] = []
        preferences: list[Preference] = []
        gaps = []
        for source in self.sources:
            if source in registry.BY_SHAPE:
                own_rules, own_preferences = _parted(list(source(request, self._fleet)))
                rules += own_rules
                preferences += own_preferences
            else:
                gaps.append((source, len(rules), len(preferences)))
        return _Shape(Query.of(rules, preferences, cache), gaps)

    def _ask(self, source: Source, request: Request) -> list[Rule | Preference]:
        criteria: list[Rule | Preference] = []
        try:
            criteria += source(request, self._fleet)
        except Exception as error:
            if not request.tolerant:
                raise
            criteria.append(Unreadable(str(error)))  # One such request must not stop an audit or a plan.
        return criteria


def _parted(criteria: list[Rule | Preference]) -> tuple[list[Rule], list[Preference]]:
    rules = [one for one in criteria if isinstance(one, Rule)]
    return rules, [one for one in criteria if not isinstance(one, Rule)]
