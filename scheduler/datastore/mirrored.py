"""An OpenStack cloud as its APIs last showed it. The JSON of each item is a stored format.

Hosts and placements are derived from this. It is kept so that the next sync, by any process, reads only what changed.
"""

import typing
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from scheduler import limits
from scheduler.datastore.record import to_text
from scheduler.db import mirrored as queries
from scheduler.db.database import Connection
from scheduler.exception import InvalidRequest
from scheduler.model import GroupSpec, Inventory, RequestSpec
from scheduler.wording import abridged


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    kind: ClassVar[str]

    id: str
    name: str


class Service(Item, frozen=True):
    """A nova-compute. Its id is its host's name, as a down cell shows no other."""

    kind = "service"

    uuid: str = ""
    zone: str = ""
    disabled: bool = False
    disabled_reason: str = ""
    forced_down: bool = False
    silent_since: float | None = None  # Its last report, if Nova calls it down.
    in_down_cell: bool = False  # The other fields are then as they were last seen.


class Hypervisor(Item, frozen=True):
    """Its id is that of its root resource provider."""

    kind = "hypervisor"

    host: str
    is_bare_metal: bool = False


class Provider(Item, frozen=True):
    kind = "provider"

    root: str
    generation: int
    inventories: dict[str, Inventory] = {}
    has_unit_limits: bool = False  # A min_unit, max_unit or step_size limits an allocation.
    traits: tuple[str, ...] = ()
    allocations: dict[str, dict[str, int]] = {}  # By consumer and resource class.


class Aggregate(Item, frozen=True):
    kind = "aggregate"

    hosts: tuple[str, ...] = ()
    metadata: dict[str, str] = {}


class FlavorTerms(Struct, frozen=True, omit_defaults=True, gc=False):
    """A flavor, or the copy of one that a server keeps."""

    name: str
    vcpus: int
    memory_mb: int
    disk_gb: int  # Root, ephemeral and swap.
    extra_specs: dict[str, str] = {}


class Flavor(Item, frozen=True):
    kind = "flavor"

    terms: FlavorTerms
    is_public: bool = True
    spec: RequestSpec = RequestSpec()
    unknown: tuple[str, ...] = ()  # What Nova checks for it, and the mirror cannot.


class ServerGroup(Item, frozen=True):
    kind = "group"

    project: str
    terms: GroupSpec
    members: tuple[str, ...] = ()


class Project(Item, frozen=True):
    kind = "project"


class Server(Item, frozen=True):
    kind = "server"

    project: str
    flavor: FlavorTerms
    state: str  # Nova's vm_state.
    task: str | None = None
    host: str | None = None
    zone: str | None = None  # The one that it must stay in.

    @property
    def is_busy(self) -> bool:
        return bool(self.task) or self.state in ("building", "resized")


class Migration(Item, frozen=True):
    """A server's latest, whether under way or ended. Its id is the server's."""

    kind = "migration"

    uuid: str  # The consumer that holds the source's allocation meanwhile.
    number: int  # Counts up within a cell.
    type: str
    status: str
    changed_at: float
    source: str | None = None
    dest: str | None = None
    fault: str = ""


class Orphan(Item, frozen=True):
    """A consumer of allocations, of which Nova has said that there is no such server."""

    kind = "orphan"


class Cloud(Struct):
    """Each mapping is by id."""

    services: dict[str, Service] = {}
    hypervisors: dict[str, Hypervisor] = {}
    providers: dict[str, Provider] = {}
    aggregates: dict[str, Aggregate] = {}
    flavors: dict[str, Flavor] = {}
    groups: dict[str, ServerGroup] = {}
    projects: dict[str, Project] = {}
    servers: dict[str, Server] = {}
    migrations: dict[str, Migration] = {}
    orphans: dict[str, Orphan] = {}

    def copy(self) -> "Cloud":
        return Cloud(*map(dict, msgspec.structs.astuple(self)))


AnItem = TypeVar("AnItem", bound=Item)
_ITEM_TYPES: dict[str, type[Item]] = {one.name: typing.get_args(one.type)[1] for one in msgspec.structs.fields(Cloud)}


def every(connection: Connection, type_: type[AnItem]) -> dict[str, AnItem]:
    decode = msgspec.json.Decoder(type_).decode
    return {id_: decode(body) for id_, body in queries.of_kind(connection, type_.kind)}


def find(connection: Connection, type_: type[AnItem], word: str, project: str | None = None) -> AnItem | None:
    """The one that has this id or name. With a `project`, only among its own."""
    found = [msgspec.json.decode(body, type=type_) for _, body in queries.called(connection, type_.kind, word)]
    found = [one for one in found if project is None or getattr(one, "project", None) == project]
    if len(found) > 1:
        ids = abridged([one.id for one in found])
        raise InvalidRequest(f"{len(found):,} {type_.kind}s are named {word!r}; give the id of one: {ids}")
    return found[0] if found else None


def load(connection: Connection) -> Cloud:
    return msgspec.structs.replace(Cloud(), **{name: every(connection, type_) for name, type_ in _ITEM_TYPES.items()})


def save_changes(connection: Connection, before: Cloud, after: Cloud) -> None:
    for field, type_ in _ITEM_TYPES.items():
        old, new = getattr(before, field), getattr(after, field)
        changed = [item for id_, item in new.items() if old.get(id_) != item]
        rows = [(item.id, item.kind, item.name[: limits.NAME_LENGTH], to_text(item)) for item in changed]
        queries.write(connection, rows)
        queries.delete(connection, [(type_.kind, id_) for id_ in old if id_ not in new])
