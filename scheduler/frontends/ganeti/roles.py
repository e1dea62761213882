"""The rules that a node must pass to become an instance's primary or secondary.

Rules come in order of explanation: a refused node is counted under the first that it fails. With `soft` off, only
physical limits bind.
"""

from scheduler.engine.criteria import Rule
from scheduler.frontends.ganeti import rules
from scheduler.frontends.ganeti.guest import HARD_RESOURCES, MEMORY, PROMISED_MEMORY, VCPUS, Guest
from scheduler.model import Amounts

Rules = tuple[Rule, ...]


def for_primary(guest: Guest, soft: bool) -> Rules:
    found = _room(guest, guest.as_primary, soft)
    if soft and guest.real:
        found.append(rules.KeepsReserve(MEMORY, guest.as_primary[MEMORY]))
        found += [rules.Excludes(tag, 1) for tag in sorted(guest.exclusions)]
    return tuple(found)


def for_secondary(guest: Guest, soft: bool) -> Rules:
    """All but `CanTakeOver`, which depends on the primary."""
    return tuple(_room(guest, {PROMISED_MEMORY: guest.failover_memory, **guest.as_secondary}, soft))


def within_policy(guest: Guest) -> Rule:
    spec = guest.spec
    sizes = tuple([disk.size for disk in spec.disks])
    return rules.WithinPolicy(spec.templates, spec.memory, spec.vcpus, sizes, spec.spindle_use, guest.spindles)


def for_group(guest: Guest) -> Rules:
    """What a group must offer an instance that is new to it."""
    networks = frozenset(nic.network for nic in guest.spec.nics if nic.network is not None)
    return rules.Connected(networks), within_policy(guest)


def _room(guest: Guest, amounts: Amounts, soft: bool) -> list[Rule]:
    found: list[Rule] = [rules.SharesSpindles()] if guest.local and guest.spindles is None else []
    binding = (*HARD_RESOURCES, PROMISED_MEMORY, *guest.as_secondary, VCPUS) if soft else HARD_RESOURCES
    return found + [rules.Fits(str(key), amounts[key]) for key in dict.fromkeys(binding) if key in amounts]
