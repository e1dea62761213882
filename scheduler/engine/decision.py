"""The compact record of why a request went where it did, or nowhere."""

import numpy as np
from msgspec import Struct

from scheduler.engine.assessor import Assessment
from scheduler.engine.hosts import Hosts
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


def placed(assessment: Assessment, rows: list[int], note: str = "") -> Decision:
    """`rows` holds the winner, then the runners-up."""
    refused_by, fleet = assessment.refused_by(), assessment.fleet
    runners_up = tuple([(fleet[row].name, assessment.parted_by(rows[0], row)) for row in rows[1:]])
    return Decision(assessment.eligible_count + sum(refused_by.values()), refused_by, runners_up, None, note)


def refused(assessment: Assessment) -> Decision:
    refused_by = assessment.refused_by()
    return Decision(sum(refused_by.values()), refused_by, (), _nearest_miss(assessment) if refused_by else None)


def unplaced(assessment: Assessment) -> Decision:
    """For a request that was turned away for some other reason, whether or not a host could take it."""
    return placed(assessment, []) if assessment.eligible_count else refused(assessment)


def _nearest_miss(assessment: Assessment) -> NearestMiss:
    """Among the hosts that lack only room, or else those that got furthest, the one with least to make up."""
    rules, fleet = assessment.rules, assessment.fleet
    first_room = next((position for position, rule in enumerate(rules) if isinstance(rule, HasRoom)), len(rules))
    verdicts = assessment.verdicts
    hurdle = min(first_room, int(verdicts.max()))
    rows = np.flatnonzero(verdicts >= hurdle)
    hosts = Hosts(fleet, rows)
    gaps = [rule.gap(hosts) for rule in rules[hurdle:]]
    nearest = int(sum(gaps, np.zeros(len(rows))).argmin())
    service = fleet[rows.item(nearest)]
    reasons = [rule.why_not(service) for rule, gap in zip(rules[hurdle:], gaps, strict=True) if gap[nearest]]
    return NearestMiss(service.name, reasons)
