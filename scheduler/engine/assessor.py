"""Judges the whole fleet against rules and preferences, redoing only the rows that changed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.engine import ranking
from scheduler.engine.criteria import Preference, Rule
from scheduler.engine.fleet import Fleet, Ints, Mask, Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.ranking import EXCLUDED

MOST_CACHED_CELLS = 12_000_000  # About 100 MB.
OTHER_TOPIC = "topic"  # The cause of a row that is no candidate at all, and so is not counted.


class Assessment:
    """The fleet judged for one request. It holds only until the fleet changes."""

    __slots__ = ("_tally", "fleet", "preferences", "rules", "scores", "verdicts")

    def __init__(
        self,
        fleet: Fleet,
        rules: Sequence[Rule],
        preferences: Sequence[Preference],
        verdicts: NDArray[np.int16],
        tally: list[int],
        scores: list[Scores],
    ) -> None:
        self.fleet = fleet
        self.rules = rules
        self.preferences = preferences
        self.verdicts = verdicts  # For each row, the position of the first rule that refuses it, or len(rules).
        self.scores = scores  # Weighted, one array a preference.
        self._tally = tally

    @property
    def eligible(self) -> Mask:
        return np.equal(self.verdicts, len(self.rules))

    @property
    def eligible_count(self) -> int:
        return self._tally[-1]

    def refused_by(self) -> dict[str, int]:
        """Each refused service of the topic, counted once, under its first cause."""
        counts: dict[str, int] = {}
        for rule, count in zip(self.rules, self._tally, strict=False):
            if count and (cause := rule.cause) != OTHER_TOPIC:
                counts[cause] = counts.get(cause, 0) + count
        return counts

    def first_refusal(self, row: int) -> Rule | None:
        position = self.verdicts.item(row)
        return self.rules[position] if position < len(self.rules) else None

    def best(self, count: int = 1) -> list[int]:
        """Up to `count` eligible rows, best first."""
        count = min(count, self.eligible_count)
        if not count:
            return []
        if not self.scores:
            return list(np.flatnonzero(self.eligible)[:count].tolist())
        return ranking.best_rows(self.scores, count)

    def ranked(self) -> Ints:
        """Every eligible row, best first."""
        return ranking.all_rows(self.scores) if self.scores else np.flatnonzero(self.eligible)

    def parted_by(self, winner: int, loser: int) -> str | None:
        """The preference under which the loser trails most, or None if only the order of hosts parted them."""
        name, widest = None, 0.0
        for preference, score in zip(self.preferences, self.scores, strict=True):
            lead = score.item(winner) - score.item(loser)
            if lead > widest:
                name, widest = preference.name, lead
        return name


class _Shape:
    """The verdicts and scores of one set of cacheable rules and preferences."""

    __slots__ = ("scores", "tally", "verdicts", "version")

    def __init__(self, verdicts: NDArray[np.int16], scores: list[Scores], rule_count: int, version: int) -> None:
        self.verdicts = verdicts
        self.scores = scores
        self.version = version
        self.tally: list[int] = np.bincount(verdicts, minlength=rule_count + 1).tolist()


class Assessor:
    def __init__(self, fleet: Fleet, weights: Mapping[str, float] | None = None) -> None:
        """`weights` overrides preferences' own, by name."""
        self.fleet = fleet
        self.weights = weights or {}
        self._shapes: dict[Any, _Shape] = {}  # Least recently used first.
        self._cached_columns = 0
        self._epoch = fleet.epoch

    def assess(self, rules: Sequence[Rule], preferences: Sequence[Preference] = ()) -> Assessment:
        """A host's cause is the first of `rules` to refuse it. Some rule must refuse empty rows, as `OnTopic` does."""
        kept_rules = tuple([rule if rule.cacheable else None for rule in rules])
        kept = tuple([preference for preference in preferences if preference.cacheable])
        shape = self._shape(kept_rules, kept)
        if len(kept) == len(preferences) and None not in kept_rules:
            return Assessment(self.fleet, rules, kept, shape.verdicts, shape.tally, shape.scores)

        hosts, passed = Hosts(self.fleet), len(rules)
        verdicts, tally, scores = shape.verdicts.copy(), shape.tally.copy(), shape.scores
        for position, rule in enumerate(rules):
            if not rule.cacheable:
                refused = (verdicts > position) > rule.admits(hosts)
                for later, count in enumerate(np.bincount(verdicts[refused]).tolist()):
                    tally[later] -= count
                    tally[position] += count
                verdicts[refused] = position
        eligible = verdicts == passed
        if tally[passed] != shape.tally[passed]:
            scores = [np.where(eligible, score, EXCLUDED) for score in scores]
        fresh = [preference for preference in preferences if not preference.cacheable]
        scores = [*scores, *(self._score(preference, hosts, eligible) for preference in fresh)]
        return Assessment(self.fleet, rules, (*kept, *fresh), verdicts, tally, scores)

    def _shape(self, rules: tuple[Rule | None, ...], preferences: tuple[Preference, ...]) -> _Shape:
        fleet = self.fleet
        if self._epoch != fleet.epoch:
            self._epoch, self._shapes, self._cached_columns = fleet.epoch, {}, 0
        key = (rules, preferences)
        shape = self._shapes.pop(key, None)
        if shape is None:
            self._make_room(1 + len(preferences))
        changed = fleet.changed_since(shape.version) if shape else None
        if shape is None or changed is None:
            shape = _Shape(*self._judge(rules, preferences, Hosts(fleet)), len(rules), fleet.version)
        elif changed:
            rows = np.array(list(set(changed)))
            verdicts, scores = self._judge(rules, preferences, Hosts(fleet, rows))
            before, after = shape.verdicts[rows].tolist(), verdicts.tolist()
            if before != after:
                shape.verdicts[rows] = verdicts
                for old, new in zip(before, after, strict=True):
                    shape.tally[old] -= 1
                    shape.tally[new] += 1
            for column, score in zip(shape.scores, scores, strict=True):
                column[rows] = score
            shape.version = fleet.version
        self._shapes[key] = shape
        return shape

    def _judge(
        self, rules: tuple[Rule | None, ...], preferences: tuple[Preference, ...], hosts: Hosts
    ) -> tuple[NDArray[np.int16], list[Scores]]:
        passed, count = len(rules), len(hosts)
        verdicts = np.full(count, passed, np.int16)
        for position in range(passed - 1, -1, -1):
            rule = rules[position]
            if rule is not None:
                admitted = rule.admits(hosts)
                if np.count_nonzero(admitted) < count:
                    verdicts[~admitted] = position
        eligible = verdicts == passed
        return verdicts, [self._score(preference, hosts, eligible) for preference in preferences]

    def _score(self, preference: Preference, hosts: Hosts, eligible: Mask) -> Scores:
        weight = float(self.weights.get(preference.name, preference.weight))
        return np.where(eligible, np.rint(preference.score(hosts) * weight), EXCLUDED)

    def _make_room(self, columns: int) -> None:
        self._cached_columns += columns
        while self._shapes and self._cached_columns * max(self.fleet.size, 4096) > MOST_CACHED_CELLS:
            self._cached_columns -= 1 + len(self._shapes.pop(next(iter(self._shapes))).scores)
