"""Every request comes down to tasks: find nodes for one instance, by one of a few routes."""

import enum

from msgspec import Struct

from scheduler.frontends.ganeti.cluster import Homes
from scheduler.frontends.ganeti.guest import Guest
from scheduler.frontends.ganeti.roles import Rules


class Options(Struct, frozen=True):
    """The command line's say. The defaults are hail's."""

    capacity_checks: bool = True
    ignore_soft_errors: bool = False
    restrict_to: frozenset[str] | None = None
    kvm_node_memory: int = 4096
    search_seconds: float = 5.0


class Path(enum.Enum):
    """How an instance gets to its nodes."""

    CREATE = enum.auto()
    MIGRATE = enum.auto()  # On shared storage, to any node.
    SWAP = enum.auto()  # To its secondary.
    NEW_SECONDARY = enum.auto()
    NEW_PAIR = enum.auto()
    NEW_PAIR_VIA_SECONDARY = enum.auto()  # Disks cannot be copied from a dead primary, so fail over first.


class Route(Struct, frozen=True):
    path: Path
    primary: Rules
    secondary: Rules | None = None
    reserves: bool = True  # Whether the secondary must be able to take over.
    stopover: Rules | None = None  # Some node must pass these, to run the instance on the way.


class Task(Struct, frozen=True):
    guest: Guest
    routes: tuple[Route, ...]  # In order of preference. The last is the most lenient.
    replaces: Guest | None = None  # The instance as it is now.
    # Groups that must survive the loss of any node, besides the one that it goes to. None turns the check off.
    redundant_groups: frozenset[str] | None = None
    impossible: str = ""  # Why there is no route.


class Step(Struct, frozen=True):
    """A task, done."""

    task: Task
    path: Path
    before: Homes
    after: Homes
