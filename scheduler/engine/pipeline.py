"""Filters and scores the whole fleet for one request.

Rules and preferences combine into countless request shapes, but there are few of them. So each one's answers are
cached by themselves, for as long as what it reads stays the same, and then combined.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.engine import ranking
from scheduler.engine.criteria import Preference, Reads, Rule, ScoresSingly
from scheduler.engine.fleet import Fleet, Ints, Mask, Scores
from scheduler.engine.hosts import Hosts

MAX_CACHED_BYTES = 64 << 20  # In the answers of single criteria, and again in joint verdicts.
MIN_ENTRY_BYTES = 16 << 10  # What an entry counts as on a small fleet, where its key is the larger part.
MAX_KEPT_SCORES = 100  # Arrays for one request. A thousand would take 80 MB on 10,000 hosts.
SMALL_FLEET = 2048
MAX_SCORED_SINGLY = 12  # Changed hosts. For more, operations on columns are quicker.
_FLOAT = np.dtype(float)
_IS_YES_OR_NO = operator.attrgetter("is_yes_or_no")
OTHER_TOPIC = ""  # The cause of a row that is no candidate at all, and so is not counted. No resource has this name.


class _ScoresOnDemand(Sequence[Scores]):
    def __init__(self, preferences: Sequence[Preference], score: Callable[[Preference], Scores]) -> None:
        self._preferences, self._score = preferences, score

    def __len__(self) -> int:
        return len(self._preferences)

    def __iter__(self) -> Iterator[Scores]:
        return map(self._score, self._preferences)

    def __getitem__(self, position: Any) -> Any:
        return self._score(self._preferences[position])


class Evaluation:
    """The fleet judged for one request. It holds only until the fleet changes."""

    __slots__ = ("_counts", "eligible", "eligible_count", "fleet", "masks", "preferences", "rules", "scores")

    def __init__(
        self, fleet: Fleet, eligible: Mask, eligible_count: int, masks: list[Mask], counts: dict[str, int]
    ) -> None:
        self.fleet = fleet
        self.eligible = eligible
        self.eligible_count = eligible_count
        self.rules: Sequence[Rule] = ()
        self.preferences: Sequence[Preference] = ()
        self.scores: Sequence[Scores] = ()  # Weighted, one array a preference.
        self.masks = masks
        self._counts = counts

    def copy(self) -> "Evaluation":
        return Evaluation(self.fleet, self.eligible.copy(), self.eligible_count, [*self.masks], {**self._counts})

    def apply(self, rule: Rule, admitted: Mask) -> None:
        self.masks.append(admitted)
        self.eligible &= admitted
        refused = self.eligible_count - int(np.count_nonzero(self.eligible))
        self.eligible_count -= refused
        if refused and (cause := rule.cause) != OTHER_TOPIC:
            self._counts[cause] = self._counts.get(cause, 0) + refused

    @property
    def verdicts(self) -> NDArray[np.int16]:
        """For each row, the position of the first rule that refuses it, or the number of rules."""
        verdicts, passing = np.zeros(self.fleet.size, np.int16), np.ones(self.fleet.size, bool)
        for mask in self.masks:
            passing &= mask
            if not passing.any():
                break
            verdicts += passing
        return verdicts

    def refused_by(self) -> dict[str, int]:
        """Each refused host of the topic, counted once, under its first cause."""
        return self._counts

    def refusing(self, row: int) -> list[Rule]:
        """The rules that refuse one row, in order."""
        return [rule for rule, mask in zip(self.rules, self.masks, strict=True) if not mask[row]]

    def best(self, count: int = 1) -> list[int]:
        """Up to `count` eligible rows, best first."""
        count, scores = min(count, self.eligible_count), self.scores
        if not count:
            return []
        if 1 < len(scores) <= MAX_KEPT_SCORES and all(map(_IS_YES_OR_NO, self.preferences[1:])):
            rows = ranking.best_granting_all(scores[0], scores[1:], self.eligible, count)
            if rows:
                return rows
        return ranking.best_rows(scores, self.eligible, count)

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
        # Each with the fleet's version and its input's at the time, least recently used first.
        self._answers: dict[Rule | Preference, tuple[NDArray[Any], int, int]] = {}
        self._static: dict[tuple[Rule, ...], Evaluation] = {}
        self._static_bytes = 0
        self._static_version = fleet.static_version

    def evaluate(self, rules: Sequence[Rule], preferences: Sequence[Preference] = (), cache: bool = True) -> Evaluation:
        """A host's cause is the first of `rules` to refuse it. Some rule must refuse empty rows, as `OnTopic` does.

        Without `cache`, the criteria are not remembered: their fields may be large.
        """
        leading = 0
        for rule in rules if cache else ():
            if not (rule.reads is Reads.HOST or rule.room_indexed):
                break
            leading += 1
        evaluation = self._static_part(tuple(rules[:leading])).copy()
        for rule in rules[leading:]:
            evaluation.apply(rule, self._answers_of(rule, cache and not rule.room_indexed))
        evaluation.rules = rules
        if evaluation.eligible_count:
            evaluation.preferences = preferences
            if len(preferences) > MAX_KEPT_SCORES:
                evaluation.scores = _ScoresOnDemand(preferences, lambda one: self._ask(one, self._everyone))
            else:
                evaluation.scores = [self._answers_of(preference, cache) for preference in preferences]
        return evaluation

    def _static_part(self, rules: tuple[Rule, ...]) -> Evaluation:
        """The joint verdict of rules that most placements leave alone."""
        fleet = self.fleet
        if self._static_version != fleet.static_version or self._static_bytes > MAX_CACHED_BYTES:
            self._static, self._static_bytes, self._static_version = {}, 0, fleet.static_version
        part = self._static.get(rules)
        if part is None:
            part = Evaluation(fleet, np.ones(fleet.size, bool), fleet.size, [], {})
            for rule in rules:
                part.apply(rule, rule.admits(self._everyone))
            self._static[rules] = part
            self._static_bytes += MIN_ENTRY_BYTES + (len(rules) + 1) * fleet.size
        return part

    def _answers_of(self, criterion: Rule | Preference, cache: bool) -> NDArray[Any]:
        if cache and not (criterion.is_vectorised and self.fleet.size <= SMALL_FLEET) and criterion.reads_one_host:
            return self._cached(criterion)
        return self._ask(criterion, self._everyone)

    def _cached(self, criterion: Rule | Preference) -> NDArray[Any]:
        """Its answers, worked out again only for the rows that changed."""
        fleet = self.fleet
        input_version, entry = criterion.input_version(fleet), self._answers.pop(criterion, None)
        if not entry or len(entry[0]) != len(fleet.host_states):
            while len(self._answers) * (MIN_ENTRY_BYTES + 8 * fleet.size) > MAX_CACHED_BYTES:
                del self._answers[next(iter(self._answers))]
            entry = np.array(self._ask(criterion, self._everyone)), fleet.version, input_version
        elif entry[2] != input_version:
            self._refresh(criterion, entry[0], fleet.changed_since(entry[1]))
            entry = entry[0], fleet.version, input_version
        self._answers[criterion] = entry
        return entry[0]

    def _refresh(self, criterion: Rule | Preference, answers: NDArray[Any], changed: list[int] | None) -> None:
        if changed is not None and isinstance(criterion, ScoresSingly):
            if len(changed) <= MAX_SCORED_SINGLY:
                weight, host_states = self.weights.get(criterion.name, criterion.weight), self.fleet.host_states
                for row in changed:
                    if host_state := host_states[row]:
                        answers[row] = round(criterion.score_one(host_state) * weight)
                return
            if self.fleet.size <= SMALL_FLEET:  # Picking rows out of the columns would cost more than it saves.
                changed = None
        if changed is None:
            answers[:] = self._ask(criterion, self._everyone)
        else:
            rows = np.array(list(set(changed)))
            answers[rows] = self._ask(criterion, Hosts(self.fleet, rows))

    def _ask(self, criterion: Rule | Preference, hosts: Hosts) -> NDArray[Any]:
        if isinstance(criterion, Rule):
            return criterion.admits(hosts)
        scores: Scores = criterion.score(hosts)
        weight = self.weights.get(criterion.name, criterion.weight)
        if weight == 1 and scores.dtype is _FLOAT:
            return np.rint(scores)
        weighted = scores * float(weight)
        return np.rint(weighted, weighted)
