"""Failed builds on a host, counted for each project.

A project can make its own builds fail, or say that they did. So its failures count in full only for its own requests.
For others' they count once at most, and only when a third project has had one too.
"""

from typing import TypeAlias

from scheduler.engine.preferences.failures import WORST_PENALTY

Failures: TypeAlias = dict[str, tuple[float, float]]  # By project: a count, and the time from which it decays.

MAX_PROJECTS = 32
_FORGOTTEN_BELOW = 0.05


def counts_at(failures: Failures, now: float, half_life: float) -> dict[str, float]:
    counts = {name: count * 0.5 ** (max(0.0, now - since) / half_life) for name, (count, since) in failures.items()}
    return {project: count for project, count in counts.items() if count >= _FORGOTTEN_BELOW}


def with_one_more(failures: Failures, project: str, now: float, half_life: float) -> Failures:
    counts = counts_at(failures, now, half_life)
    own = counts.pop(project, 0.0) + 1
    others = sorted(counts, key=counts.__getitem__, reverse=True)[: MAX_PROJECTS - 1]
    return {project: (own, now), **{other: failures[other] for other in others}}


def penalty(counts: dict[str, float], project: str | None) -> int:
    """One failure may be the request's fault, and costs the host nothing."""
    others = [min(1.0, count) for other, count in counts.items() if other != project]
    own = 0.0 if project is None else counts.get(project, 0.0)
    return min(WORST_PENALTY, max(0, int(own + sum(others) - max(others, default=0.0) - 0.5)))
