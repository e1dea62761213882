"""The compact record of why a request went where it did, or nowhere."""

import numpy as np
from msgspec import Struct

from scheduler.engine.hosts import Hosts
from scheduler.engine.pipeline import Evaluation
from scheduler.engine.rules.room import HasRoom
from scheduler.model import Claim


class NearestMiss(Struct, frozen=True, gc=False):
    host: str
    reasons: list[str]


class Decision(Struct, frozen=True, omit_defaults=True, gc=False):
    hosts: int = 0  # Services of the topic.
    refused_by: dict[str, int] = {}
    runners_up: tuple[tuple[str, str | None], ...] = ()  # Each with the preference that it lost on.
    nearest_miss: NearestMiss | None = None
    note: str = ""  # What decided, when it was not the ranking.

    @property
    def cause(self) -> str:
        """The last hurdle: what stopped the hosts that came closest."""
        return next(reversed(self.refused_by), "no_hosts")

    def summary(self) -> str:
        """One line on a refusal, with no host's name in it."""
        if self.note:
            return self.note
        if not self.hosts:
            return "no host is registered for its topic"
        causes = ", ".join(f"{cause} {count}" for cause, count in self.refused_by.items())
        return f"{self.hosts} host{'s' * (self.hosts != 1)} refused, by cause: {causes}"


class Choice(Struct, frozen=True, gc=False):
    """A claim that passes every rule on the fleet as it stands, or None, and the reasons."""

    claim: Claim | None
    decision: Decision


def placed(evaluation: Evaluation, rows: list[int], note: str = "") -> Decision:
    """`rows` holds the winner, then the runners-up."""
    refused_by, fleet = evaluation.refused_by(), evaluation.fleet
    runners_up = tuple([(fleet[row].name, evaluation.parted_by(rows[0], row)) for row in rows[1:]])
    return Decision(evaluation.eligible_count + sum(refused_by.values()), refused_by, runners_up, None, note)


def refused(evaluation: Evaluation) -> Decision:
    refused_by = evaluation.refused_by()
    return Decision(sum(refused_by.values()), refused_by, (), _nearest_miss(evaluation) if refused_by else None)


def unplaced(evaluation: Evaluation) -> Decision:
    """For a request that was turned away for some other reason, whether or not a host could take it."""
    return placed(evaluation, []) if evaluation.eligible_count else refused(evaluation)


def _nearest_miss(evaluation: Evaluation) -> NearestMiss:
    """Among the hosts that lack only room, or else those that got furthest, the one with least to make up."""
    rules, fleet = evaluation.rules, evaluation.fleet
    first_room = next((position for position, rule in enumerate(rules) if isinstance(rule, HasRoom)), len(rules))
    verdicts = evaluation.verdicts
    hurdle = min(first_room, int(verdicts.max()))
    rows = np.flatnonzero(verdicts >= hurdle)
    hosts = Hosts(fleet, rows)
    gaps = [rule.gap(hosts) for rule in rules[hurdle:]]
    nearest = int(sum(gaps, np.zeros(len(rows))).argmin())
    host_state = fleet[rows.item(nearest)]
    reasons = [rule.why_not(host_state) for rule, gap in zip(rules[hurdle:], gaps, strict=True) if gap[nearest]]
    return NearestMiss(host_state.name, reasons)
