"""The few AMQP 0-9-1 frames that every message costs: deliver, publish, acknowledge and confirm.

py-amqp builds several objects and makes several system calls for each, which costs about a third as much as placing the
request; `benchmarks.amqp_clients` measures it. It still opens the connection, and handles every other frame.
"""

import struct
from collections.abc import Iterable, Iterator

_METHOD, _HEADER, _BODY, _HEARTBEAT = 1, 2, 3, 8
_END = b"\xce"
_END_BYTE = _END[0]
_FRAME = struct.Struct(">BHI")  # Type, channel and size.
_SIGNATURE = struct.Struct(">HH")
_LONG = struct.Struct(">Q")
_TAG_AND_FLAG = struct.Struct(">QB")
_OVERHEAD = _FRAME.size + len(_END)

PUBLISH, RETURN, DELIVER, ACK, NACK = (_SIGNATURE.pack(60, method) for method in (40, 50, 60, 80, 120))
_WITH_CONTENT = (DELIVER, RETURN)
HEARTBEAT = _FRAME.pack(_HEARTBEAT, 0, 0) + _END
MAX_NAME = 255

# What kombu sends: a content type and an encoding, no headers, persistent delivery and priority 0.
_PROPERTIES = b"\xf8\x00" + b"\x10application/json" + b"\x05utf-8" + b"\x00\x00\x00\x00" + b"\x02" + b"\x00"


class Writer:
    def __init__(self, channel: int, frame_max: int) -> None:
        self._channel = channel
        self._max_payload = frame_max - _OVERHEAD
        self._header = _FRAME.pack(_HEADER, channel, 12 + len(_PROPERTIES)) + _SIGNATURE.pack(60, 0)

    def _frame(self, kind: int, payload: bytes) -> bytes:
        return _FRAME.pack(kind, self._channel, len(payload)) + payload + _END

    def publish(self, exchange: bytes, key: bytes, bodies: Iterable[bytes]) -> bytes:
        """As mandatory, so that the broker returns what it cannot route."""
        method = b"%b\x00\x00%c%b%c%b\x01" % (PUBLISH, len(exchange), exchange, len(key), key)
        opening, parts = self._frame(_METHOD, method) + self._header, []
        for body in bodies:
            parts += [opening, _LONG.pack(len(body)), _PROPERTIES, _END]
            for start in range(0, len(body), self._max_payload):
                payload = body[start : start + self._max_payload]
                parts += [_FRAME.pack(_BODY, self._channel, len(payload)), payload, _END]
        return b"".join(parts)

    def ack(self, tag: int, *, and_earlier: bool) -> bytes:
        return self._frame(_METHOD, ACK + _TAG_AND_FLAG.pack(tag, and_earlier))


class Reader:
    """Turns bytes, cut anywhere, into whole methods. The frames of different channels may be interleaved."""

    def __init__(self) -> None:
        self._rest = b""
        # By channel: the method whose content is under way, the size of its body, and what has come of that.
        self._methods: dict[int, bytes] = {}
        self._sizes: dict[int, int] = {}
        self._bodies: dict[int, bytearray] = {}

    def feed(self, received: bytes) -> Iterator[tuple[int, bytes, bytes]]:
        """Yield the channel, payload and body of each method that `received` completes."""
        data, methods, sizes = self._rest + received, self._methods, self._sizes
        start, length, unpack = 0, len(data), _FRAME.unpack_from
        while start + _OVERHEAD <= length:
            kind, channel, size = unpack(data, start)
            end = start + 7 + size
            if end >= length:
                break
            if data[end] != _END_BYTE:
                raise ConnectionError("the broker sent a malformed frame")
            payload, start = data[start + 7 : end], end + 1
            if kind == _METHOD:
                if payload.startswith(_WITH_CONTENT):
                    methods[channel] = payload
                else:
                    yield channel, payload, b""
            elif kind == _HEADER:
                sizes[channel] = _LONG.unpack_from(payload, 4)[0]
                if not sizes[channel]:
                    yield channel, methods[channel], b""
            elif kind == _BODY and size == sizes[channel]:
                yield channel, methods[channel], payload
            elif kind == _BODY:
                body = self._bodies.setdefault(channel, bytearray())
                body += payload
                if len(body) == sizes[channel]:
                    yield channel, methods[channel], bytes(self._bodies.pop(channel))
        self._rest = data[start:]


def signature(method: bytes) -> tuple[int, int]:
    return _SIGNATURE.unpack_from(method)


def delivery_tag(deliver: bytes) -> int:
    tag: int = _LONG.unpack_from(deliver, 5 + deliver[4])[0]  # After the consumer's tag.
    return tag


def consumer_tag(deliver: bytes) -> bytes:
    return deliver[5 : 5 + deliver[4]]


def confirmed(ack_or_nack: bytes) -> tuple[int, bool]:
    """The number of the publication, and whether this covers all earlier ones."""
    number, flags = _TAG_AND_FLAG.unpack_from(ack_or_nack, 4)
    return number, bool(flags & 1)
