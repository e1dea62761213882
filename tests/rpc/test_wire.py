"""Nothing that a caller sends, or that an operation returns, may raise on the wire: it would come again for ever."""

import json
import random
import unittest

from oslo_messaging._drivers import common

from scheduler.exception import InvalidRequest, SchedulerError
from scheduler.frontends.rpc import wire
from scheduler.manager import Outcome

ODD_VALUES = [None, True, -1, 10**400, 1e308, float("inf"), "", "é" * 300, "\ud800", [], [[]], {}, {"\ud800": 1}]
CALL = {"method": "m", "args": {}, "version": "1.0", "namespace": None, "_context_roles": []}
CALL |= {"_msg_id": "1", "_reply_q": "q", "_timeout": 5}
REPLY_TO = wire.ReplyAddress("1", b"q", None)


def sealed(fields):
    return json.dumps(common.serialize_msg(fields)).encode()


class WireTest(unittest.TestCase):
    def test_a_call_is_read_with_or_without_its_envelope(self):
        for body in (sealed(CALL), json.dumps(CALL).encode()):
            message, reply_to = wire.decode(body)
            self.assertEqual(("m", {"roles": []}, None), (message.method, message.context, message.fault))
            self.assertEqual(wire.ReplyAddress("1", b"q", 5), reply_to)

    def test_any_value_in_any_field_and_any_damaged_byte_leave_a_message_that_can_be_answered(self):
        chance, whole = random.Random(1), sealed(CALL)
        bodies = [sealed(CALL | {field: value}) for field in CALL for value in ODD_VALUES]
        bodies += [whole[:at] + chance.randbytes(1) + whole[at + 1 :] for at in range(len(whole)) for _ in range(10)]
        for body in bodies:
            message, reply_to = wire.decode(body)
            self.assertEqual((str, dict), (type(message.method), type(message.args)), body)
            if reply_to:
                self.assertTrue(0 < (reply_to.monitor_timeout or 1) / 3 < 10_000 and len(reply_to.queue) < 256, body)
                self.assertIn(
                    b"InvalidRequest", wire.encode_reply(reply_to, Outcome(error=InvalidRequest(message.fault)))
                )

    def test_an_answer_that_cannot_be_sent_becomes_an_error(self):
        for result, kind, text in [
            (object(), SchedulerError, "JSON"),
            ("x" * wire.MAX_REPLY_BYTES, InvalidRequest, "less"),
        ]:
            reply = common.deserialize_msg(json.loads(wire.encode_reply(REPLY_TO, Outcome(result))))
            error = common.deserialize_remote_exception(reply["failure"], ["scheduler.exception"])
            self.assertIsInstance(error, kind)
            self.assertIn(text, str(error))
