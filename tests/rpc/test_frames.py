"""Our framing against py-amqp's, which is the oracle."""

import random
import types
import unittest

import amqp
from amqp.method_framing import frame_writer
from amqp.serialization import dumps

from scheduler.frontends.rpc import frames

FRAME_MAX = 4096
SIZES = [0, 1, 700, FRAME_MAX - 9, FRAME_MAX - 8, FRAME_MAX - 7, 3 * FRAME_MAX]


def written_by_py_amqp(signature, shape, args, body=None, channel=1):
    written = bytearray()
    connection = types.SimpleNamespace(frame_max=FRAME_MAX, bytes_sent=0)
    properties = {"content_type": "application/json", "content_encoding": "utf-8", "delivery_mode": 2, "priority": 0}
    content = None if body is None else amqp.Message(body, application_headers={}, **properties)
    write = frame_writer(connection, types.SimpleNamespace(write=written.extend))
    write(1, channel, signature, dumps(shape, args), content)
    return bytes(written)


class FramesTest(unittest.TestCase):
    def test_a_publication_is_the_same_bytes(self):
        for size in SIZES[1:]:
            body = random.Random(size).randbytes(size)
            expected = written_by_py_amqp(amqp.spec.Basic.Publish, "Bssbb", (0, "x", "compute.é", True, False), body)
            self.assertEqual(expected, frames.Writer(1, FRAME_MAX).publish(b"x", "compute.é".encode(), [body]))

    def test_an_acknowledgement_is_the_same_bytes(self):
        for multiple in (False, True):
            expected = written_by_py_amqp(amqp.spec.Basic.Ack, "Lb", (2**40, multiple))
            self.assertEqual(expected, frames.Writer(1, FRAME_MAX).ack(2**40, and_earlier=multiple))

    def test_deliveries_are_read_however_the_stream_is_cut(self):
        for seed in range(30):
            chance = random.Random(seed)
            sent = [(tag, chance.randbytes(chance.choice(SIZES))) for tag in range(1, 12)]
            stream = frames.HEARTBEAT.join(
                written_by_py_amqp(amqp.spec.Basic.Deliver, "sLbss", ("c" * tag, tag, False, "x", "key"), body)
                for tag, body in sent
            )
            reader, read = frames.Reader(), []
            while stream:
                cut = chance.choice([1, 2, 7, 8, 100, 5000])
                read += [(frames.delivery_tag(method), body) for _, method, body in reader.feed(stream[:cut])]
                stream = stream[cut:]
            self.assertEqual(sent, read)

    def test_the_frames_of_several_channels_may_be_interleaved(self):
        chance = random.Random(1)
        sent = {channel: chance.randbytes(size) for channel, size in enumerate(SIZES, 1)}
        streams = [
            written_by_py_amqp(amqp.spec.Basic.Return, "Bsss", (312, "NO_ROUTE", "x", "key"), body, channel)
            for channel, body in sent.items()
        ]
        reader, read = frames.Reader(), {}
        while streams:
            stream = streams.pop(chance.randrange(len(streams)))
            end = 8 + int.from_bytes(stream[3:7])
            read |= {channel: body for channel, _, body in reader.feed(stream[:end])}
            streams += filter(None, [stream[end:]])
        self.assertEqual(sent, read)

    def test_a_stream_that_is_out_of_step_breaks_the_connection(self):
        with self.assertRaises(ConnectionError):
            list(frames.Reader().feed(frames.HEARTBEAT[:-1] + b"!"))
