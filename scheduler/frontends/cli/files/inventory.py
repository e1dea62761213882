"""What the files of one command say, gathered for `import_inventory`."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files.hosts import as_inventory
from scheduler.frontends.cli.files.source import Entries
from scheduler.frontends.cli.terminal import counted, note
from scheduler.model import TOPIC_OF, Json
from scheduler.schema.merge_patch import combined

HostKey = tuple[str, str]  # name, topic
MAX_NAMED = 5


@dataclass
class ListedCloud:
    list_registered: Callable[[], list[Json]] = list
    with_powered_off: bool = False
    sync: bool = False
    merges: bool = False  # What the files leave out stays as it is.
    topics: set[str] = field(default_factory=set)  # Those whose hosts a file lists.
    kinds: set[str] = field(default_factory=set)  # Those whose placements a file lists.
    hosts: dict[HostKey, Json] = field(default_factory=dict)
    use: dict[HostKey, Json] = field(default_factory=dict)
    placements: dict[tuple[str, str], Json] = field(default_factory=dict)
    _origins: dict[tuple[str, tuple[str, str]], str] = field(default_factory=dict)
    _listed: set[HostKey] = field(default_factory=set)

    @functools.cached_property
    def registered(self) -> dict[HostKey, Json]:
        return {(host["host"], host["topic"]): host for host in self.list_registered()}

    def list_host(self, origin: str, host: Json, up: bool | None = None) -> None:
        """Add a compute host from an export's list of hosts."""
        key = host["host"], "compute"
        if key in self._listed:
            raise InvalidRequest(f"{origin}: host {key[0]!r} is listed twice, first in {self._origins['host', key]}")
        self._listed.add(key)
        self.topics.add("compute")
        self.amend_host(origin, host)
        if up is not None or key not in self.registered:
            self.set_state(origin, key[0], up is not False)

    def amend_host(self, origin: str, host: Json) -> None:
        """Lay these fields over what other files said of the host."""
        key = host["host"], host.get("topic") or "compute"
        self._origins.setdefault(("host", key), origin)
        if key in self.hosts:
            host = combined(_with_whole_resources(self.hosts[key]), _with_whole_resources(host))
        self.hosts[key] = _with_whole_resources(host) if self.merges else host

    def set_state(self, origin: str, name: str, up: bool) -> None:
        """A host that an export calls up stays up, unless its own heartbeats are what keeps it so."""
        known = self.registered.get((name, "compute"))
        sends_heartbeats = bool(known and known["monitored"] and known["up"])
        self.amend_host(origin, {"host": name, "up": up, "monitored": sends_heartbeats or not up})

    def state_use(self, key: HostKey, resources: Json, includes_reserved: bool = False) -> None:
        if stated := {name: amount for name, amount in resources.items() if amount is not None}:
            self.use[key] = {"host": key[0], "topic": key[1], "resources": stated}
            self.use[key]["includes_reserved"] = includes_reserved

    def add_placement(self, origin: str, placement: Json) -> None:
        key = placement.get("kind") or "instance", str(placement["id"])
        if key in self.placements:
            first = self._origins["placement", key]
            raise InvalidRequest(f"{origin}: {key[0]} {key[1]} is listed twice, first in {first}")
        self.placements[key], self._origins["placement", key] = placement, origin
        if key[0] in TOPIC_OF:
            self.kinds.add(key[0])

    def add_instance(self, origin: str, id_: str, host: str, spec: Json, project: str | None = None) -> None:
        self.add_placement(origin, {"id": id_, "host": host, "project": project, "request_spec": spec})

    def host_finder(self) -> Callable[[str], str | None]:
        """A function that gives the compute host that a name means, with or without its domain, if only one fits."""
        keys = self.hosts if self.sync and "compute" in self.topics else [*self.hosts, *self.registered]
        names = {name for name, topic in keys if topic == "compute"}
        by_short_name = defaultdict(list)
        for name in names:
            by_short_name[name.partition(".")[0]].append(name)

        def find(name: str) -> str | None:
            if name in names:
                return name
            short = name.partition(".")[0]
            fitting = [one for one in by_short_name.get(short, ()) if short in (one, name)]
            return fitting[0] if len(fitting) == 1 else None

        return find

    def resource_of(self, key: HostKey, resource: str) -> Json:
        """What will be stated of a host's resource, by a file or from before."""
        registered = self.registered.get(key) if self.merges else None
        known = registered["definition"]["resources"].get(resource, {}) if registered else {}
        stated = self.hosts.get(key, {}).get("resources")
        given = stated.get(resource) if isinstance(stated, dict) else None
        return {**known, **({} if given is None else as_inventory(given))}

    def host_entries(self) -> Entries:
        return self._entries("host", self.hosts)

    def use_entries(self) -> Entries:
        return self._entries("host", self.use)

    def placement_entries(self) -> Entries:
        return self._entries("placement", self.placements)

    def _entries(self, of: str, by_key: dict[tuple[str, str], Json]) -> Entries:
        origins = [self._origins[of, key] for key in by_key]
        return Entries("", list(by_key.values()), origins.__getitem__)


def _with_whole_resources(host: Json) -> Json:
    """In a patch, a bare total would replace the ratio and the reserved amount too."""
    if not isinstance(resources := host.get("resources"), dict):
        return host
    return host | {"resources": {name: one if one is None else as_inventory(one) for name, one in resources.items()}}


def remark_on(file: str, names: Sequence[str], noun: str, what: str) -> None:
    """Say `what` of some things of a file, if there are any."""
    if names:
        note(f"{file}: {what}: {counted(len(names), noun)} ({first_few(names)})")


def first_few(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:MAX_NAMED]) + (", ..." if len(names) > MAX_NAMED else "")


def without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None and value != {}}
