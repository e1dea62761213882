"""What is stored for each id. Its JSON is a stored format: add fields with defaults, and rename none."""

from typing import TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler.engine.decision import Decision
from scheduler.model import DEFAULT_POOL, Claim, Json, Request, RequestSpec
from scheduler.schema.placements import PlacementObject, devices_taken

RecordKey: TypeAlias = tuple[str, str]  # kind, id

PLACED, REFUSED, RELEASED = STATES = ("placed", "refused", "released")
LEAKED, PASSING = "leaked", "passing"
IMPORTED = Decision(note="it was imported where it already ran")
FOREIGN_MOVE = Decision(note="Nova was asked to move it by somebody else")


class Move(Struct, frozen=True, omit_defaults=True, gc=False):
    """The far end of a move that is neither confirmed nor reverted."""

    claim: Claim
    generation: int
    began_at: float
    decision: Decision | None = None
    # On a mirror: when Nova was asked for it, and the number of the server's latest migration until then.
    sent_at: float | None = None
    after_migration: int = 0

    @property
    def is_foreign(self) -> bool:
        """Whether a mirror found it under way, begun by somebody else."""
        return self.decision == FOREIGN_MOVE

    @property
    def is_restart(self) -> bool:
        return bool(self.decision and self.decision.move and self.decision.move.restart)


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    kind: str
    id: str
    state: str
    decided_at: float
    project: str = ""
    spec: RequestSpec | None = None  # As first asked. None for an id released without ever being asked for.
    claim: Claim | None = None
    generation: int = 0
    decision: Decision | None = None
    move: Move | None = None
    tried: tuple[str, ...] = ()  # Hosts that failed to build it.
    cluster: str | None = None
    extras: Json = {}  # The caller's other arguments, forwarded again on a retry.
    has_secrets: bool = False  # Some of them are not in `extras`, as they are kept apart and for less long.
    released_for: tuple[str, ...] = ()  # Never placed, and released for only these projects.
    pool: str = DEFAULT_POOL
    # On a mirror, an allocation with no guest behind it is LEAKED, or PASSING if Nova is still at work on it.
    leftover: str = ""
    why_reverted: str = ""  # Of its last move that was, if a mirror knows.

    @property
    def claims(self) -> tuple[Claim, ...]:
        if self.claim is None:
            return ()
        return (self.claim, self.move.claim) if self.move else (self.claim,)

    @property
    def latest_decision(self) -> Decision:
        """That of its move, while one is under way."""
        return (self.move.decision if self.move else self.decision) or Decision()

    def binds(self, project: str) -> bool:
        """False if only other projects have released this id, which was never placed. It is then free to this one."""
        return not self.released_for or project in self.released_for

    def current_spec(self) -> RequestSpec:
        """The rules that bind it from now on: its present size, and no forced host."""
        assert self.spec and self.claim
        return replace(self.spec, resources=self.claim.resources, forced_host=None)

    def standing_request(self) -> Request:
        """What binds it where it stands, but for `near`."""
        return Request(self.kind, self.id, self.current_spec(), self.project, tolerant=True, pool=self.pool)

    def placement(self) -> PlacementObject:
        assert self.claim
        return placement_of(self.claim, self.generation)


def placement_of(claim: Claim, generation: int) -> PlacementObject:
    """The contract's placement object."""
    return {
        "kind": claim.kind,
        "id": claim.id,
        "host": claim.host,
        "generation": generation,
        "numa_nodes": list(claim.numa_nodes),
        "pci": [devices_taken(held) for held in claim.pci],
    }


decode_record = msgspec.json.Decoder(Record).decode


def to_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
