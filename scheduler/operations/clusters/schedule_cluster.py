"""Placing many members at once, all or none."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import field
from msgspec.structs import replace

from scheduler.datastore.record import PLACED, REFUSED, Record, placement_of
from scheduler.datastore.state_store import StateStore
from scheduler.engine import decision
from scheduler.engine.decision import Decision, cluster_refusal_note
from scheduler.engine.rules.groups import check_groups
from scheduler.exception import (
    InvalidRequest,
    NotFound,
    NoValidHost,
    OverQuota,
    SchedulerError,
    Undecided,
    WillNotSchedule,
)
from scheduler.model import Claim, Json, Request, RequestSpec
from scheduler.operations import deciding
from scheduler.operations.base import MethodOptions, Runtime, own_record
from scheduler.operations.clusters.base import ClusterPlacements, MemberList, OnCluster
from scheduler.operations.sharing import admission
from scheduler.operations.snapshots import Snapshot, groups_of, in_transaction, pools_with_spares, search_budget
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.greedy import Greedy
from scheduler.planning.clusters.headroom import arrange_keeping_headroom
from scheduler.planning.clusters.members import Members
from scheduler.schema.specs import parse_spec

SEARCHES = 4


class Member(NamedTuple):
    spec: RequestSpec
    given_spec: object
    field: str


class ScheduleCluster(OnCluster, kw_only=True):
    """Place all members, or none. More members under the same id grow the cluster."""

    method = "schedule_cluster"
    rule = "place"
    is_search = True

    options: MethodOptions = MethodOptions()
    listed: MemberList = field(name="members")

    def check(self, args: Json) -> None:
        self.members: dict[tuple[str, str], Member] = {}
        for index, given in enumerate(self.listed):
            key, where = (given.kind, given.id), f"members[{index}]"
            spec = parse_spec(given.request_spec, given.kind, f"{where}.request_spec")
            if key in self.members:
                raise InvalidRequest(f"{where} names {given.kind} {given.id!r} again, after {self.members[key].field}")
            if spec.near and (spec.near.kind, spec.near.id) == key:
                raise InvalidRequest(f"{where}.request_spec.near names the member itself")
            self.authorize_forced_host(spec)
            self.members[key] = Member(spec, given.request_spec or {}, where)
        if not self.members:
            raise InvalidRequest("members is empty; give at least one")

    def changes_nothing(self) -> bool:
        return self.options.dry_run

    def run(self, runtime: Runtime) -> ClusterPlacements:
        """Search on a snapshot, then commit if the arrangement still holds. If not, search again."""
        store, reader = runtime.store, runtime.store.reader
        for search in range(SEARCHES):
            with reader.transaction():
                requests = self._unplaced(reader)
                over_quota = admission.quota_refusal(reader, requests)
                snapshot = Snapshot(reader, requests) if requests and not over_quota else None
            if over_quota:
                raise self._refuse_over_quota(store, requests, over_quota)
            members: Members | None = None
            claims: Sequence[Claim] = []
            if snapshot:
                engine = snapshot.engine
                members = Members(engine, requests)
                try:
                    claims = arrange_keeping_headroom(engine, members, search_budget(runtime.conf))
                except (NoValidHost, Undecided) as error:
                    raise self._refuse(store, snapshot, requests, error) from None
            commit = functools.partial(self._commit_if_valid, store, requests, members, claims, may_adjust=search > 0)
            if placed := in_transaction(store, commit):
                return placed
        raise Undecided(f"the fleet changed under each of {SEARCHES} searches for cluster {self.cluster}; ask again")

    def _commit_if_valid(
        self,
        store: StateStore,
        requests: list[Request],
        members: Members | None,
        claims: Sequence[Claim],
        may_adjust: bool,
    ) -> ClusterPlacements | None:
        if self._unplaced(store) != requests or admission.quota_refusal(store, requests):
            return None
        if members and members.replay(store.engine, dict(enumerate(claims))):
            adjusted = _greedily(store, members) if may_adjust else None
            return self._commit(store, requests, adjusted) if adjusted else None
        return self._commit(store, requests, claims)

    def _unplaced(self, store: StateStore) -> list[Request]:
        """The members still to place, as they bind now. Raises if any member may not be asked for."""
        standing = self.standing(store)
        project = standing[0].project if standing else self.caller.project
        nears = [near for member in self.members.values() if (near := member.spec.near)]
        store.records.prefetch([*self.members, *((near.kind, near.id) for near in nears if near.kind != "host")])
        projects = {}
        for key, member in self.members.items():
            earlier = own_record(store, self.caller, *key)
            if not deciding.already_placed(earlier, member.spec):
                projects[key] = earlier.project if earlier else project
            elif earlier and earlier.cluster not in (None, self.cluster):
                raise InvalidRequest(f"{member.field}: {key[0]} {key[1]!r} belongs to cluster {earlier.cluster!r}")
        requests = []
        for (kind, id_), owner in projects.items():
            spec = self.members[kind, id_].spec
            requests.append(
                Request(kind, id_, spec, owner, pool=admission.pool_for(store, self.caller, kind, spec, owner))
            )
        store.records.load_groups(groups_of(requests))
        for pool in pools_with_spares(store.fleet, requests):
            store.records.load_instances(pool)
        store.hosts.penalise_for(project)
        for position, request in enumerate(requests):
            near = request.spec.near
            try:
                _check(store, request)
                if near and (near.kind, near.id) not in projects:
                    requests[position] = replace(request, near_host=deciding.find_near(store, self.caller, near))
            except (InvalidRequest, NotFound) as error:
                raise type(error)(f"{self.members[request.kind, request.id].field}.{error}") from None
        return requests

    def _commit(self, store: StateStore, requests: Sequence[Request], claims: Sequence[Claim]) -> ClusterPlacements:
        records, placements = store.records, {}
        why = Decision(note=f"it was placed together with the rest of cluster {self.cluster}")
        for request, claim in zip(requests, claims, strict=True):
            key = kind, id_ = request.kind, request.id
            earlier = records.get(kind, id_)
            generation = 1 + (earlier.generation if earlier else 0)
            if self.options.dry_run:
                placements[key] = placement_of(claim, generation)
                continue
            record = Record(
                kind,
                id_,
                PLACED,
                store.now,
                request.project,
                request.spec,
                claim,
                generation,
                why,
                cluster=self.cluster,
                pool=request.pool,
            )
            records.save(record)
            store.engine.observe(request)
            store.count(f"placed:{kind}")
            placements[key] = deciding.forward(store, record, self.caller.context, self.members[key].given_spec)
        for key in self.members:
            if key not in placements and (placed := records.get(*key)):
                placements[key] = placed.placement()
                if placed.cluster is None and not self.options.dry_run:
                    records.save(replace(placed, cluster=self.cluster))
        return {"placements": [placements[key] for key in self.members]}

    def _refuse(
        self, store: StateStore, snapshot: Snapshot, requests: Sequence[Request], cause: SchedulerError
    ) -> SchedulerError:
        if isinstance(cause, Undecided):
            return Undecided(f"Cluster {self.cluster} is undecided: {cause}")
        if not self.options.dry_run:
            engine, note = snapshot.engine, cluster_refusal_note(self.cluster, str(cause))
            whys = [replace(decision.unplaced(engine.filter(request), note), note=note) for request in requests]
            in_transaction(store, lambda: _save_refusals(store, requests, whys, "cluster"))
        return NoValidHost(f"No valid hosts for cluster {self.cluster}: {cause}")

    def _refuse_over_quota(self, store: StateStore, requests: Sequence[Request], error: OverQuota) -> OverQuota:
        why = Decision(note=cluster_refusal_note(self.cluster, str(error)), over_quota=True)
        if not self.options.dry_run:
            in_transaction(store, lambda: _save_refusals(store, requests, [why] * len(requests), why.cause))
        error.cause = why.cause
        return error


def _save_refusals(store: StateStore, requests: Sequence[Request], whys: Sequence[Decision], cause: str) -> None:
    """One for each member, so that `explain` can tell a caller who sent a cast."""
    store.records.prefetch([(request.kind, request.id) for request in requests])
    for request, why in zip(requests, whys, strict=True):
        earlier = store.records.get(request.kind, request.id)
        if earlier and not earlier.binds(request.project):
            earlier = None
        if earlier is None or (earlier.state, earlier.project) == (REFUSED, request.project):
            refused = Record(request.kind, request.id, REFUSED, store.now, request.project, request.spec)
            generation = earlier.generation if earlier else 0
            store.records.save(replace(refused, generation=generation, decision=why, pool=request.pool))
            store.count(f"refused:{request.kind}:{cause}")


def _check(store: StateStore, request: Request) -> None:
    fleet, forced = store.fleet, request.spec.forced_host
    check_groups(fleet, request.project, request.spec.groups)
    if forced and (host_state := fleet.find(forced, request.topic)) and not fleet.up[host_state.row]:
        raise WillNotSchedule(f"the forced host {forced} of {request.kind} {request.id} is down")


def _greedily(store: StateStore, members: Members) -> list[Claim] | None:
    """One quick pass inside the transaction, so that a busy fleet cannot outrun a cluster for ever."""
    with Greedy(store.engine, members) as greedy:
        greedy.place_all(Budget(0.05))
    if len(greedy.claims) < len(members):
        return None
    return [greedy.claims[member] for member in range(len(members))]
