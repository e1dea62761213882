"""Rules that standing placements break. They can: after an import, or when a host shrinks or is relabelled.

A placement breaks a rule if that rule would refuse it where it stands, if its own claims were given back.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler.engine.criteria import Breach, Reads, RoomRule, Rule
from scheduler.engine.engine import Engine
from scheduler.engine.host_state import HostState
from scheduler.engine.relations import Relation
from scheduler.model import Claim, Request, describe


class Violation(NamedTuple):
    rule: Rule
    row: int
    breach: Breach
    identity: Hashable  # Equal for violations that are one breach, as those of a broken group's members are.


def over_capacity(host_state: HostState) -> Iterator[Breach]:
    for key in host_state.keys_with_use():
        if (free := host_state.free(key)) < 0 and key[:1] != ("numbered",):
            capacity = host_state.capacity.get(key, host_state.used.get(key, 0) + free)
            detail = f"uses {capacity - free} {describe(key)}, of a capacity of {capacity}"
            check = "capacity" if isinstance(key, str) else "numa" if key[0] == "numa" else "pci"
            yield Breach(check, f"host {host_state.name}", detail)


def violations(engine: Engine, request: Request, claims: Sequence[Claim]) -> list[Violation]:
    """What one placement breaks, apart from overbooking. The fleet holds its claims: one, or both ends of its move."""
    fleet, found = engine.fleet, []
    for claim in claims:
        host_state = fleet.state_of(claim)
        row = host_state.row
        if claim.resources != request.spec.resources:
            request = replace(request, spec=replace(request.spec, resources=claim.resources))
        rules = []
        for rule in engine.rules(request):
            if isinstance(rule, RoomRule):
                found += [Violation(rule, row, breach, breach) for breach in rule.check_claim(host_state, claim)]
            elif not rule.admission_only:
                rules.append(rule)
        if not rules:
            continue
        with fleet.without(*(() if all(rule.reads is Reads.HOST for rule in rules) else claims)):
            refusals = [(rule, rule.why_not(host_state)) for rule in engine.refusing(rules, row)]
        for rule, why_not in refusals:
            if breach := rule.describe_breach(fleet, host_state, claim, why_not):
                identity = rule.breach_identity(fleet, row) if isinstance(rule, Relation) else breach
                found.append(Violation(rule, row, breach, identity))
    return found


def distinct(found: Iterable[Violation]) -> list[Breach]:
    """Each breach once, in the order found."""
    by_identity: dict[Hashable, Breach] = {}
    for violation in found:
        by_identity.setdefault(violation.identity, violation.breach)
    return list(by_identity.values())
