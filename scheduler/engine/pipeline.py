"""Judges the whole fleet against rules and preferences.

Rules and preferences combine into countless request shapes, but there are few of them. So each one's answers are
kept by themselves, redone for the rows that changed, and then combined.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.engine import ranking
from scheduler.engine.criteria import Preference, Rule
from scheduler.engine.fleet import Fleet, Ints, Mask, Scores
from scheduler.engine.hosts import Hosts

MAX_KEPT_CELLS = 12_000_000  # At most 100 MB.
MAX_STATIC_PARTS = 128
OTHER_TOPIC = ""  # The cause of a row that is no candidate at all, and so is not counted. No resource has this name.


class Evaluation:
    """The fleet judged for one request. It holds only until the fleet changes."""

    __slots__ = ("_counts", "_masks", "eligible", "eligible_count", "fleet", "preferences", "rules", "scores")

    def __init__(
        self, fleet: Fleet, eligible: Mask, eligible_count: int, masks: list[Mask], counts: dict[str, int]
    ) -> None:
        self.fleet = fleet
        self.eligible = eligible
        self.eligible_count = eligible_count
        self.rules: Sequence[Rule] = ()
        self.preferences: Sequence[Preference] = ()
        self.scores: list[Scores] = []  # Weighted, one array a preference.
        self._masks = masks
        self._counts = counts

    def copy(self) -> "Evaluation":
        return Evaluation(self.fleet, self.eligible.copy(), self.eligible_count, [*self._masks], {**self._counts})

    def apply(self, rule: Rule, admitted: Mask) -> None:
        self._masks.append(admitted)
        self.eligible &= admitted
        refused = self.eligible_count - int(np.count_nonzero(self.eligible))
        self.eligible_count -= refused
        if refused and (cause := rule.cause) != OTHER_TOPIC:
            self._counts[cause] = self._counts.get(cause, 0) + refused

    @property
    def verdicts(self) -> NDArray[np.int16]:
        """For each row, the position of the first rule that refuses it, or the number of rules."""
        verdicts, passing = np.zeros(self.fleet.size, np.int16), np.ones(self.fleet.size, bool)
        for mask in self._masks:
            passing &= mask
            verdicts += passing
        return verdicts

    def refused_by(self) -> dict[str, int]:
        """Each refused service of the topic, counted once, under its first cause."""
        return self._counts

    def first_refusal(self, row: int) -> Rule | None:
        return next((rule for rule, mask in zip(self.rules, self._masks, strict=True) if not mask[row]), None)

    def best(self, count: int = 1) -> list[int]:
        """Up to `count` eligible rows, best first."""
        count = min(count, self.eligible_count)
        return ranking.best_rows(self.scores, self.eligible, count) if count else []

    def ranked(self) -> Ints:
        """Every eligible row, best first."""
        return ranking.all_rows(self.scores, self.eligible)

    def parted_by(self, winner: int, loser: int) -> str | None:
        """The preference under which the loser trails most, or None if only the order of hosts parted them."""
        name, widest = None, 0.0
        for preference, score in zip(self.preferences, self.scores, strict=True):
            lead = score.item(winner) - score.item(loser)
            if lead > widest:
                name, widest = preference.name, lead
        return name


class FilterPipeline:
    def __init__(self, fleet: Fleet, weights: Mapping[str, float] | None = None) -> None:
        """`weights` overrides preferences' own, by name."""
        self.fleet = fleet
        self.weights = weights or {}
        self._everyone = Hosts(fleet)
        self._kept: dict[Rule | Preference, tuple[NDArray[Any], int]] = {}  # Least recently used first.
        self._static: dict[tuple[Rule, ...], Evaluation] = {}
        self._static_version = fleet.static_version

    def evaluate(self, rules: Sequence[Rule], preferences: Sequence[Preference] = ()) -> Evaluation:
        """A host's cause is the first of `rules` to refuse it. Some rule must refuse empty rows, as `OnTopic` does."""
        hosts, leading = self._everyone, 0
        for rule in rules:
            if not rule.static:
                break
            leading += 1
        evaluation = self._static_part(tuple(rules[:leading])).copy()
        for rule in rules[leading:]:
            evaluation.apply(rule, self._recall(rule) if rule.cacheable else rule.admits(hosts))
        evaluation.rules = rules
        if evaluation.eligible_count:
            evaluation.preferences = preferences
            evaluation.scores = [self._recall(one) if one.cacheable else self._ask(one, hosts) for one in preferences]
        return evaluation

    def _static_part(self, rules: tuple[Rule, ...]) -> Evaluation:
        fleet = self.fleet
        if self._static_version != fleet.static_version or len(self._static) > MAX_STATIC_PARTS:
            self._static, self._static_version = {}, fleet.static_version
        part = self._static.get(rules)
        if part is None:
            part = Evaluation(fleet, np.ones(fleet.size, bool), fleet.size, [], {})
            for rule in rules:
                part.apply(rule, rule.admits(self._everyone))
            self._static[rules] = part
        return part

    def _recall(self, criterion: Rule | Preference) -> NDArray[Any]:
        fleet = self.fleet
        answers, version = self._kept.pop(criterion, (None, 0))
        changed = None if answers is None or len(answers) != fleet.size else fleet.changed_since(version)
        if answers is None or changed is None:
            answers = np.array(self._ask(criterion, self._everyone))
            while self._kept and len(self._kept) * max(fleet.size, 4096) > MAX_KEPT_CELLS:
                del self._kept[next(iter(self._kept))]
        elif changed:
            rows = np.array(list(set(changed)))
            answers[rows] = self._ask(criterion, Hosts(fleet, rows))
        self._kept[criterion] = (answers, fleet.version)
        return answers

    def _ask(self, criterion: Rule | Preference, hosts: Hosts) -> NDArray[Any]:
        if isinstance(criterion, Rule):
            return criterion.admits(hosts)
        scores: Scores = criterion.score(hosts) * float(self.weights.get(criterion.name, criterion.weight))
        return np.rint(scores, scores)
