"""One connection to RabbitMQ that never blocks: deliveries come in, and confirmed publications go out."""

import selectors
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

import amqp
from amqp.method_framing import frame_writer

from scheduler.frontends.rpc import frames
from scheduler.frontends.rpc.broker import DeclaredQueues
from scheduler.frontends.rpc.confirmations import ConfirmCallback, PublishingChannel

_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_READ_SIZE = 1 << 18
_MAX_READS = 64
_CLOSING_SECONDS = 5
_SILENT_SECONDS = 120  # Stands in for two heartbeats, where those are turned off.
_DEFERRED_PREFETCH = 4
_PROBES_UNTIL_GIVEN_UP = 30

CONNECTION_ERRORS = (OSError, amqp.AMQPError)


class AmqpConnection:
    """`publish` and `keep_alive` may be called from any thread, and the rest from one.

    Writing never raises. `receive` reports a broken connection, with one of `LOST`.
    """

    def __init__(self, queues: DeclaredQueues, prefetch: int, wakeup_socket: socket.socket) -> None:
        self.queue_depths: dict[str, int] = {}
        self._queues = queues
        self._channel = queues.channel
        self._connection = self._channel.connection
        self._socket: socket.socket = self._connection.sock
        self._lock = threading.RLock()
        self._unsent = bytearray()
        self._write_error: OSError | None = None
        self._returned: set[bytes] = set()
        self._reader = frames.Reader()
        self._last_sent = self._last_heard = time.monotonic()
        # How much each channel had published at the probe that is unconfirmed, and at the latest that are confirmed.
        self._probe: dict[int, int] | None = None
        self._confirmed_probes: deque[dict[int, int]] = deque(maxlen=_PROBES_UNTIL_GIVEN_UP)
        self._last_progress = 0.0
        self._wakeup_reader = wakeup_socket

        channels = [self._channel, *queues.cast_channels]
        self._publishing = {
            channel.channel_id: PublishingChannel(channel.channel_id, self._connection.frame_max)
            for channel in channels
        }
        self._main, *for_casts = self._publishing.values()
        self._for_casts = for_casts or [self._main]

        self._connection.frame_writer = frame_writer(self._connection, self)  # py-amqp's frames join our buffer.
        self._socket.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._selector.register(wakeup_socket, selectors.EVENT_READ)
        for channel in channels:
            channel.send_method(amqp.spec.Confirm.Select, "b", (False,))
        for count, consumed in ((prefetch, queues.requests), (_DEFERRED_PREFETCH, [queues.deferred])):
            self._channel.send_method(amqp.spec.Basic.Qos, "lBb", (0, count, False))  # For each later consumer.
            for queue in consumed:
                queue.consume(consumer_tag=queue.name, nowait=True)

    @property
    def unconfirmed(self) -> int:
        return sum([len(channel.unconfirmed) for channel in self._publishing.values()])

    @property
    def stalled_seconds(self) -> float:
        """For how long the broker has confirmed nothing, though it has a probe to confirm."""
        return 0 if self._probe is None else time.monotonic() - self._last_progress

    def write(self, data: bytes = b"") -> None:
        """Send as much as the socket takes now. `receive` sends the rest."""
        with self._lock:
            self._unsent += data
            try:
                while self._unsent:
                    del self._unsent[: self._socket.send(self._unsent)]
                    self._last_sent = time.monotonic()
            except _WOULD_BLOCK:
                pass
            except OSError as error:
                self._write_error = error

    def publish(self, exchange: bytes, key: bytes, body: bytes, on_confirm: ConfirmCallback | None = None) -> None:
        with self._lock:
            self.write(self._main.publish(exchange, key, [body], on_confirm))

    def publish_casts(
        self, exchange: bytes, casts: Iterable[tuple[bytes, list[bytes]]], on_confirm: ConfirmCallback
    ) -> None:
        """Send the bodies of each routing key, all in one write. A key keeps to one channel, and so to its order."""
        with self._lock:
            for key, bodies in casts:
                channel = self._for_casts[hash(key) % len(self._for_casts)]
                self._unsent += channel.publish(exchange, key, bodies, on_confirm)
            self.write()

    def acknowledge(self, tags: Iterable[int], *, and_earlier: bool = False) -> None:
        self.write(b"".join(self._main.writer.ack(tag, and_earlier=and_earlier) for tag in tags))

    def keep_alive(self) -> None:
        interval = self._connection.heartbeat / 3
        self.write(frames.HEARTBEAT if 0 < interval < time.monotonic() - self._last_sent else b"")

    def probe(self) -> None:
        """Ask for the queues' depths, and publish something: an alarm blocks only connections that publish."""
        if self._probe is not None:
            return
        for queue in (self._queues.requests[0], self._queues.deferred):
            passive = (0, queue.name, True, False, False, False, False, None)
            self._channel.send_method(amqp.spec.Queue.Declare, "BsbbbbbF", passive)
        with self._lock:
            self.publish(b"", self._queues.probe.encode(), b"{}", self._on_probe_confirm)
            self._probe = {number: channel.published for number, channel in self._publishing.items()}
            self._last_progress = time.monotonic()

    def _on_probe_confirm(self, _body: bytes, _delivered: bool) -> None:
        """Give up on what the broker has long passed over, as it does when a queue has lost its quorum."""
        probes = self._confirmed_probes
        probes.append(self._probe or {})
        self._probe = None
        if len(probes) == probes.maxlen:
            for channel, published in probes[0].items():
                self._on_confirm(channel, published, and_earlier=True, accepted=False)

    def stop_consuming(self) -> None:
        for queue in (*self._queues.requests, self._queues.deferred):
            self._channel.basic_cancel(queue.name, nowait=True)

    def receive(self, timeout: float) -> Iterator[tuple[int, bool, bytes]]:
        """Wait for the broker or the wake-up socket, then yield each delivery: tag, whether it was deferred, body."""
        deferred = self._queues.deferred.name.encode()
        if timeout > 0:
            self._wait(timeout)
        self.write()
        for _ in range(_MAX_READS):
            if not (data := self._read()):
                break
            for channel, method, body in self._reader.feed(data):
                if method.startswith(frames.DELIVER):
                    yield frames.delivery_tag(method), frames.consumer_tag(method) == deferred, body
                else:
                    self._on_method(channel, method, body)
        if self._write_error:  # Only now, as what the broker sent before it hung up says why.
            raise self._write_error
        if time.monotonic() - self._last_heard > (2 * self._connection.heartbeat or _SILENT_SECONDS):
            raise TimeoutError("the broker missed its heartbeats")

    def _wait(self, timeout: float) -> None:
        self._selector.modify(self._socket, selectors.EVENT_READ | (selectors.EVENT_WRITE if self._unsent else 0))
        if any(key.fileobj is self._wakeup_reader for key, _ in self._selector.select(timeout)):
            self._wakeup_reader.recv(_READ_SIZE)

    def _read(self) -> bytes:
        try:
            with self._lock:  # A TLS socket cannot be read and written at once.
                data = self._socket.recv(_READ_SIZE)
        except _WOULD_BLOCK:
            return b""
        if not data:
            raise ConnectionError("the broker closed the connection")
        self._last_heard = time.monotonic()
        return data

    def _on_method(self, channel: int, method: bytes, body: bytes) -> None:
        signature = frames.signature(method)
        if method.startswith((frames.ACK, frames.NACK)):
            self._last_progress = time.monotonic()
            self._on_confirm(channel, *frames.confirmed(method), accepted=method.startswith(frames.ACK))
        elif method.startswith(frames.RETURN):  # Always before its confirmation. No two bodies are alike.
            self._returned.add(body)
        elif signature == amqp.spec.Queue.DeclareOk:
            name, depth, _ = amqp.serialization.loads("sll", method, 4)[0]
            self.queue_depths[name] = depth
        elif signature == amqp.spec.Channel.Close:  # py-amqp would reopen the channel, and block to do so.
            code, text = amqp.serialization.loads("Bs", method, 4)[0]
            raise amqp.ChannelError(text, reply_code=code)
        else:
            self._connection.on_inbound_method(channel, signature, method, None)

    def _on_confirm(self, channel: int, number: int, and_earlier: bool, *, accepted: bool) -> None:
        with self._lock:
            confirmed = self._publishing[channel].take(number, and_earlier)
        for body, on_confirm in confirmed:
            returned = bool(self._returned) and body in self._returned
            if returned:
                self._returned.remove(body)
            if on_confirm:
                on_confirm(body, accepted and not returned)

    def close_gracefully(self, private_queue: str | None) -> None:
        """Wait until the broker has taken in every acknowledgement. It requeues whatever has none."""
        deadline = time.monotonic() + _CLOSING_SECONDS
        if private_queue:
            self._channel.queue_delete(private_queue, nowait=True)
        self._connection.send_method(amqp.spec.Connection.Close, "BsBB", (200, "", 0, 0))
        with suppress(*CONNECTION_ERRORS):
            while self._connection.connected and time.monotonic() < deadline:
                list(self.receive(0.1))

    def close(self) -> None:
        self._selector.close()
        with self._lock:
            self._connection.collect()
