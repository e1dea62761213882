"""The class that stands in for nova-scheduler's manager."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Sequence
from typing import Any

import nova.conf
import oslo_messaging
from nova import exception, objects, rpc
from nova.compute import utils as compute_utils
from nova.context import RequestContext
from nova.objects import fields
from nova.scheduler import manager as stock
from nova.scheduler import request_filter
from nova.scheduler import utils as nova_utils
from oslo_serialization import jsonutils
from oslo_service import periodic_task

from scheduler.exception import Unavailable
from scheduler.frontends.nova import _numpy  # noqa: F401  Before any module that imports NumPy.

# isort: split
from scheduler.engine.registry import POLICIES
from scheduler.frontends.nova.claims import Claimer
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.doubts import Doubts
from scheduler.frontends.nova.merging import WriteMerger
from scheduler.frontends.nova.options import options_of
from scheduler.frontends.nova.packing import Packing
from scheduler.frontends.nova.placement import PlacementClient
from scheduler.frontends.nova.recorder import Recorder
from scheduler.frontends.nova.records import DecisionLog, DecisionRecord
from scheduler.frontends.nova.search import DestinationSearch, PendingSelection, Refused

CONF = nova.conf.CONF
LOG = logging.getLogger(__name__)

NOVAS_REASON = "There are not enough hosts available."
MAX_MISSED_REFRESHES = 5  # After so many, a request does the background task's work.


class SchedulerManager(stock.SchedulerManager):
    """Replaces `select_destinations`. Host discovery, shutdown, and `host_manager` with its fan-outs are inherited."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._options = options_of(CONF)
        self._policy = None if self._options.policy == "nova" else POLICIES[self._options.policy]()
        self.recorder = Recorder(DecisionLog(self._options.records_file), self._options.retention_days)
        self._merger, self._doubts = WriteMerger(), Doubts()
        self._is_idle = False
        self._cloud = Cloud(self.host_manager)

    def reset(self) -> None:
        super().reset()
        self._cloud = Cloud(self.host_manager)

    @oslo_messaging.expected_exceptions(exception.NoValidHost)  # type: ignore[untyped-decorator]
    def select_destinations(
        self,
        context: RequestContext,
        request_spec: dict[str, Any] | None = None,
        filter_properties: dict[str, Any] | None = None,
        spec_obj: objects.RequestSpec | None = None,
        instance_uuids: list[str] | None = None,
        return_objects: bool = False,
        return_alternates: bool = False,
    ) -> Any:
        """Nova's RPC API 4.5: for each instance, its claimed Selection and then its alternates."""
        began, self._is_idle = time.monotonic(), False
        spec = spec_obj or objects.RequestSpec.from_primitives(context, request_spec, filter_properties)
        instances = instance_uuids or [spec.instance_uuid]
        alternates = CONF.scheduler.max_attempts - 1 if return_objects and return_alternates else 0
        try:
            if not nova_utils.request_is_rebuild(spec):
                request_filter.process_reqspec(context, spec)
            search = self._search(context.elevated(), spec, instance_uuids)
            self._notify(context, spec, fields.NotificationPhase.START)
            selections = search.run(alternates, MAX_MISSED_REFRESHES * self._options.refresh_interval)
        except Refused as refusal:
            raise self._no_valid_host(_refusals(search, refusal, instances), began) from None
        except Unavailable as error:
            raise self._no_valid_host(_early_refusals(str(error), instances), began) from error
        except (exception.RequestFilterFailed, exception.NoValidHost) as error:
            self.recorder.add(_early_refusals(error.format_message(), instances), time.monotonic() - began)
            if isinstance(error, exception.NoValidHost):
                raise
            raise exception.NoValidHost(reason=error.message) from error
        self.recorder.add([_placed(pending) for pending in search.selected], time.monotonic() - began)
        self._notify(context, spec, fields.NotificationPhase.END)
        return selections if return_objects else jsonutils.to_primitive([each[0].to_dict() for each in selections])

    def update_aggregates(self, ctxt: RequestContext, aggregates: Any) -> None:
        changed = aggregates if isinstance(aggregates, list | objects.AggregateList) else [aggregates]
        hosts = self._hosts_of(changed)
        super().update_aggregates(ctxt, aggregates)
        self._cloud.aggregates_changed(hosts | self._hosts_of(changed))

    def delete_aggregate(self, ctxt: RequestContext, aggregate: objects.Aggregate) -> None:
        hosts = self._hosts_of([aggregate])
        super().delete_aggregate(ctxt, aggregate)
        self._cloud.aggregates_changed(hosts)

    @periodic_task.periodic_task(spacing=10, run_immediately=True)  # type: ignore[untyped-decorator]
    def _refresh_cache(self, context: RequestContext) -> None:
        cloud, interval = self._cloud, self._options.refresh_interval
        if cloud.cache_age >= interval and not self._is_idle:  # Most workers of a large controller are.
            self._is_idle = True
            cloud.read_cells(context, self.host_manager.enabled_cells, whole=True)
            cloud.refresh_all_providers(PlacementClient(context), interval)

    @periodic_task.periodic_task(spacing=10, run_immediately=True)  # type: ignore[untyped-decorator]
    def _delete_late_claims(self, context: RequestContext) -> None:
        self._doubts.review(context)

    def _search(
        self, context: RequestContext, spec: objects.RequestSpec, instances: Sequence[str] | None
    ) -> DestinationSearch:
        claimer = Claimer(context, spec, self._merger, self._doubts)
        packing = Packing(self._policy, spec) if self._policy else None
        return DestinationSearch(context, self._cloud, spec, instances, claimer, packing)

    def _hosts_of(self, aggregates: Iterable[objects.Aggregate]) -> set[str]:
        known = (self.host_manager.aggs_by_id.get(aggregate.id) for aggregate in aggregates)
        return {host for aggregate in known if aggregate for host in aggregate.hosts}

    def _notify(self, context: RequestContext, spec: objects.RequestSpec, phase: str) -> None:
        if rpc.LEGACY_NOTIFIER.is_enabled():  # Building the two payloads takes a seventh of a request.
            payload = {"request_spec": spec.to_legacy_request_spec_dict()}
            self.notifier.info(context, f"scheduler.select_destinations.{phase}", payload)
        compute_utils.notify_about_scheduler_action(
            context=context, request_spec=spec, action=fields.NotificationAction.SELECT_DESTINATIONS, phase=phase
        )

    def _no_valid_host(self, decisions: Sequence[DecisionRecord], began: float) -> Exception:
        """The message reaches the instance's owner, whoever asked. The traceback reaches only admins and logs."""
        self.recorder.add(decisions, time.monotonic() - began)
        LOG.info("Refused instance %s: %s", decisions[0].id, decisions[0].summary)
        error: Exception = exception.NoValidHost(reason=NOVAS_REASON)
        error.add_note(decisions[0].summary)
        return error


def _placed(pending: PendingSelection) -> DecisionRecord:
    ranking, host = pending.ranking, pending.chosen.state.host
    return DecisionRecord(
        pending.instance,
        "placed",
        f"Placed on {host}.",
        ranking.host_count,
        ranking.refused_hosts(),
        host=host,
        alternates=[filtered.state.host for filtered in pending.alternates],
        weights={
            filtered.state.host: ranking.weights(filtered.node.host)
            for filtered in (pending.chosen, *pending.alternates)
        },
    )


def _refusals(search: DestinationSearch, refusal: Refused, instances: Sequence[str]) -> list[DecisionRecord]:
    ranking = refusal.ranking
    refused = ranking.refused_hosts()
    try:
        nearest, fixes = search.explain(refusal)
    except Exception:  # It asks operators' own filters about hosts that they would not otherwise see.
        LOG.exception("Could not work out the nearest misses and fixes for instance %s", instances[0])
        nearest, fixes = [], []
    counts = ", ".join(f"{cause} {len(refused[cause])}" for cause in sorted(refused, key=lambda it: -len(refused[it])))
    summary = f"Hosts refused, by cause: {counts}." if refused else "No cell that answered has a compute host."
    if refusal.placed:
        summary = f"Only {refusal.placed} of {len(instances)} instances fit. {summary}"
    return [
        DecisionRecord(it, "refused", summary, ranking.host_count, refused, nearest=nearest, fixes=fixes)
        for it in instances
    ]


def _early_refusals(reason: str, instances: Sequence[str]) -> list[DecisionRecord]:
    return [DecisionRecord(instance, "refused", reason, 0, {}) for instance in instances]
