"""Trying another host after a failed build."""

import logging
from typing import Annotated

from msgspec.structs import replace

from scheduler.datastore.record import REFUSED, Record
from scheduler.engine.decision import Choice
from scheduler.exception import InvalidRequest, NotFound
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Runtime
from scheduler.schema.placements import PlacementObject
from scheduler.schema.types import Name, doc

LOG = logging.getLogger(__name__)
LONGEST_REASON = 200


class ReportFailure(OnRecord):
    """Say that a host could not build it, and try another."""

    method = "report_failure"
    is_for_agents = True

    host: Name
    reason: Annotated[str, doc("For the log and the history, which keep its beginning.")] = "no reason given"

    def run(self, runtime: Runtime) -> PlacementObject | None:
        store = runtime.store
        record = self.own_record(store)
        if record.claim is None:
            if record.state == REFUSED and self.host not in record.tried:
                raise NotFound(f"{self.kind} {self.id!r} is not placed")
            return None
        if record.move and self.host in (record.claim.host, record.move.claim.host):
            raise InvalidRequest(f"{self.kind} {self.id!r} is moving; confirm or revert the move first")
        if record.claim.host != self.host:
            return record.placement()
        LOG.warning("%s failed to build %s %s: %r", self.host, self.kind, self.id, self.reason[:LONGEST_REASON])
        store.hosts.count_failure(store.hosts.get(self.host, record.claim.topic).row, record.project, store.now)
        store.count("build_failures")
        return self._retry(runtime, replace(record, tried=(*record.tried, self.host)))

    def _retry(self, runtime: Runtime, record: Record) -> PlacementObject:
        store = runtime.store
        request = replace(deciding.request_again(store, record), avoid=frozenset(record.tried))
        secrets = store.records.secrets_of(record)
        with store.records.all_or_nothing():
            store.records.save(deciding.without_claims(record, REFUSED, store.now))
            choice = deciding.decide(runtime, request)
        if len(record.tried) >= runtime.conf.max_attempts:
            note = f"the build failed on {len(record.tried)} hosts, which is max_attempts"
            choice = Choice(None, replace(choice.decision, runners_up=(), note=note))
        elif secrets is None:
            note = "the build failed after secret_retention, so its secret arguments are gone; ask again"
            choice = Choice(None, replace(choice.decision, runners_up=(), note=note))
        deciding.count_decision(store, self.kind, choice)
        if choice.claim is None:
            store.records.save(deciding.without_claims(record, REFUSED, store.now, choice.decision))
            raise deciding.refusal(request, choice.decision)
        record = replace(
            record,
            claim=choice.claim,
            decision=choice.decision,
            generation=record.generation + 1,
            decided_at=store.now,
        )
        store.records.save(record)
        if secrets:
            deciding.keep_secrets_for_a_retry(runtime, record, secrets)
        return deciding.forward(store, record, self.caller.context, secrets=secrets)
