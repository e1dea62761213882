"""The compact record of why a request went where it did, or nowhere. It is stored: rename none of its fields."""

import re

import numpy as np
from msgspec import Struct

from scheduler.engine.evaluation import OTHER_TOPIC, Evaluation
from scheduler.engine.fleet import Scores
from scheduler.engine.hosts import Hosts
from scheduler.model import Claim

MAX_LISTED = 16  # Reasons for a nearest miss, and labels in a refusal.


class NearestMiss(Struct, frozen=True, gc=False):
    host: str
    reasons: list[str]


class MoveTerms(Struct, frozen=True, omit_defaults=True, gc=False):
    """What bound a move, besides its request spec."""

    source: str
    cross_cell: bool = False
    resize: bool = False
    dest: str | None = None  # If the caller named one.
    restart: bool = False  # The source was fenced.


class Decision(Struct, frozen=True, omit_defaults=True, gc=False):
    hosts: int = 0  # Of the topic.
    refused_by: dict[str, int] = {}
    runners_up: tuple[tuple[str, str | None], ...] = ()  # Each with the preference that it lost on.
    nearest_miss: NearestMiss | None = None
    note: str = ""  # What decided, when it was not the ranking.
    refused_by_field: dict[str, int] = {}  # For a refusal, its causes in detail, such as `require.ssd`.
    hint: str = ""
    move: MoveTerms | None = None
    over_quota: bool = False  # No host was asked, and the note says which quota.

    @property
    def cause(self) -> str:
        """The cause that refused the hosts which passed the most rules, or "quota" or "no_hosts"."""
        return "quota" if self.over_quota else next(reversed(self.refused_by), "no_hosts")

    @property
    def refused_its_cluster(self) -> bool:
        """Read from the note, as that is all that the first release stored of it."""
        return bool(re.match("cluster .+ was refused: ", self.note))

    def causes(self) -> str:
        """The refused hosts counted by cause, in words."""
        details = f"by label: {_counted(self.refused_by_field)}" if self.refused_by_field else ""
        return "; ".join(filter(None, [f"by cause: {_counted(self.refused_by)}", details, self.hint]))

    def summary(self) -> str:
        """One line on a refusal, with no host's name in it."""
        if self.note:
            return self.note
        if not self.hosts:
            return "no host is registered for its topic"
        return f"{self.hosts} host{'s' * (self.hosts != 1)} refused, {self.causes()}"


class Choice(Struct, frozen=True, gc=False):
    """A claim that passes every rule on the fleet as it stands, or None, and the reasons."""

    claim: Claim | None
    decision: Decision


def cluster_refusal_note(cluster: str, cause: str) -> str:
    return f"cluster {cluster} was refused: {cause}"


def placed(evaluation: Evaluation, rows: list[int], note: str = "") -> Decision:
    """`rows` holds the winner, then the runners-up."""
    verdict, fleet, runners_up = evaluation.verdict, evaluation.fleet, []
    for row in rows[1:]:
        runners_up.append((fleet[row].name, evaluation.parted_by(rows[0], row)))
    hosts = verdict.eligible_count + sum(verdict.refused_by.values())
    return Decision(hosts, verdict.refused_by, tuple(runners_up), None, note)


def refused(evaluation: Evaluation) -> Decision:
    refused_by = evaluation.refused_by()
    if not refused_by:
        return Decision()
    return Decision(
        sum(refused_by.values()),
        refused_by,
        nearest_miss=_nearest_miss(evaluation),
        refused_by_field=_refused_by_field(evaluation),
        hint=_hint(evaluation),
    )


def unplaced(evaluation: Evaluation, note: str) -> Decision:
    """For a request that the driver refused. `note` says why, if some host passes every rule."""
    return placed(evaluation, [], note) if evaluation.eligible_count else refused(evaluation)


def distances(evaluation: Evaluation) -> Scores:
    """For each row, the sum of its gaps under all rules. It is infinite for a row of another topic."""
    hosts, total = Hosts(evaluation.fleet), np.zeros(evaluation.fleet.size)
    for rule, admitted in zip(evaluation.rules, evaluation.masks, strict=True):
        if rule.cause == OTHER_TOPIC:
            total[~admitted] = np.inf
        elif not admitted.all():
            total += rule.gap(hosts)
    return total


def _nearest_miss(evaluation: Evaluation) -> NearestMiss:
    """The host with the smallest sum of gaps. Among equals, the one that passed the most rules."""
    total = distances(evaluation)
    rows = np.flatnonzero(total == total.min())
    host_state = evaluation.fleet[rows.item(evaluation.verdicts[rows].argmax() if len(rows) > 1 else 0)]
    reasons = [rule.why_not(host_state) for rule in evaluation.refusing(host_state.row)]
    if len(reasons) > MAX_LISTED:
        reasons[MAX_LISTED:] = [f"fails {len(reasons) - MAX_LISTED} more rules"]
    return NearestMiss(host_state.name, reasons)


def _refused_by_field(evaluation: Evaluation) -> dict[str, int]:
    fields = [rule.spec_field for rule in evaluation.rules]
    if not any(fields):
        return {}
    counts = np.bincount(evaluation.verdicts, minlength=len(fields)).tolist()
    return dict([(field, count) for field, count in zip(fields, counts, strict=False) if field and count][:MAX_LISTED])


def _hint(evaluation: Evaluation) -> str:
    """How the caller could let in a host that only rules with an override refuse."""
    hints = [rule.override_hint for rule in evaluation.rules]
    if not any(hints):
        return ""
    open_rows = np.all([mask for hint, mask in zip(hints, evaluation.masks, strict=True) if not hint], axis=0)
    if not open_rows.any():
        return ""
    return hints[evaluation.verdicts[open_rows].max()] or ""


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())
