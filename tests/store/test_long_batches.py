"""A long batch's rows go to the server while it is still being decided, and yet commit whole or not at all."""

import random
import threading

import sqlalchemy as sa
import testscenarios

from scheduler import manager
from scheduler.db import bulk, tables
from scheduler.db.database import ERRORS
from scheduler.exception import Unavailable
from scheduler.manager import WRITE_AHEAD_MESSAGES, Message
from tests.base import ADMIN, host
from tests.store.base import SERVERS, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios

COUNT = 2 * WRITE_AHEAD_MESSAGES + 20
AWKWARD = [None, "", " ", "NULL", "null", "'", "\\", "$$", "$q$", "%s", "%(id)s", ":id", "a,b", '{"é": "😀"}']


def placing(id_, **spec):
    return Message("run_instance", {"instance_id": id_, "request_spec": {"resources": {"vcpus": 1}, **spec}}, ADMIN)


class LongBatchTest(StoreTestCase):
    scenarios = SERVERS

    def setUp(self):
        super().setUp()
        self.patch(manager, "MAX_LOCK_SECONDS", 60)
        self.add_hosts(host("h1", 1000), host("h2", 1000))
        self.messages = [placing(f"vm{number}") for number in range(COUNT)]

    def test_later_messages_see_and_change_what_was_written_ahead(self):
        apart = [{"name": "web", "policy": "anti-affinity"}]
        first = [placing("web1", groups=apart), placing("web2", groups=apart)]
        last = [
            placing("web3", groups=apart),
            Message("release", {"kind": "instance", "id": "web1"}, ADMIN),
            placing("web4", groups=apart),
            Message("remove_host", {"host": "h1"}, ADMIN),
        ]

        outcomes = self.manager.handle([*first, *self.messages, *last]).outcomes

        self.assertEqual([True, False, False, True], [bool(outcome.error) for outcome in outcomes[-4:]])
        self.assertEqual(["web2", *(f"vm{number}" for number in range(COUNT)), "web4"], self.ids())
        events = self.call("list_events", project="operators", limit=1000)["events"]
        self.assertEqual(COUNT + 5, len(events))
        self.assertEqual(["placed", "released"], [one["action"] for one in events if one["id"] == "web1"])
        self.on(self.new_manager()).assert_audit_is_clean()

    def test_a_row_that_the_database_refuses_undoes_the_batch(self):
        for refused in ("vm3", f"vm{COUNT - 30}"):
            with self.connect() as connection:
                connection.exec_driver_sql(f"ALTER TABLE placements ADD CONSTRAINT picky CHECK (id <> '{refused}')")

            error = self.assertRaises((*ERRORS, Unavailable), self.manager.handle, self.messages)

            self.assertIn("picky", str(error))
            self.assertEqual(([], [], 0), (self.ids(), self.casts(), self.used("h1")))
            with self.connect() as connection:
                connection.exec_driver_sql("ALTER TABLE placements DROP CONSTRAINT picky")
        self.manager.handle(self.messages)
        self.assertEqual(COUNT, len(self.ids()))
        self.assert_audit_is_clean()
        self.assertEqual([], [thread for thread in threading.enumerate() if thread.name.startswith("inserts")])

    def test_any_text_is_stored_as_it_is_whether_or_not_a_column_varies(self):
        rng, serial, expected = random.Random(1), 1000, []
        with self.manager.database.writing() as connection:
            for count in [1, 1, 1, 2, 2, 3, 5, bulk.ROWS_WORTH_A_THREAD, 1] * 5:
                choices = [rng.sample(AWKWARD, rng.choice([1, 2, 5])) for _ in tables.EVENT_FILTERS]
                times = rng.sample([0.0, 0.1, 1_700_000_000.123456, 1e22], rng.choice([1, 2]))
                rows = [
                    (serial := serial + 1, rng.choice(times), "test", "", *map(rng.choice, choices), "{}")
                    for _ in range(count)
                ]
                bulk.insert(connection, tables.events, tuple(tables.events.columns.keys()), rows)
                expected += rows
            query = sa.select(tables.events).where(tables.events.c.kind == "test").order_by("serial")
            self.assertEqual(expected, list(map(tuple, connection.execute(query))))
