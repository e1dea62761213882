"""The two kinds of value that a request turns into: hard rules and preferences."""

from collections.abc import Callable, Iterable
from typing import ClassVar, TypeAlias

from msgspec import Struct

from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Json, Request, RequestSpec

SCALE = 1_000_000  # A preference's best score. Its worst is 0.


class Change(Struct, frozen=True):
    """A step that lifts one rule for one host: another spec, or an admin's message."""

    summary: str
    spec: RequestSpec
    message: Json | None = None


class Rule(Struct, frozen=True):
    """Says which hosts may take a request. No score can outvote it."""

    # True when the verdict on a host follows from the rule's fields and that host's row alone.
    # The engine then keeps the verdicts, and asks again only about rows that change. A single comparison of a
    # column is quicker without.
    cacheable: ClassVar[bool] = False
    # True when its verdicts follow from hosts' definitions, liveness and `Fleet.has_room` alone. Those seldom change,
    # so the engine keeps the joint verdict of a request's leading steady rules.
    static: ClassVar[bool] = False

    @property
    def cause(self) -> str:
        """The word under which refused hosts are counted."""
        return type(self).__name__

    def admits(self, hosts: Hosts) -> Mask:
        raise NotImplementedError

    def why_not(self, service: HostState) -> str:  # `service` is the released name.
        return f"fails {self.cause}"

    def gap(self, hosts: Hosts) -> Scores:
        """How far each host is from passing: 0 if it passes, about 1 if the rule would have to go."""
        return ~self.admits(hosts)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change | None:
        """The smallest change that brings a refused service closer to passing, if there is one."""
        return None


class Preference(Struct, frozen=True):
    """Scores hosts from 0 to `SCALE`; higher is better."""

    name: ClassVar[str] = "preference"  # Its key in `[constraint] weights`, and in explanations.
    weight: ClassVar[float] = 1.0
    cacheable: ClassVar[bool] = False  # As for a rule.

    def score(self, hosts: Hosts) -> Scores:
        raise NotImplementedError


# Gives the rules and preferences that it has for a request, which may be none.
Source: TypeAlias = Callable[[Request, Fleet], Iterable[Rule | Preference]]
