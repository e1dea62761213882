"""Questions about the fleet that change nothing: evacuation, rebalancing, capacity and survival."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.state_store import StateStore
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.exception import InvalidRequest, NotFound
from scheduler.model import MAIN_RESOURCE, SCOPES, TOPIC_OF, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.moves import MAX_MOVES, read_cross_cell
from scheduler.operations.snapshots import Snapshot, groups_of, search_budget, short_transaction, take_snapshot
from scheduler.planning.budget import Budget
from scheduler.planning.capacity import survival
from scheduler.planning.capacity.count import count_room
from scheduler.planning.moves import rebalance
from scheduler.planning.moves.evacuation import evacuate
from scheduler.planning.moves.plan import Allocation, Plan, Step
from scheduler.schema import fields
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec

MAX_LISTED = 100


class Question(Operation):
    rule = "see_fleet"
    is_search = True

    def read_request(self, args: Json, field: str) -> Request:
        kind = fields.choice(args.get("kind", _likely_kind(args.get(field))), "kind", TOPIC_OF)
        spec = parse_spec(args.get(field), kind, field)
        if spec.forced_host:
            self.caller.require("force_host", "force a host through availability_zone")
        return Request(kind, "", spec, self.caller.project)

    def pointed(self, store: StateStore, request: Request) -> Request:
        with short_transaction(store):
            return replace(request, near_host=deciding.find_near(store, self.caller, request.spec.near))


class PlanEvacuation(Question):
    arguments = ("hosts", "topic", "allow_cross_cell_move")

    def read(self, args: Json) -> None:
        self.hosts = _read_names(args.get("hosts"), "hosts")
        self.topic = fields.choice(args["topic"], "topic", (*MAIN_RESOURCE, "all")) if "topic" in args else None
        self.cross_cell = read_cross_cell(args)

    def run(self, runtime: Runtime) -> Json:
        """Most drains need no bystander, and so no census of the whole fleet."""
        for rows_wanted, share in ((self._rows, 0), (None, 1)):
            engine, allocations = take_snapshot(runtime.store, rows_wanted)
            rows = self._rows(engine.fleet)
            topics = {engine.fleet[row].host.topic for row in rows}
            allocations = [allocation for allocation in allocations if allocation.claim.topic in topics]
            plan = Plan(engine, allocations, search_budget(runtime.conf).part(share), self.cross_cell)
            evacuation = evacuate(plan, rows)
            if evacuation.optimal:
                break
        stuck = [(allocations[number].claim, reason) for number, reason in evacuation.stuck.items()]
        closed = set(rows)
        stuck += [
            (claim, f"it is moving here from {allocation.claim.host}; confirm or revert that move first")
            for allocation in allocations
            if (claim := allocation.moving_to)
            and plan.row_of(claim) in closed
            and plan.row_of(allocation.claim) not in closed
        ]
        return {
            "moves": [_move(step) for step in evacuation.steps],
            "stuck": [{"kind": claim.kind, "id": claim.id, "host": claim.host, "reason": why} for claim, why in stuck],
            "optimal": evacuation.optimal,
        }

    def _rows(self, fleet: Fleet) -> list[int]:
        rows = []
        for name in self.hosts:
            services = _services(fleet, name)
            wanted = [host_state for host_state in services if host_state.host.topic == (self.topic or "compute")]
            if self.topic == "all" or not (wanted or self.topic):
                wanted = services
            if not wanted:
                raise NotFound(f"host {name!r} is not registered on topic {self.topic}")
            rows += [host_state.row for host_state in wanted]
        return rows


class PlanRebalance(Question):
    arguments = ("max_moves", "fit", "kind", "topic", "repair_only")

    def read(self, args: Json) -> None:
        self.max_moves = min(fields.amount(args.get("max_moves"), "max_moves"), MAX_MOVES)
        self.fit = self.read_request(args, "fit") if "fit" in args else None
        self.topics = [fields.choice(args["topic"], "topic", MAIN_RESOURCE)] if "topic" in args else list(MAIN_RESOURCE)
        self.repair_only = fields.flag(args.get("repair_only", False), "repair_only")
        if self.fit and self.repair_only:
            raise InvalidRequest("fit and repair_only ask for different plans; give one of them")

    def run(self, runtime: Runtime) -> Json:
        newcomers = [self.pointed(runtime.store, self.fit)] if self.fit else []
        plan = Plan(*take_snapshot(runtime.store, newcomers=newcomers), search_budget(runtime.conf))
        if newcomers:
            steps, complete, row = rebalance.fit(plan, newcomers[0], self.max_moves)
            found: Json = {"fits": row is not None, "host": None if row is None else plan.fleet[row].name}
        else:
            steps, complete, unrepaired, before, after = rebalance.rebalance(
                plan, self.max_moves, self.topics, self.repair_only
            )
            if len(unrepaired) > MAX_LISTED:
                unrepaired[MAX_LISTED:] = [f"and {len(unrepaired) - MAX_LISTED} more, which the audit lists"]
            found = {"unrepaired": unrepaired, "peak_load": {"before": round(before, 4), "after": round(after, 4)}}
        return {"moves": [_move(step) | {"reason": step.reason} for step in steps], "complete": complete, **found}


class WhatIf(Question):
    """A question about the fleet as it is, or with hosts taken out or put in."""

    arguments: ClassVar[tuple[str, ...]] = ("without", "with")

    def read(self, args: Json) -> None:
        self.without = _read_names(args.get("without", ()), "without")
        added = fields.items(args.get("with", ()), "with", limits.HOSTS_IN_FILE)
        self.added = [parse_host(item, where) for item, where in added]

    def rows_without(self, fleet: Fleet) -> list[int]:
        return [host_state.row for name in self.without for host_state in _services(fleet, name)]

    def suppose(
        self, engine: Engine, allocations: Sequence[Allocation], budget: Budget
    ) -> tuple[Sequence[Allocation], Json]:
        fleet = engine.fleet
        rows = self.rows_without(fleet)
        for position, host in enumerate(self.added):
            if fleet.find(host.host, host.topic):
                raise InvalidRequest(f"with[{position}]: there is already a host {host.host!r} on topic {host.topic}")
            if others := fleet.named(host.host):
                host = replace(host, **{scope: getattr(others[0].host, scope) for scope in SCOPES[1:]})
            row = fleet.put(host).row
            fleet.up[row] = True
        if not rows:
            return allocations, {}
        kept, displaced = survival.retire(engine, allocations, rows, budget.part(0.5))
        return kept, {"displaced": displaced, "homeless": len(allocations) - len(kept)}


class Capacity(WhatIf):
    arguments = ("request_spec", "kind", *WhatIf.arguments)
    rule = "place"

    def read(self, args: Json) -> None:
        if args.keys() & WhatIf.arguments:
            self.caller.require("see_fleet", "suppose hosts added or removed")
        super().read(args)
        self.request = self.read_request(args, "request_spec")

    def run(self, runtime: Runtime) -> Json:
        store, budget = runtime.store, search_budget(runtime.conf)
        request, allocations = self.pointed(store, self.request), list[Allocation]()
        if self.without:
            engine, allocations = take_snapshot(store, self.rows_without, [request])
        else:
            with short_transaction(store):
                snapshot = Snapshot(store, groups_of([request]))
            engine = snapshot.engine()
        _, supposed = self.suppose(engine, allocations, budget)
        groups = set(engine.fleet.groups)
        by_zone, exact = count_room(engine, request, budget)
        if runtime.conf.scheduler_driver != "constraint":  # It may open an affinity group in another domain.
            founding = [terms for terms in request.spec.groups if (request.project, terms.name) not in groups]
            exact = exact and all(terms.policy != "affinity" for terms in founding)
        return {"count": sum(by_zone.values()), "by_zone": by_zone, "exact": exact, **supposed}


class CheckSurvival(WhatIf):
    arguments = ("scope", *WhatIf.arguments)

    def read(self, args: Json) -> None:
        super().read(args)
        self.scope = fields.choice(args.get("scope", "rack"), "scope", SCOPES)

    def run(self, runtime: Runtime) -> Json:
        budget = search_budget(runtime.conf)
        engine, standing = take_snapshot(runtime.store)
        allocations, supposed = self.suppose(engine, standing, budget)
        domains = list(survival.survey(engine, allocations, self.scope, budget, set(self.without)))
        survives = all(domain.survives for domain in domains) and not supposed.get("homeless")
        return {"survives": survives, "domains": [domain._asdict() for domain in domains], **supposed}


def _likely_kind(spec: object) -> str:
    resources = spec.get("resources") if isinstance(spec, dict) else None
    names = resources.keys() if isinstance(resources, dict) else ()
    return next((kind for kind, topic in TOPIC_OF.items() if MAIN_RESOURCE[topic] in names), "instance")


def _read_names(value: object, field: str) -> list[str]:
    return list(dict.fromkeys(fields.name(*item) for item in fields.items(value, field, limits.HOSTS_IN_FILE)))


def _services(fleet: Fleet, name: str) -> list[HostState]:
    services = fleet.named(name)
    if not services:
        raise NotFound(f"host {name!r} is not registered")
    return services


def _move(step: Step) -> Json:
    return {"kind": step.after.kind, "id": step.after.id, "source": step.before.host, "dest": step.after.host}
