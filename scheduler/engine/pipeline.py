"""Filters and scores the whole fleet for one request.

Rules and preferences combine into countless request shapes, but there are few of them. So each one's answers are
cached by themselves, for as long as what it reads stays the same, and then combined.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scheduler.engine.criteria import Preference, Reads, Rule, ScoresSingly
from scheduler.engine.evaluation import MAX_KEPT_SCORES, Evaluation, Verdict
from scheduler.engine.fleet import Fleet, Scores
from scheduler.engine.hosts import Hosts

MAX_CACHED_BYTES = 64 << 20  # In the answers of single criteria, and again in joint verdicts.
MIN_ENTRY_BYTES = 16 << 10  # What an entry counts as on a small fleet, where its key is the larger part.
SMALL_FLEET = 2048
_FLOAT = np.dtype(float)
_HOST, _PLACEMENTS = Reads.HOST, Reads.PLACEMENTS  # Python 3.11 is slow to find an enumeration's members.


class Query(Struct, frozen=True):
    """A request's criteria, with its rules cut into runs by how long their joint verdict lasts."""

    rules: tuple[Rule, ...]
    preferences: tuple[Preference, ...]
    cache: bool  # Without it, the criteria are not remembered: their fields may be large.
    on_hosts: tuple[Rule, ...]  # The first rules, which read only hosts' definitions and health.
    static: tuple[Rule, ...]  # Those, and the next ones that most placements leave alone.
    others: tuple[Rule, ...]

    @classmethod
    def of(cls, rules: Sequence[Rule], preferences: Sequence[Preference] = (), cache: bool = True) -> "Query":
        rules, on_hosts, static = tuple(rules), 0, 0
        for rule in rules if cache else ():
            if rule.reads is _HOST:
                on_hosts += on_hosts == static
            elif not rule.room_indexed:
                break
            static += 1
        return cls(rules, tuple(preferences), cache, rules[:on_hosts], rules[:static], rules[static:])


class _ScoresOnDemand(Sequence[Scores]):
    def __init__(self, preferences: Sequence[Preference], score: Callable[[Preference], Scores]) -> None:
        self._preferences, self._score = preferences, score

    def __len__(self) -> int:
        return len(self._preferences)

    def __iter__(self) -> Iterator[Scores]:
        return map(self._score, self._preferences)

    def __getitem__(self, position: Any) -> Any:
        return self._score(self._preferences[position])


class _Answers(Struct):
    values: NDArray[Any]
    fleet_version: int
    input_version: int


class _Verdicts:
    """Joint verdicts, which all hold for one version of the fleet."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Rule, ...], Verdict] = {}
        self._bytes = 0
        self._version = -1

    def get(self, rules: tuple[Rule, ...], version: int) -> Verdict | None:
        if version != self._version or self._bytes > MAX_CACHED_BYTES // 2:
            self._kept, self._bytes, self._version = {}, 0, version
        return self._kept.get(rules)

    def keep(self, rules: tuple[Rule, ...], verdict: Verdict) -> Verdict:
        self._kept[rules] = verdict
        self._bytes += MIN_ENTRY_BYTES + (len(rules) + 1) * len(verdict.eligible)
        return verdict


class FilterPipeline:
    def __init__(self, fleet: Fleet, weights: Mapping[str, float] | None = None) -> None:
        """`weights` overrides preferences' own, by name."""
        self.fleet = fleet
        self.weights = weights or {}
        self._everyone = Hosts(fleet)
        self._answers: dict[Rule | Preference, _Answers] = {}  # Oldest first.
        self._on_hosts, self._static = _Verdicts(), _Verdicts()

    def evaluate(self, rules: Sequence[Rule], preferences: Sequence[Preference] = (), cache: bool = True) -> Evaluation:
        """A host's cause is the first of `rules` to refuse it. Some rule must refuse empty rows, as `OnTopic` does."""
        query = Query.of(rules, preferences, cache)
        return self.run(query, query.preferences)

    def run(self, query: Query, preferences: Sequence[Preference]) -> Evaluation:
        """As `evaluate`, for the rules of a query."""
        fleet, cache = self.fleet, query.cache
        verdict = self._static.get(query.static, fleet.static_version) or self._static_verdict(query)
        if query.others:
            masks = [self._answers_of(rule, cache and not rule.room_indexed) for rule in query.others]
            verdict = verdict.narrowed(query.others, masks)
        if not verdict.eligible_count:
            return Evaluation(fleet, query.rules, verdict)
        if len(preferences) > MAX_KEPT_SCORES:
            return Evaluation(fleet, query.rules, verdict, preferences, _ScoresOnDemand(preferences, self._score))
        scores = []
        for preference in preferences:
            scores.append(self._answers_of(preference, cache))
        return Evaluation(fleet, query.rules, verdict, preferences, scores)

    def _static_verdict(self, query: Query) -> Verdict:
        fleet, on_hosts = self.fleet, query.on_hosts
        verdict = self._on_hosts.get(on_hosts, fleet.host_version) or self._on_hosts.keep(
            on_hosts, self._narrowed(Verdict.of_no_rules(fleet.size), on_hosts)
        )
        return self._static.keep(query.static, self._narrowed(verdict, query.static[len(on_hosts) :]))

    def _narrowed(self, verdict: Verdict, rules: Sequence[Rule]) -> Verdict:
        return verdict.narrowed(rules, [rule.admits(self._everyone) for rule in rules]) if rules else verdict

    def _answers_of(self, criterion: Rule | Preference, cache: bool) -> NDArray[Any]:
        """Where they are kept, they are worked out again only for the rows that changed."""
        fleet = self.fleet
        if not cache or criterion.reads is _PLACEMENTS:
            return self._ask(criterion, self._everyone)
        input_version, kept = criterion.input_version(fleet), self._answers.get(criterion)
        if kept is None or len(kept.values) != len(fleet.host_states):
            while len(self._answers) * (MIN_ENTRY_BYTES + 8 * fleet.size) > MAX_CACHED_BYTES:
                del self._answers[next(iter(self._answers))]
            values = np.array(self._ask(criterion, self._everyone))
            kept = self._answers[criterion] = _Answers(values, fleet.version, input_version)
        elif kept.input_version != input_version:
            self._refresh(criterion, kept.values, fleet.changed_since(kept.fleet_version))
            kept.fleet_version, kept.input_version = fleet.version, input_version
        return kept.values

    def _refresh(self, criterion: Rule | Preference, answers: NDArray[Any], changed: list[int] | None) -> None:
        if changed is not None and isinstance(criterion, ScoresSingly):
            if len(changed) <= criterion.max_scored_singly:
                weight = self.weights.get(criterion.name, criterion.weight)
                criterion.rescore(answers, self.fleet.host_states, changed, weight)
                return
            if self.fleet.size <= SMALL_FLEET:  # Picking rows out of the columns would cost more than it saves.
                changed = None
        if changed is None:
            answers[:] = self._ask(criterion, self._everyone)
        else:
            rows = np.array(list(set(changed)))
            answers[rows] = self._ask(criterion, Hosts(self.fleet, rows))

    def _score(self, preference: Preference) -> Scores:
        return self._ask(preference, self._everyone)

    def _ask(self, criterion: Rule | Preference, hosts: Hosts) -> NDArray[Any]:
        if isinstance(criterion, Rule):
            return criterion.admits(hosts)
        scores: Scores = criterion.score(hosts)
        weight = self.weights.get(criterion.name, criterion.weight)
        if weight == 1 and scores.dtype is _FLOAT:
            return np.rint(scores)
        weighted = scores * float(weight)
        return np.rint(weighted, weighted)
