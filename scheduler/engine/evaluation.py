"""What some rules and preferences say of every host."""

import operator
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scheduler.engine import ranking
from scheduler.engine.criteria import Preference, Rule
from scheduler.engine.fleet import Fleet, Ints, Mask, Scores

OTHER_TOPIC = ""  # The cause of a row that is no candidate at all, and so is not counted. No resource has this name.
MAX_KEPT_SCORES = 100  # Arrays for one request. A thousand would take 80 MB on 10,000 hosts.
_IS_YES_OR_NO = operator.attrgetter("is_yes_or_no")


class Verdict(Struct, frozen=True, gc=False):
    """What some rules say together. Many requests share one, so no part of it may be changed."""

    eligible: Mask
    eligible_count: int
    masks: tuple[Mask, ...] = ()  # One a rule.
    refused_by: dict[str, int] = {}  # Each refused host of the topic, counted once, under its first cause.

    @classmethod
    def of_no_rules(cls, size: int) -> "Verdict":
        return cls(_read_only(np.ones(size, bool)), size)

    def narrowed(self, rules: Sequence[Rule], masks: Sequence[Mask]) -> "Verdict":
        """With more rules, and the hosts that each admits."""
        eligible, count, refused_by = self.eligible.copy(), self.eligible_count, self.refused_by.copy()
        for rule, admitted in zip(rules, masks, strict=True):
            eligible &= admitted
            if refused := count - int(np.count_nonzero(eligible)):
                count -= refused
                if (cause := rule.cause) != OTHER_TOPIC:
                    refused_by[cause] = refused_by.get(cause, 0) + refused
        return Verdict(_read_only(eligible), count, (*self.masks, *masks), refused_by)


class Evaluation(Struct, frozen=True):
    """The fleet judged for one request. It holds only until the fleet changes."""

    fleet: Fleet
    rules: Sequence[Rule]
    verdict: Verdict
    preferences: Sequence[Preference] = ()
    scores: Sequence[Scores] = ()  # Weighted, one array a preference.

    @property
    def eligible(self) -> Mask:
        return self.verdict.eligible

    @property
    def eligible_count(self) -> int:
        return self.verdict.eligible_count

    @property
    def masks(self) -> Sequence[Mask]:
        return self.verdict.masks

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
        return self.verdict.refused_by

    def refusing(self, row: int) -> list[Rule]:
        """The rules that refuse one row, in order."""
        return [rule for rule, mask in zip(self.rules, self.masks, strict=True) if not mask[row]]

    def best(self, count: int = 1) -> list[int]:
        """Up to `count` eligible rows, best first."""
        verdict, scores = self.verdict, self.scores
        count = min(count, verdict.eligible_count)
        if not count:
            return []
        if 1 < len(scores) <= MAX_KEPT_SCORES and all(map(_IS_YES_OR_NO, self.preferences[1:])):
            rows = ranking.best_granting_all(scores[0], scores[1:], verdict.eligible, count)
            if rows:
                return rows
        return ranking.best_rows(scores, verdict.eligible, count)

    def ranked(self) -> Ints:
        """Every eligible row, best first."""
        return ranking.all_rows(self.scores, self.eligible)

    def parted_by(self, winner: int, loser: int) -> str | None:
        """The preference under which the loser trails most, or None if only the order of hosts parted them."""
        name, widest = None, 0.0
        for position, score in enumerate(self.scores):
            lead = score.item(winner) - score.item(loser)
            if lead > widest:
                name, widest = self.preferences[position].name, lead
        return name


def _read_only(mask: Mask) -> Mask:
    mask.setflags(write=False)
    return mask
