"""Placing one instance, volume or network."""

import logging
from collections.abc import Iterable
from typing import Annotated, ClassVar

from msgspec import field
from msgspec.structs import replace

from scheduler.datastore import secret_arguments
from scheduler.datastore.placement_store import GroupKey, RecordKey
from scheduler.datastore.record import PLACED, REFUSED, Record, placement_of
from scheduler.engine.decision import Choice
from scheduler.exception import InvalidRequest, SchedulerError, WillNotSchedule
from scheduler.model import TOPIC_OF, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import MethodOptions, Operation, Runtime, own_record
from scheduler.schema import fields
from scheduler.schema.placements import PlacementObject
from scheduler.schema.reader import CHECKED_LATER
from scheduler.schema.specs import SpecJson, Zone, parse_spec
from scheduler.schema.types import Id, Topic, doc

LOG = logging.getLogger(__name__)


class Place(Operation, forbid_unknown_fields=False, kw_only=True):
    """Arguments that it does not know go on to the host."""

    kind: ClassVar[str]
    rule = "place"

    id: Id
    request_spec: SpecJson
    availability_zone: Zone | None = None
    topic: Annotated[Topic | None, CHECKED_LATER, doc("If given, that of the method's kind.")] = None
    options: MethodOptions = MethodOptions()

    def check(self, args: Json) -> None:
        self.extras = args.copy()
        for known in self.__struct_encode_fields__:
            if known in args:
                del self.extras[known]
        if "placement" in self.extras:
            raise InvalidRequest("placement cannot be given: the scheduler writes that argument of the onward cast")
        self.secrets: Json = {}
        if self.extras:
            self._check_extras()
        zone = self.availability_zone
        self.spec = parse_spec(self._with_zone(zone) if zone not in (None, "") else self.request_spec, self.kind)
        if self.topic is not None and self.topic != TOPIC_OF[self.kind]:
            raise fields.refuse("topic", self.topic, f"this method places on topic {TOPIC_OF[self.kind]}")
        self.authorize_forced_host(self.spec)

    def records_needed(self) -> Iterable[RecordKey]:
        near = self.spec.near
        return ((self.kind, self.id), (near.kind, near.id)) if near and near.kind != "host" else ((self.kind, self.id),)

    def groups_needed(self) -> Iterable[GroupKey]:
        return [(self.caller.project, terms.name) for terms in self.spec.groups]

    def projects_needed(self) -> Iterable[str]:
        return (self.caller.project,)

    def changes_nothing(self) -> bool:
        return self.options.dry_run

    def run(self, runtime: Runtime) -> PlacementObject:
        store, caller, spec = runtime.store, self.caller, self.spec
        earlier = own_record(store, caller, self.kind, self.id)
        if earlier and deciding.already_placed(earlier, spec):
            return earlier.placement()
        # An admin who asks again for a project's refused id, to apply a fix, does not take it over.
        project = earlier.project if earlier else caller.project
        request = deciding.new_request(store, caller, self.kind, self.id, spec, project)
        if not self.options.dry_run:
            store.engine.observe(request)
        choice = deciding.decide_new(runtime, request)
        generation = earlier.generation if earlier else 0
        if self.options.dry_run:
            if choice.claim is None:
                raise self._refusal(runtime, request, choice)
            return placement_of(choice.claim, generation + 1)
        deciding.count_decision(store, self.kind, choice)
        if choice.claim is None:
            store.records.save(
                Record(
                    self.kind,
                    self.id,
                    REFUSED,
                    store.now,
                    project,
                    spec,
                    None,
                    generation,
                    choice.decision,
                    pool=request.pool,
                )
            )
            raise self._refusal(runtime, request, choice)
        record = Record(
            self.kind, self.id, PLACED, store.now, project, spec, choice.claim, generation + 1, choice.decision,
            extras=self.extras, has_secrets=bool(self.secrets), pool=request.pool,
        )  # fmt: skip
        store.records.save(record)
        if self.secrets:
            deciding.keep_secrets_for_a_retry(runtime, record, self.secrets)
        return deciding.forward(store, record, caller.context, self.request_spec or {}, self.secrets)

    def _check_extras(self) -> None:
        fields.encoded(self.extras, "args")
        if self.extras.get("dry_run") and not self.options.dry_run:
            LOG.warning(
                "%s %r is really placed: a top-level dry_run only goes on to the host. Give options.dry_run instead",
                self.kind,
                self.id,
            )
        self.extras, self.secrets = secret_arguments.split(self.extras)

    def _with_zone(self, zone: object) -> object:
        """The request spec, with the zone that was given beside it."""
        given = {} if self.request_spec is None else self.request_spec
        if not isinstance(given, dict):
            return given
        if given.get("availability_zone") not in (None, zone):
            raise fields.refuse("availability_zone", zone, "request_spec.availability_zone names another")
        return {**given, "availability_zone": zone}

    def _refusal(self, runtime: Runtime, request: Request, choice: Choice) -> SchedulerError:
        forced = self.spec.forced_host
        if forced and not choice.decision.over_quota:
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


class PlaceInstance(Place, kw_only=True):
    """Place an instance, and cast run_instance to its host."""

    method = "schedule_run_instance"
    kind = "instance"

    id: Id = field(name="instance_id")


class RunInstance(PlaceInstance):
    """The same as schedule_run_instance."""

    method = "run_instance"
    rule = PlaceInstance.method  # So that overriding that method's rule leaves no way around it.


class PlaceVolume(Place, kw_only=True):
    """Place a volume, and cast create_volume to its host."""

    method = "create_volume"
    kind = "volume"

    id: Id = field(name="volume_id")


class PlaceNetwork(Place, kw_only=True):
    """Place a network, and cast set_network_host to its host."""

    method = "set_network_host"
    kind = "network"

    id: Id = field(name="network_id")
    request_spec: SpecJson = {}
