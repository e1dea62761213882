"""Reading a cloud: all of it, or only what has changed.

Nothing is taken for deleted because a list lacks it. Nova leaves the servers of a down cell out of its lists without a
word, so a server goes only when Nova says that it is deleted. Any failed request fails the whole read.
"""

import contextlib
import enum
import functools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

from msgspec.structs import replace
from oslo_config import cfg

from scheduler import limits
from scheduler.datastore.mirrored import AnItem, Cloud, Orphan, Project, Provider, Service
from scheduler.exception import Unavailable
from scheduler.mirror import allocations, parsing
from scheduler.mirror.api import COMPUTE, IDENTITY, PLACEMENT, CloudApi, changed_since
from scheduler.mirror.errors import Refused
from scheduler.mirror.servers import FAILURES, OPEN_STATUSES
from scheduler.model import Json

Progress: TypeAlias = Callable[[str, int, int | None], None]  # What is being read, how many are done, and of how many.

OVERLAP_SECONDS = 60  # For controllers whose clocks differ, and commits that come after their time stamps.
_WITHOUT_UPTIME = "2.53"  # From 2.88 on, listing hypervisors makes an RPC call to each.


class Depth(enum.IntEnum):
    MOVES = 1  # Services, servers, migrations and allocations that have changed.
    CHANGES = 2  # Also the short lists: aggregates, flavors, groups and projects.
    EVERYTHING = 3


class Reader:
    """Updates `cloud` in place from the APIs."""

    def __init__(self, conf: cfg.ConfigOpts, api: CloudApi, cloud: Cloud, progress: Progress) -> None:
        self.unknown: list[str] = []
        self._options = conf.openstack
        self._api = api
        self._cloud = cloud
        self._progress = progress

    def read(self, depth: Depth, since: float) -> float:
        """Returns the `since` of the next read."""
        cloud, is_whole = self._cloud, depth is Depth.EVERYTHING
        if "admin" not in self._api.roles():
            self.unknown.append("other projects' server groups: Nova shows them only to the admin role")
        known_servers, known_hosts, unsettled = set(cloud.servers), set(cloud.services), allocations.unsettled(cloud)
        self._read_services()
        began = self._api.time - OVERLAP_SECONDS
        if is_whole:
            self._read_all_servers(since)
        else:
            self._read_changed_servers(since)
        has_new_providers = self._read_providers(is_whole)
        if is_whole or has_new_providers or known_hosts != set(cloud.services) or self._lacks_hypervisors():
            self._unless_a_cell_is_down(self._read_hypervisors)
        # Nova and Placement were read at different moments. What does not add up may only have changed in between.
        if is_whole or allocations.unsettled(cloud) - unsettled:
            self._read_changed_servers(began)
            self._read_providers(False)
        self._look_up_strangers()
        if depth > Depth.MOVES or cloud.servers.keys() - known_servers:
            self._unless_a_cell_is_down(self._read_groups)
        if depth > Depth.MOVES:
            self._read_short_lists()
        return (since or began) if self._is_a_cell_down else began

    @property
    def _is_a_cell_down(self) -> bool:
        return any(service.in_down_cell for service in self._cloud.services.values())

    def _unless_a_cell_is_down(self, read: Callable[[], object]) -> None:
        """Nova may fail these lists then, and what was last seen of them stands."""
        try:
            read()
        except Unavailable:
            if not (self._is_a_cell_down and self._cloud.hypervisors):
                raise

    # Hosts

    def _read_services(self) -> None:
        before, services = self._cloud.services, []
        for shown in self._api.get(COMPUTE, "/os-services", {"binary": "nova-compute"})["services"]:
            if shown["status"] == "UNKNOWN":
                host = shown["host"]
                services.append(replace(before.get(host) or Service(host, host), in_down_cell=True))
            else:
                services.append(parsing.service(shown))
        self._cloud.services = _by_id(services)

    def _lacks_hypervisors(self) -> bool:
        """Nova lists a new host's hypervisor only once that has been mapped to its cell."""
        hosts = {node.host for node in self._cloud.hypervisors.values()}
        has_providers = any(
            one.id == one.root and "MEMORY_MB" in one.inventories and one.id not in self._cloud.hypervisors
            for one in self._cloud.providers.values()
        )
        return has_providers and not hosts.issuperset(self._cloud.services)

    def _read_hypervisors(self) -> None:
        """A page that skips a node has no link to the next, so only an empty one is the last."""
        found: list[Json] = []
        query = {"limit": self._options.page_size}
        while page := self._api.get(COMPUTE, "/os-hypervisors/detail", query, _WITHOUT_UPTIME)["hypervisors"]:
            found += page
            query["marker"] = page[-1]["id"]
            self._progress("hypervisors", len(found), None)
        self._cloud.hypervisors = _by_id(map(parsing.hypervisor, found))

    # Placement

    def _read_providers(self, is_whole: bool) -> bool:
        """Returns whether any is new.

        Every change counts a provider's generation up, except an allocation's removal. But then its server has gone or
        moved, so the allocation that is known is unsettled.
        """
        known = self._cloud.providers
        listed = self._api.get(PLACEMENT, "/resource_providers")["resource_providers"]
        doubted = {provider for provider, _ in allocations.unsettled(self._cloud)}
        providers, to_read = {}, []
        for shown in listed:
            old = None if is_whole else known.get(shown["uuid"])
            is_same = old and (old.generation, old.root) == (shown["generation"], shown["root_provider_uuid"])
            if old and is_same and old.id not in doubted:
                providers[old.id] = old
            else:
                to_read.append((shown, old if is_same else None))
        threads = ThreadPoolExecutor(self._options.parallel_reads, "placement")
        try:
            for done, provider in enumerate(threads.map(lambda pair: self._read_provider(*pair), to_read), 1):
                providers.update({provider.id: provider} if provider else {})
                self._progress("resource providers", done, len(to_read))
        finally:
            threads.shutdown(cancel_futures=True)
        self._cloud.providers = providers
        return bool(providers.keys() - known.keys())

    def _read_provider(self, shown: Json, same: Provider | None) -> Provider | None:
        """It gets the generation that was listed, so a change between these requests is read the next time."""

        def read(part: str) -> Json:
            answer: Json = self._api.get(PLACEMENT, f"/resource_providers/{shown['uuid']}/{part}")[part]
            return answer

        try:
            held = {consumer: one["resources"] for consumer, one in read("allocations").items()}
            if same:
                return replace(same, allocations=held)
            inventories, traits = read("inventories"), read("traits")
        except Refused as refusal:
            if refusal.status == 404:  # Deleted since it was listed.
                return None
            raise
        return Provider(
            shown["uuid"],
            shown["name"],
            shown["root_provider_uuid"],
            shown["generation"],
            {name: parsing.inventory(one) for name, one in sorted(inventories.items())},
            any(map(parsing.has_unit_limits, inventories.values())),
            tuple(sorted(traits)),
            held,
        )

    # Servers. Migrations are read first: a server that is read after its migration has ended is where it will stay.

    def _read_all_servers(self, since: float) -> None:
        cloud = self._cloud
        cloud.migrations = {id_: one for id_, one in cloud.migrations.items() if id_ in cloud.servers}
        for query in [{"status": status} for status in OPEN_STATUSES] + [changed_since(since)] * bool(since):
            self._unless_a_cell_is_down(functools.partial(self._read_migrations, query))
        self._unless_a_cell_is_down(self._list_every_server)

    def _list_every_server(self) -> None:
        cloud = self._cloud
        for id_ in cloud.servers.keys() - self._read_servers({}):
            if not self._is_in_down_cell(cloud.servers[id_].host):
                self._look_up(id_)

    def _read_changed_servers(self, since: float) -> None:
        query = changed_since(since)
        self._unless_a_cell_is_down(functools.partial(self._read_migrations, query))
        self._unless_a_cell_is_down(functools.partial(self._read_servers, query))

    def _read_migrations(self, query: Json) -> None:
        known = self._cloud.migrations
        for page in self._api.pages("/os-migrations", "migrations", query):
            for migration in map(parsing.migration, page):
                old = known.get(migration.id)
                if old is None or (migration.number >= old.number and migration != replace(old, fault="")):
                    has_failed = migration.status in FAILURES
                    known[migration.id] = (
                        replace(migration, fault=self._fault(migration.id)) if has_failed else migration
                    )

    def _fault(self, server: str) -> str:
        """Nova's words on the server's latest action that failed, which a migration's own record lacks."""
        path = f"/servers/{server}/os-instance-actions"
        with contextlib.suppress(Refused):
            for action in self._api.get(COMPUTE, path, {"limit": 1})["instanceActions"]:
                for event in self._api.get(COMPUTE, f"{path}/{action['request_id']}")["instanceAction"]["events"]:
                    if event.get("details"):
                        return str(event["details"])[: limits.NAME_LENGTH].strip()
        return ""

    def _read_servers(self, query: Json) -> set[str]:
        seen: set[str] = set()
        microversion = self._api.server_microversion()
        for page in self._api.pages("/servers/detail", "servers", query | {"all_tenants": 1}, microversion):
            for shown in page:
                self._note_server(shown)
                seen.add(shown["id"])
            self._progress("servers", len(seen), None)
        return seen

    def _note_server(self, shown: Json) -> None:
        if shown["status"] == "DELETED":
            self._forget_server(shown["id"])
        elif "OS-EXT-STS:vm_state" in shown:  # Otherwise its cell is down.
            self._cloud.servers[shown["id"]] = parsing.server(shown)

    def _forget_server(self, id_: str) -> None:
        self._cloud.servers.pop(id_, None)
        self._cloud.migrations.pop(id_, None)

    def _look_up(self, id_: str) -> bool:
        """Returns False if Nova says that there is no such server."""
        try:
            self._note_server(
                self._api.get(COMPUTE, f"/servers/{id_}", None, self._api.server_microversion())["server"]
            )
        except Refused as refusal:
            if refusal.status != 404:
                raise
            self._forget_server(id_)
            return False
        return True

    def _look_up_strangers(self) -> None:
        """Lists leave out soft-deleted servers, which still hold their allocations."""
        cloud = self._cloud
        holdings = allocations.holdings_by_consumer(cloud)
        cloud.orphans = {id_: one for id_, one in cloud.orphans.items() if id_ in holdings}
        known = {*cloud.servers, *cloud.orphans, *(migration.uuid for migration in cloud.migrations.values())}
        strangers = () if self._is_a_cell_down else holdings.keys() - known  # Any of them may then be a migration.
        for done, id_ in enumerate(strangers, 1):
            if not self._look_up(id_):
                cloud.orphans[id_] = Orphan(id_, "")
            self._progress("unexplained allocations", done, len(strangers))

    def _is_in_down_cell(self, host: str | None) -> bool:
        service = self._cloud.services.get(host or "")
        return service.in_down_cell if service else self._is_a_cell_down

    # Short lists

    def _read_groups(self) -> None:
        found: list[Json] = []
        query = {"all_projects": True, "limit": self._options.page_size}
        while page := self._api.get(COMPUTE, "/os-server-groups", query | {"offset": len(found)})["server_groups"]:
            found += page
        self._cloud.groups = _by_id(parsing.groups(list({one["id"]: one for one in found}.values())))

    def _read_short_lists(self) -> None:
        api, cloud = self._api, self._cloud
        cloud.aggregates = _by_id(map(parsing.aggregate, api.get(COMPUTE, "/os-aggregates")["aggregates"]))
        pages = api.pages("/flavors/detail", "flavors", {"is_public": "None"})
        cloud.flavors = _by_id(parsing.flavor(shown) for page in pages for shown in page)
        try:
            projects = api.get(IDENTITY, "/projects")["projects"]
            cloud.projects = _by_id(Project(shown["id"], shown["name"]) for shown in projects)
        except (Refused, Unavailable) as error:  # Names are only a convenience.
            self.unknown.append(f"projects' names: {error}")


def _by_id(items: Iterable[AnItem]) -> dict[str, AnItem]:
    return {item.id: item for item in items}
