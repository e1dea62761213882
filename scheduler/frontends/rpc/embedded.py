"""The scheduler behind a stock oslo.messaging server: on the embedded bus, and on any transport but RabbitMQ.

Such a server acknowledges a message on receipt, so a request that it has not committed dies with the process.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import msgspec
import oslo_messaging
from oslo_config import cfg
from oslo_messaging.rpc.dispatcher import ExpectedException
from oslo_messaging.rpc.server import RPCServer

from scheduler.client import SchedulerClient
from scheduler.conf.bus import EMBEDDED_URL
from scheduler.datastore.outbox import Cast, OutboxBatch
from scheduler.exception import NotFound, Unavailable
from scheduler.frontends.rpc import wire
from scheduler.frontends.rpc.bus import TICK, Bus
from scheduler.frontends.rpc.oslo_private import EveryMethodDispatcher, rpc_client
from scheduler.frontends.rpc.timers import Backoff
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
StandIn = Callable[[str, dict[str, Any]], None]


class OsloBus(Bus):
    def __init__(self, conf: cfg.ConfigOpts, manager: SchedulerManager, url: oslo_messaging.TransportURL) -> None:
        self._is_embedded = url.transport == "fake"
        self.transport = oslo_messaging.get_rpc_transport(conf, url)
        super().__init__(conf, manager, "embedded" if self._is_embedded else url.transport)
        self.stand_ins: dict[tuple[str, str], StandIn] = {}
        self.listening = threading.Event()

    def _serve(self) -> None:
        target = oslo_messaging.Target(topic=wire.TOPIC, server=self._conf.host)
        server = RPCServer(self.transport, target, EveryMethodDispatcher(self._handle))
        server.start(override_pool_size=1 if self._is_embedded else None)  # One thread keeps casts in order.
        self._announce()
        self.listening.set()
        try:
            while not self._stopping:
                self._run_periodic_tasks()
                self._sleep(TICK)
        finally:
            server.stop()
            server.wait()

    def close(self) -> None:
        super().close()
        self.transport.cleanup()

    def _run_periodic_tasks(self) -> None:
        try:
            self._dispatcher.decide([])
            while self._sweep_timer.is_due():
                # On the embedded bus, parked casts wait for agents to fetch them.
                for outbox_batch in self._manager.outbox.due(parked=not self._is_embedded):
                    self._deliver(outbox_batch)
                    self._sweep_timer.expire()
        except Unavailable as error:
            self._dispatcher.log_outage(error)

    def _handle(self, fields: dict[str, Any], context: dict[str, Any], is_call: bool) -> Any:
        message = wire.to_message(fields, context, is_call=is_call, fault=None)
        backoff = Backoff(TICK, 4 * TICK)
        while True:
            try:
                handled = self._dispatcher.decide([message])
                break
            except Unavailable:
                if self._stopping:
                    raise
                time.sleep(backoff.fail())
        if handled.outbox_batch:
            try:
                self._deliver(handled.outbox_batch)
            except Unavailable as error:
                LOG.warning("A cast will be sent twice: %s", error)
        (outcome,) = handled.outcomes
        if outcome.error is None:
            return msgspec.to_builtins(outcome.result)
        try:
            raise outcome.error
        except Exception as error:
            raise ExpectedException from error  # oslo replies with the error being handled, and logs no traceback.

    def _deliver(self, outbox_batch: OutboxBatch) -> None:
        self._manager.outbox.settle([outbox_batch.id], [cast for cast in outbox_batch.casts if not self._send(cast)])

    def _send(self, cast: Cast) -> bool:
        args = msgspec.json.decode(msgspec.json.encode(cast.args))  # As a host would get them from a broker.
        if self._is_embedded:
            if stand_in := self.stand_ins.get((cast.topic, cast.host)):
                stand_in(cast.method, args)
            return stand_in is not None
        client = rpc_client(
            self.transport,
            oslo_messaging.Target(topic=cast.topic, server=cast.host),
            retry=0,
            transport_options=oslo_messaging.TransportOptions(at_least_once=True),
        )
        try:
            client.cast(dict(cast.context), cast.method, **args)
        except (oslo_messaging.MessagingException, oslo_messaging.MessageUndeliverable):
            return False
        return True


class EmbeddedService:
    def __init__(self, manager: SchedulerManager, bus: OsloBus) -> None:
        self.manager = manager
        self.client = SchedulerClient(bus.transport, {"is_admin": True})
        self._bus = bus

    def attach(self, topic: str, host: str, stand_in: StandIn) -> None:
        """Have `stand_in(method, args)` receive the casts for that host."""
        self._bus.stand_ins[topic, host] = stand_in

    def drain(self) -> None:
        """Wait until every cast sent so far is handled and passed on. A call is answered only after them."""
        with suppress(NotFound):
            self.client.show_host_resources("any")


@contextmanager
def embedded_service(conf: cfg.ConfigOpts) -> Iterator[EmbeddedService]:
    """Run the real service in this process, on a database that has its schema."""
    with closing(SchedulerManager.from_config(conf)) as manager, embedded_bus(conf, manager, {}) as bus:
        yield EmbeddedService(manager, bus)


@contextmanager
def embedded_bus(
    conf: cfg.ConfigOpts, manager: SchedulerManager, stand_ins: Mapping[tuple[str, str], StandIn]
) -> Iterator[OsloBus]:
    """Serve a manager from a thread of this process. `stand_ins` receive the casts, by topic and host."""
    url = oslo_messaging.TransportURL.parse(conf, EMBEDDED_URL)
    conf.set_override("transport_url", EMBEDDED_URL)  # For notifications too.
    with closing(OsloBus(conf, manager, url)) as bus:
        bus.stand_ins.update(stand_ins)
        thread = threading.Thread(target=bus.run, name="bus")
        thread.start()
        try:
            bus.listening.wait()
            yield bus
        finally:
            bus.stop()
            thread.join()
