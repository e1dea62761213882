"""Placing one instance, volume or network."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec.structs import replace

from scheduler.datastore.placement_store import GroupKey, RecordKey
from scheduler.datastore.record import PLACED, REFUSED, Record, placement_of
from scheduler.engine.decision import Choice
from scheduler.exception import InvalidRequest, SchedulerError, WillNotSchedule
from scheduler.model import TOPIC_OF, Json, Request, RequestSpec
from scheduler.operations import deciding
from scheduler.operations.base import Operation, Runtime, own_record, read_dry_run
from scheduler.schema import fields
from scheduler.schema.specs import parse_spec


class Place(Operation):
    kind: ClassVar[str]
    rule = "place"

    def known_arguments(self, method: str, args: Json) -> Json:
        self.extras = {name: value for name, value in args.items() if name not in self.arguments}
        if "placement" in self.extras:
            raise InvalidRequest("placement cannot be given: the scheduler writes that argument of the onward cast")
        return args

    def read(self, args: Json) -> None:
        self.id = fields.identifier(args.get(self.arguments[0]), self.arguments[0])
        self.given_spec = args.get("request_spec")
        self.spec = self._read_spec(args.get("availability_zone"))
        if args.get("topic") not in (None, TOPIC_OF[self.kind]):
            raise fields.refuse("topic", args["topic"], f"this method places on topic {TOPIC_OF[self.kind]}")
        if self.spec.forced_host:
            self.caller.require("force_host", "force a host through availability_zone")
        self.dry_run = args.get("options") is not None and read_dry_run(args)

    def records_needed(self) -> Iterable[RecordKey]:
        near = self.spec.near
        return ((self.kind, self.id), (near.kind, near.id)) if near and near.kind != "host" else ((self.kind, self.id),)

    def groups_needed(self) -> Iterable[GroupKey]:
        return [(self.caller.project, terms.name) for terms in self.spec.groups]

    def run(self, runtime: Runtime) -> Json:
        store, caller, spec = runtime.store, self.caller, self.spec
        earlier = own_record(store, caller, self.kind, self.id)
        if earlier and deciding.already_placed(earlier, spec):
            return earlier.placement()
        # An admin who asks again for a project's refused id, to apply a fix, does not take it over.
        project = earlier.project if earlier else caller.project
        request = Request(self.kind, self.id, spec, project, deciding.find_near(store, caller, spec.near))
        if not self.dry_run:
            store.engine.policy.observe(request)
        choice = deciding.decide(runtime, request)
        generation = earlier.generation if earlier else 0
        if self.dry_run:
            if choice.claim is None:
                raise self._refusal(runtime, request, choice)
            return placement_of(choice.claim, generation + 1)
        deciding.count_decision(store, self.kind, choice)
        if choice.claim is None:
            store.records.save(
                Record(self.kind, self.id, REFUSED, store.now, project, spec, None, generation, choice.decision)
            )
            raise self._refusal(runtime, request, choice)
        record = Record(
            self.kind, self.id, PLACED, store.now, project, spec, choice.claim, generation + 1, choice.decision,
            extras=self.extras,
        )  # fmt: skip
        store.records.save(record)
        return deciding.forward(store, record, caller.context, self.given_spec or {})

    def _read_spec(self, zone: object) -> RequestSpec:
        given = {} if self.given_spec is None else self.given_spec
        if zone in (None, "") or not isinstance(given, dict):
            return parse_spec(given, self.kind)
        if given.get("availability_zone") not in (None, zone):
            raise fields.refuse("availability_zone", zone, "request_spec.availability_zone names another")
        return parse_spec({**given, "availability_zone": zone}, self.kind)

    def _refusal(self, runtime: Runtime, request: Request, choice: Choice) -> SchedulerError:
        forced = self.spec.forced_host
        if forced:
            fleet = runtime.store.fleet
            host_state = fleet.find(forced, request.topic)
            if host_state and not fleet.up[host_state.row]:
                return WillNotSchedule(f"the forced host {forced} is down")
            broken = runtime.store.engine.broken_rules(request, host_state.row) if host_state else []
            reason = (
                broken[0].why_not(host_state)
                if host_state and broken
                else f"is not registered on topic {request.topic}"
            )
            if broken or not host_state:
                return deciding.refusal(request, replace(choice.decision, note=f"the forced host {forced} {reason}"))
        return deciding.refusal(request, choice.decision)


_SHARED_ARGUMENTS = ("request_spec", "topic", "availability_zone", "options")


class PlaceInstance(Place):
    name = "schedule_run_instance"
    kind = "instance"
    arguments = ("instance_id", *_SHARED_ARGUMENTS)


class RunInstance(PlaceInstance):
    name = "run_instance"


class PlaceVolume(Place):
    name = "create_volume"
    kind = "volume"
    arguments = ("volume_id", *_SHARED_ARGUMENTS)


class PlaceNetwork(Place):
    name = "set_network_host"
    kind = "network"
    arguments = ("network_id", *_SHARED_ARGUMENTS)
