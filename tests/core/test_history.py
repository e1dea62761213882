"""Every change leaves an event, and each caller reads only what is theirs."""

import contextlib
import json
import random
from unittest import mock

import testscenarios

from scheduler.datastore.staged_import import ROWS_A_TRANSACTION
from scheduler.exception import Forbidden, InvalidRequest, NoValidHost, SchedulerError
from scheduler.manager import Message
from scheduler.operations import deciding
from tests.base import ADMIN, ALICE, BOB, ManagerTestCase, host
from tests.servers import MariaDB, PostgreSQL

load_tests = testscenarios.load_tests_apply_scenarios

DAY = 24 * 3600
ANA = {**ADMIN, "user_id": "ana", "request_id": "req-7"}
X = {"kind": "instance", "id": "x"}
MOVE = ("begin_move", {**X, "dest": "b"})
SMALL = {"resources": {"vcpus": 1}}


class HistoryTestCase(ManagerTestCase):
    """Alice's instance x is on host a, and b is empty."""

    def setUp(self):
        super().setUp()
        self.call("import_hosts", hosts=[host("a"), host("b")], static=True)
        self.place("x", context=ALICE)

    def events(self, context=ADMIN, **filters):
        return self.call("list_events", context, **filters)["events"]

    def story(self, context=ADMIN, **filters):
        return [f"{event['action']} {event['id']}" for event in self.events(context, **filters)]

    def attempt(self, method, context=ANA, **args):
        with contextlib.suppress(NoValidHost, InvalidRequest):
            self.call(method, context, **args)


def change(name, *steps, **expected):
    return name, {"steps": steps, "expected": expected}


class ChangeTest(HistoryTestCase):
    """The last step leaves one event with these fields, or none."""

    scenarios = [
        change("a placement", ("run_instance", {"instance_id": "y", "request_spec": SMALL}), action="placed", host="b"),
        change(
            "a refusal says why",
            ("run_instance", {"instance_id": "y", "request_spec": {"resources": {"vcpus": 9}}}),
            action="refused",
            host=None,
            reason="2 hosts refused, by cause: vcpus 2",
        ),
        change(
            "a retry",
            ("report_failure", {**X, "host": "a", "reason": "no disk"}),
            action="retried",
            host="b",
            other_host="a",
            reason="no disk",
        ),
        change(
            "a retry that finds no host",
            ("report_failure", {**X, "host": "a"}),
            ("report_failure", {**X, "host": "b"}),
            action="refused",
            host="b",
        ),
        change("a release", ("release", {**X, "reason": "done"}), action="released", host="a", reason="done"),
        change("a release in mid-move", MOVE, ("release", X), action="released", host="a", other_host="b"),
        change(
            "an import",
            ("import_placements", {"placements": [{"id": "y", "host": "a", "project": "bob", "request_spec": SMALL}]}),
            action="imported",
            project="bob",
        ),
        change(
            "a cluster's member",
            ("schedule_cluster", {"cluster_id": "c", "members": [{**X, "id": "y", "request_spec": SMALL}]}),
            action="placed",
            reason="it was placed together with the rest of cluster c",
        ),
        change(
            "joining a cluster",
            ("schedule_cluster", {"cluster_id": "c", "members": [{**X, "request_spec": SMALL}]}),
            action="corrected",
            changes={"cluster": {"old": None, "new": "c"}},
        ),
        change("a move", ("begin_move", {**X, "reason": "noisy"}), action="moved", other_host="a", reason="noisy"),
        change(
            "a plan's move keeps its reason",
            ("begin_moves", {"moves": [{**X, "dest": "b", "reason": "evens out"}], "reason": "weekly"}),
            action="moved",
            reason="weekly; evens out; it was named as the dest of a move",
        ),
        change(
            "a resize",
            ("begin_move", {**X, "resources": {"vcpus": 2}}),
            action="resized",
            other_host=None,
            changes={"resources.vcpus": {"old": 1, "new": 2}},
        ),
        change("a confirmation", MOVE, ("confirm_move", X), action="confirmed", host="b", other_host="a"),
        change("a reversal", MOVE, ("revert_move", X), action="reverted", host="a", other_host="b"),
        change("a new host", ("import_hosts", {"hosts": [host("c")]}), action="added", kind="host", id="c", host="c"),
        change(
            "a redefined host",
            ("import_hosts", {"hosts": [host("a", 12, labels={"ssd": "true"})], "static": True}),
            action="redefined",
            changes={"resources.vcpus.total": {"old": 8, "new": 12}, "labels.ssd": {"old": None, "new": "true"}},
        ),
        change(
            "disabling",
            ("set_host_enabled", {"host": "a", "enabled": False, "reason": "fan"}),
            action="disabled",
            reason="fan",
        ),
        change(
            "enabling",
            *(("set_host_enabled", {"host": "a", "enabled": enabled}) for enabled in (False, True)),
            action="enabled",
        ),
        change("a removal", ("remove_host", {"host": "b"}), action="removed", topic="compute"),
        change("not a heartbeat", ("heartbeat", {"host": "a"})),
        change("not the same definition", ("import_hosts", {"hosts": [host("a")], "static": True})),
        change("not a repeated request", ("run_instance", {"instance_id": "x", "request_spec": SMALL})),
        change("not a second release", ("release", X), ("release", X)),
        change("not a dry run", ("begin_move", {**X, "options": {"dry_run": True}})),
        change(
            "not an import that is undone",
            ("import_placements", {"placements": [{"id": id_, "host": "b", "request_spec": SMALL} for id_ in "yx"]}),
        ),
    ]

    def test_leaves(self):
        *earlier, (method, args) = self.steps
        for step, step_args in earlier:
            self.attempt(step, **step_args)
        before = self.events()
        self.clock.now += 5
        self.attempt(method, **args)
        after = self.events()
        self.assertEqual(before, after[: len(before)])
        who = {"actor": "ana", "method": method, "request_id": "req-7", "at": self.clock.now}
        wanted = [who | self.expected] if self.expected else []
        found = [{name: event[name] for name in who | self.expected} for event in after[len(before) :]]
        self.assertEqual(wanted, found)


class RecordingTest(HistoryTestCase):
    def test_the_actor_is_the_project_when_no_user_is_named(self):
        self.assertEqual(["alice"], [event["actor"] for event in self.events(**X)])

    def test_a_message_that_fails_half_way_leaves_none(self):
        with mock.patch.object(deciding, "forward", side_effect=RuntimeError), self.assertLogs("scheduler"):
            self.assertRaises(SchedulerError, self.place, "y")
        self.manager.check_writable()
        self.assertEqual(["added a", "added b", "placed x"], self.story())

    def test_a_staged_import_shows_whole_or_not_at_all(self):
        ids = [f"i{number}" for number in range(ROWS_A_TRANSACTION + 1)]
        placements = [{"id": id_, "host": "b", "request_spec": SMALL} for id_ in ids]
        seen_meanwhile = []

        def fail(*_):
            seen_meanwhile.extend(self.story(host="b"))
            raise InvalidRequest("stop")

        with mock.patch("scheduler.operations.placing.long_import.in_transaction", fail):
            self.attempt("import_placements", placements=placements)
        self.assertEqual(["added b"], seen_meanwhile)
        self.call("import_placements", ANA, placements=placements)
        self.call("release", kind="instance", id="i0")
        self.assertEqual(
            ["added b", *(f"imported {id_}" for id_ in ids), "released i0"], self.story(host="b", limit=2000)
        )
        self.assertEqual(["ana", "operators"], [event["actor"] for event in self.events(kind="instance", id="i0")])

    def test_bad_arguments_are_named(self):
        self.assert_raises_saying(InvalidRequest, "kind and id together", self.events, id="x")
        self.assert_raises_saying(InvalidRequest, "reason has 501", self.call, "release", **X, reason="x" * 501)


class MemberTest(HistoryTestCase):
    def test_reads_only_their_own_project(self):
        self.place("y", context=BOB)
        for filters, story in [({}, ["placed y"]), (X, []), ({"host": "a"}, []), ({"kind": "host", "id": "a"}, [])]:
            self.assertEqual(story, self.story(BOB, **filters))
        self.assertEqual([], self.story({"roles": ["member"]}))
        self.assertRaises(Forbidden, self.events, BOB, project="alice")

    def test_learns_no_other_name_from_what_an_operator_did(self):
        for context in (ADMIN, {**ADMIN, "project_id": "alice"}):
            self.call("begin_moves", context, moves=[{**X, "dest": "b", "reason": "makes room for instance secret"}])
            self.call("revert_move", context, **X, reason="host secret is back")
        self.call("release", ALICE, **X, reason="mine")
        events = self.events(ALICE)
        self.assertNotIn("secret", json.dumps(events))
        self.assertEqual(["alice", "operator", "operator", "alice", "alice", "alice"], [one["actor"] for one in events])
        self.assertEqual("mine", events[-1]["reason"])


class SQLiteTest(HistoryTestCase):
    options = {"event_retention": 10 * DAY}

    def test_filters_and_pages_agree_with_a_list_kept_by_hand(self):
        """Two workers take batches in which an id may change many times."""
        draw, workers = random.Random(1), [self.manager, self.new_manager()]
        self.call("release", **X)
        expected = [(one["action"], one["id"], {one["host"]}, one["project"]) for one in self.events()]
        places, owners = {}, {}
        for _ in range(12):
            messages = []
            for _ in range(draw.randint(1, 8)):
                id_ = draw.choice([*places, f"i{len(owners)}", f"i{len(owners)}"])
                args = {"kind": "instance", "id": id_}
                if id_ not in places:
                    places[id_], owners[id_] = [draw.choice("ab")], draw.choice(["alice", "bob"])
                    spec = {"resources": {"memory_mb": 1}, "availability_zone": f"nova:{places[id_][0]}"}
                    step = "placed", "run_instance", {"instance_id": id_, "request_spec": spec}
                elif draw.random() < 0.3:
                    step = "released", "release", args
                elif len(places[id_]) == 1:
                    places[id_].append("b" if places[id_] == ["a"] else "a")
                    step = "moved", "begin_move", args
                else:
                    step = "confirmed", "confirm_move", args
                expected.append((step[0], id_, set(places[id_]), owners[id_]))
                messages.append(Message(*step[1:], {**ADMIN, "project_id": owners[id_]}))
                if step[0] == "confirmed":
                    del places[id_][0]
                elif step[0] == "released":
                    del places[id_]
            outcomes = draw.choice(workers).handle(messages).outcomes
            self.assertEqual([], [outcome.error for outcome in outcomes if outcome.error])
        for id_, name, project in [
            (i, h, p) for i in (None, "i1") for h in (None, "a") for p in (None, "alice", "bob")
        ]:
            found, marker = [], 0
            while marker is not None:
                filters = {"kind": id_ and "instance", "id": id_, "host": name, "project": project}
                page = self.call("list_events", **filters, limit=4, marker=marker)
                found, marker = found + [(one["action"], one["id"]) for one in page["events"]], page["next"]
            wanted = [one for one in expected if id_ in (None, one[1]) and project in (None, one[3])]
            self.assertEqual([one[:2] for one in wanted if name in (None, *one[2])], found)

    def test_events_last_for_their_own_retention(self):
        self.call("import_hosts", hosts=[host(f"h{number}", enabled=False) for number in range(600)])
        self.place("gone")
        self.call("release", kind="instance", id="gone")
        self.clock.now += 9 * DAY
        self.place("new")
        self.manager.purge()
        self.assertEqual(["placed gone", "released gone"], self.story(kind="instance", id="gone"))
        self.clock.now += 2 * DAY
        self.assertEqual(605, self.manager.purge())
        self.call("release", **X)
        self.assertEqual(["placed new", "released x"], self.story())

    def test_an_event_from_a_clock_far_ahead_does_not_stop_the_purge(self):
        self.clock.now += 1000 * DAY
        self.place("ahead")
        self.clock.now -= 1000 * DAY
        self.place("after")
        self.clock.now += 11 * DAY
        self.manager.purge()
        self.assertEqual([], self.story())


class MariaDBTest(SQLiteTest):
    def fresh_database(self):
        return MariaDB.shared().fresh_url()


class PostgreSQLTest(SQLiteTest):
    def fresh_database(self):
        return PostgreSQL.shared().fresh_url()
