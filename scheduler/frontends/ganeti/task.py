"""Every request becomes tasks. A task is to find nodes for one instance, by the first strategy that works."""

import enum

from msgspec import Struct

from scheduler.frontends.ganeti.cluster import NodeRows
from scheduler.frontends.ganeti.guest import Guest
from scheduler.frontends.ganeti.roles import Rules


class AllocatorOptions(Struct, frozen=True):
    """The command line's flags. The defaults are hail's."""

    capacity_checks: bool = True
    ignore_soft_errors: bool = False
    restrict_to: frozenset[str] | None = None
    kvm_node_memory: int = 4096
    search_seconds: float = 5.0


class MoveType(enum.Enum):
    """How an instance gets to its nodes."""

    CREATE = enum.auto()
    MIGRATE = enum.auto()  # On shared storage, to any node.
    SWAP = enum.auto()  # To its secondary.
    NEW_SECONDARY = enum.auto()
    NEW_PAIR = enum.auto()
    NEW_PAIR_VIA_SECONDARY = enum.auto()  # Disks cannot be copied from a dead primary, so fail over first.


class Strategy(Struct, frozen=True):
    """One way to do a task: a type of move, and the rules for each of the new nodes."""

    move_type: MoveType
    primary: Rules
    secondary: Rules | None = None
    reserves: bool = True  # Whether the secondary must be able to take over.
    stopover: Rules | None = None  # Some node must pass these, to run the instance on the way.


class Task(Struct, frozen=True):
    guest: Guest
    strategies: tuple[Strategy, ...]  # In order of preference. The last is the most lenient.
    replaces: Guest | None = None  # The instance as it is now.
    # The groups that it may go to, whose N+1 redundancy it must not lessen. None turns the check off.
    redundant_groups: frozenset[str] | None = None
    impossible: str = ""  # Why there is no strategy.


class Assignment(Struct, frozen=True):
    """The nodes that a task was given, and those that its instance had before."""

    task: Task
    move_type: MoveType
    before: NodeRows
    after: NodeRows
