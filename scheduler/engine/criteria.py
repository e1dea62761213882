"""The two kinds of value that a request turns into: hard rules and preferences.

Each says what it reads. Caching, the audit, repair, capacity counts and the searches all follow from that.
"""

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import ClassVar, TypeAlias

from msgspec import Struct

from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Claim, Host, Json, Request, RequestSpec

SCALE = 1_000_000  # A preference's best score. Its worst is 0.
NOT_ASKED_FOR_GAP = 1000.0  # Where a request names its hosts, the nearest miss is one of them, whatever it lacks.


class Reads(enum.Enum):
    """What the answer for one host follows from, besides the fields of the rule or preference."""

    HOST = "that host's definition, and whether it is up"
    USAGE = "those, and what is used of that host"
    PLACEMENTS = "anything, such as what is placed on other hosts"


class Change(Struct, frozen=True):
    """One step of a fix: another spec, or something done to the host."""

    summary: str
    spec: RequestSpec
    message: Json | None = None  # What an admin sends,
    host: Host | None = None  # and the host's definition afterwards.
    starts_host: bool = False
    last_resort: bool = False


class Breach(Struct, frozen=True):
    """Something that the audit reports."""

    check: str  # usage, capacity, numa, pci, group, zone, labels, or the cause of another rule
    subject: str
    detail: str


class Criterion(Struct, frozen=True):
    cacheable: ClassVar[bool] = False  # The first release's way to declare `Reads.USAGE`.

    @property
    def reads(self) -> Reads:
        return Reads.USAGE if self.cacheable else Reads.PLACEMENTS

    @property
    def reads_one_host(self) -> bool:
        """Whether a host's answer holds until that host changes."""
        reads = self.reads
        return reads is Reads.HOST or reads is Reads.USAGE

    def input_version(self, fleet: Fleet) -> int:
        """If it `reads_one_host`, its answers stay the same for as long as this number does."""
        return fleet.host_version if self.reads is Reads.HOST else fleet.version


class Rule(Criterion, frozen=True):
    """Says which hosts may take a request. No score can outvote it."""

    # True if it is checked only when something is placed or moved, and so never by the audit.
    admission_only: ClassVar[bool] = False
    # True if its verdict follows from masks of `Fleet.has_room`, which seldom change, and so can be cached.
    room_indexed: ClassVar[bool] = False

    @property
    def cause(self) -> str:
        """The word under which refused hosts are counted."""
        return type(self).__name__

    @property
    def spec_field(self) -> str | None:
        """The part of the request spec that it stands for, where several can share its cause."""
        return None

    @property
    def override_hint(self) -> str | None:
        """What to tell a caller whom only rules with such a hint refuse."""
        return None

    @property
    def is_modelled(self) -> bool:
        """Whether the searches can reason about it. Otherwise they try an arrangement, and then ask it."""
        return self.reads is Reads.HOST

    def admits(self, hosts: Hosts) -> Mask:
        raise NotImplementedError

    def why_not(self, service: HostState) -> str:  # `service` is the released name.
        """A phrase on a host that it refuses, to follow that host's name."""
        return f"fails {self.cause}"

    def gap(self, hosts: Hosts) -> Scores:
        """How far each host is from passing: 0 if it passes, about 1 if the rule would have to go."""
        return ~self.admits(hosts)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change | None:
        """The smallest change that brings a refused host closer to passing, if there is one."""
        return None

    def describe_breach(self, fleet: Fleet, host_state: HostState, claim: Claim, why_not: str) -> Breach | None:
        """How the audit reports a claim that it would refuse where that claim stands."""
        return Breach(self.cause, f"{claim.kind} {claim.id}", f"{claim.host} {why_not}")


class RoomRule(Rule, frozen=True):
    """Says that some of the amounts which a request claims fit the host. The searches model those as capacities."""

    reads: ClassVar[Reads] = Reads.USAGE
    is_modelled: ClassVar[bool] = True

    def check_claim(self, host_state: HostState, claim: Claim) -> Iterator[Breach]:
        """What a standing claim breaks by itself. Overbooking is reported once for the host, not for each claim."""
        raise NotImplementedError


class Preference(Criterion, frozen=True):
    """Scores hosts from 0 to `SCALE`; higher is better."""

    name: ClassVar[str] = "preference"  # Its key in `[constraint] weights`, and in explanations.
    weight: ClassVar[float] = 1.0
    is_yes_or_no: ClassVar[bool] = False  # True if every score is 0 or `SCALE`, which ranks quicker.

    def score(self, hosts: Hosts) -> Scores:
        raise NotImplementedError


class ScoresSingly(Preference, frozen=True):
    """A preference that can also score hosts one by one, for when few have changed."""

    reads: ClassVar[Reads] = Reads.USAGE
    max_scored_singly: ClassVar[int] = 12  # For more, `score` is quicker.

    def rescore(self, scores: Scores, host_states: Sequence[HostState | None], rows: list[int], weight: float) -> None:
        """Set these rows of `scores` to exactly what `score` gives them, weighted and rounded."""
        raise NotImplementedError


def fingerprint(criteria: Iterable[Criterion]) -> Hashable:
    """Equal for equal criteria. Those with fields that cannot be hashed equal no others."""
    values = tuple(criteria)
    try:
        hash(values)
    except TypeError:
        return object()
    return values


# Gives the rules and preferences that it has for a request, which may be none. It is asked for every request.
Source: TypeAlias = Callable[[Request, Fleet], Iterable[Rule | Preference]]
