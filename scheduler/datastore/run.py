"""What is stored for each run. Its JSON is a stored format: add fields with defaults, and rename none."""

import msgspec
from msgspec import Struct

from scheduler.datastore.event import Origin
from scheduler.datastore.record import RecordKey

DRAIN, MAINTENANCE, RECOVER, REBALANCE, CONSOLIDATE = GOALS = (
    "drain",
    "maintenance",
    "recover",
    "rebalance",
    "consolidate",
)
RUNNING, PAUSED, DONE, FAILED, CANCELLED = STATES = ("running", "paused", "done", "failed", "cancelled")


class RunMove(Struct, omit_defaults=True, gc=False):
    number: int  # Unique within the run.
    kind: str
    id: str
    source: str
    dest: str
    after: tuple[int, ...] = ()
    together: int | None = None
    numa_nodes: list[int] = []
    reason: str = ""
    was_repeated: bool = False  # The mover has asked for it a second time.
    rejoins: bool = False  # It failed, and must follow the rest of its affinity group if any of them arrived.

    @property
    def key(self) -> RecordKey:
        return self.kind, self.id


class Setback(Struct, omit_defaults=True):
    """The failed tries to move one placement off a host."""

    kind: str
    id: str
    host: str
    reason: str = ""  # Of the last one.
    failed_at: list[str] = []  # The dest of each move that was reverted.
    refusals: int = 0  # Moves that could not begin, as the fleet had changed since the plan.
    may_be_on: list[str] = []  # The dests of overdue moves, which may have been carried out after all.
    is_final: bool = False


class Stuck(Struct, frozen=True, gc=False):
    kind: str
    id: str
    host: str
    reason: str


class Run(Struct, omit_defaults=True):
    id: int
    goal: str
    origin: Origin  # Who started it, and why.
    started_at: float
    changed_at: float = 0.0
    state: str = RUNNING
    reason: str = ""  # Why it is paused, waits or has failed.
    max_hosts: int | None = None
    max_moves: int | None = None
    max_parallel: int | None = None
    cross_cell: bool = False
    by: str = "allocation"
    is_automatic: bool = False

    hosts: list[str] = []  # All that it is to empty.
    to_fence: list[str] = []
    held: list[str] = []  # Those that it keeps disabled now.
    disabled: list[tuple[str, str]] = []  # Each held host and topic that was enabled before.
    ready: list[str] = []  # The held hosts that have been handed over.
    finished: list[str] = []
    returning: list[str] = []  # The hosts of this wave that were up, and must be again before the next.
    postponed: list[str] = []  # A host, each time that it left a wave without having been emptied.

    pending: list[RunMove] = []
    under_way: list[RunMove] = []
    arrived: list[int] = []  # The `together` of each affinity group of which only some members have arrived.
    planned: int = 0  # These four count moves.
    confirmed: int = 0
    failed: int = 0
    dropped: int = 0
    setbacks: list[Setback] = []
    stuck: list[Stuck] = []  # According to the last plan.

    must_plan: bool = True  # It has no plan yet, or has dropped a part of it.
    planned_for: str = ""  # How things stood when it last asked for a plan.
    task: int = 0  # The number of the last plan or fencing that it asked for.
    lease_until: float | None = None  # While that task is unanswered: when any worker may take it.

    @property
    def is_active(self) -> bool:
        return self.state in (RUNNING, PAUSED)

    @property
    def is_open(self) -> bool:
        """Whether workers must still look at it. A cancelled run sees its last moves to their end."""
        return self.is_active or bool(self.under_way or self.pending)

    @property
    def unfinished(self) -> list[str]:
        finished = set(self.finished)
        return [name for name in self.hosts if name not in finished]

    def __str__(self) -> str:
        return f"run {self.id} ({self.goal})"


decode_run = msgspec.json.Decoder(Run).decode
