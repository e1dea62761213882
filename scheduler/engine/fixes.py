"""The smallest changes that would let a refused request in."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from scheduler.engine.criteria import Rule
from scheduler.engine.engine import Engine
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.availability import IsEnabled, IsUp, OnTopic
from scheduler.model import Json, Request, RequestSpec

MAX_FIXES = 5
MAX_HOSTS_TRIED = 200
# Sending a heartbeat for a dead host mends nothing, so any other fix comes first.
DOWN_GAP = 10.0


class Fix(Struct, frozen=True):
    summary: str
    messages: list[Json]
    spec: RequestSpec


def find_fixes(engine: Engine, request: Request, may_change_hosts: bool) -> list[Fix]:
    """One fix for each way in which hosts fall short, smallest first. None holds another's changes and more."""
    if engine.filter(request).eligible_count:
        return [Fix("ask again: a host can take it now", [], request.spec)]
    rules, hosts = engine.rules(request), Hosts(engine.fleet)
    gaps = np.array([rule.gap(hosts) * (DOWN_GAP if isinstance(rule, IsUp) else 1.0) for rule in rules])
    firm = (OnTopic,) if may_change_hosts else (OnTopic, IsEnabled, IsUp)
    open_rows = ~gaps[[isinstance(rule, firm) for rule in rules]].any(axis=0)
    failing = gaps > 0
    distance = failing.sum(axis=0) + gaps.sum(axis=0)
    fixes: list[Fix] = []
    for _ in range(MAX_HOSTS_TRIED):
        if len(fixes) == MAX_FIXES or not open_rows.any():
            break
        row = int(np.where(open_rows, distance, np.inf).argmin())
        fix = _fix_for(engine, request, row, may_change_hosts)
        if fix is None:
            open_rows &= (gaps != gaps[:, [row]]).any(axis=0)
        else:
            fixes.append(fix)
            open_rows &= ~failing[failing[:, row]].all(axis=0)
    return fixes


def _fix_for(engine: Engine, request: Request, row: int, may_change_hosts: bool) -> Fix | None:
    """Relax one rule after another, until the engine finds none broken but those that the messages lift."""
    host_state = engine.fleet[row]
    summaries: list[str] = []
    messages: list[Json] = []
    lifted: list[Rule] = []
    while broken := [rule for rule in engine.broken_rules(request, row) if rule not in lifted]:
        change = broken[0].relax(request.spec, host_state)
        if change is None or change.summary in summaries or (change.message and not may_change_hosts):
            return None
        summaries.append(change.summary)
        if change.message:
            messages.append(change.message)
            lifted.append(broken[0])
        request = replace(request, spec=change.spec)
    return Fix(", and ".join(summaries), messages, request.spec)
