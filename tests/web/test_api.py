"""The routes under /v1/, and the client."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from scheduler import exception, limits
from scheduler.exception import Forbidden, InvalidRequest, NotFound, NoValidHost, Unavailable, WillNotSchedule
from scheduler.frontends.web.client import HttpClient
from scheduler.frontends.web.errors import STATUS_OF
from scheduler.frontends.web.methods import FILE_BYTES
from scheduler.operations.monitoring.audit import Audit
from tests.base import ALICE, BOB, host
from tests.servers import wait_until
from tests.web.base import TOKEN, ApiTestCase


def instance(id_, vcpus=1, **spec):
    return {"instance_id": id_, "request_spec": {"resources": {"vcpus": vcpus}, **spec}}


class MethodsTest(ApiTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1"))

    def test_a_placement_is_committed_and_wakes_the_bus(self):
        answer = self.request("POST", "/v1/run_instance", instance(7, 2), {"X-Request-Id": "req-7"})
        self.assertEqual((200, "7", "h1"), (answer.status, answer.json["id"], answer.json["host"]))
        self.assertEqual((2, [True]), (self.used("h1"), self.nudges))
        self.assertEqual(["req-7"], [cast.context["request_id"] for cast in self.casts()])

    def test_each_error_has_its_status_and_comes_back_as_itself(self):
        self.call("release", kind="instance", id="gone")
        for status, error, method, args in [
            (400, InvalidRequest, "run_instance", instance("a", -1)),
            (404, NotFound, "heartbeat", {"host": "h9"}),
            (404, NotFound, "run_instanse", {}),
            (409, NoValidHost, "run_instance", instance("a", 99)),
            (409, WillNotSchedule, "run_instance", instance("gone")),
        ]:
            answer = self.request("POST", f"/v1/{method}", args)
            self.assertEqual((status, error.__name__), answer.error)
            self.assert_raises_saying(error, answer.json["error"]["message"], self.client.call, method, args)

    def test_every_error_of_the_scheduler_has_a_status(self):
        self.assertLessEqual({name for name in vars(exception) if name[0].isupper()}, set(STATUS_OF))

    def test_a_wrong_verb_names_the_right_one(self):
        answer = self.request("GET", "/v1/release")
        self.assertEqual((405, "MethodNotAllowed"), answer.error)
        self.assertIn("POST", answer.headers["Allow"])

    def test_a_crash_shows_nothing_of_its_insides(self):
        with mock.patch.object(self.manager, "handle", side_effect=KeyError("secret")), self.assertLogs(level="ERROR"):
            answer = self.request("POST", "/v1/status")
        self.assertEqual((500, "SchedulerError"), answer.error)
        self.assertNotIn(b"secret", answer.body)
        self.assertIn(answer.headers["X-Request-Id"], answer.json["error"]["message"])

    def test_acting_for_a_project_gives_only_its_rights(self):
        self.client.call("run_instance", instance("a"), {"project_id": "Müller, & co"})
        self.assertEqual("Müller, & co", self.call("explain", kind="instance", id="a")["project"])
        self.assertRaises(Forbidden, self.client.call, "release", {"kind": "instance", "id": "a"}, BOB)
        self.assertRaises(Forbidden, self.client.call, "list_hosts", {}, ALICE)
        self.assertRaises(Forbidden, self.client.call, "list_hosts", {}, {})
        self.assertEqual(403, self.request("GET", "/v1/casts?host=h1", headers={"X-Project-Id": "bob"}).status)
        self.assertEqual(1, len(self.client.call("list_hosts", {}, {**ALICE, "is_admin": True})["hosts"]))

    def test_a_request_id_that_could_forge_a_log_line_is_replaced(self):
        answer = self.request("GET", "/v1/status", headers={"X-Request-Id": "a] INFO forged"})
        self.assertRegex(answer.headers["X-Request-Id"], r"^req-[0-9a-f-]{36}$")

    def test_callers_at_once_do_not_overbook(self):
        with ThreadPoolExecutor(12) as pool:
            answers = list(pool.map(lambda id_: self.request("POST", "/v1/run_instance", instance(id_)), range(24)))
        self.assertEqual([200] * 8 + [409] * 16, sorted(answer.status for answer in answers))
        self.assert_audit_is_clean()

    def test_searches_do_not_hold_up_the_rest(self):
        begun, may_end = [], threading.Event()

        def slow_search(*_):
            begun.append(True)
            may_end.wait(120)

        with mock.patch.object(Audit, "run", slow_search), ThreadPoolExecutor(20) as pool:
            searches = [pool.submit(self.client.call, "audit") for _ in range(20)]
            wait_until(lambda: len(begun) >= self.manager.conf.search_threads, "the searches")
            self.client.call("run_instance", instance("a"))
            self.assertEqual(200, self.request("GET", "/metrics").status)
            self.assertEqual([], [search for search in searches if search.done()])
            may_end.set()
        self.assertEqual([None] * 20, [search.result() for search in searches])

    def test_the_client_says_when_nothing_answers(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            client = HttpClient(f"http://127.0.0.1:{closed.getsockname()[1]}", TOKEN)
            self.assert_raises_saying(Unavailable, client.url, client.call, "status")
        for url in ("127.0.0.1:8790", "ftp://x", "http://", "http://x:port", "http://127.0.0..1", "http://127.0.0.1/é"):
            self.assertRaises(InvalidRequest, HttpClient, url, TOKEN)


class BodiesTest(ApiTestCase):
    def test_what_is_no_json_object_is_invalid(self):
        deep = b'{"a":' * 100_000
        for body in (b"{", b"[]", b"null", b'{"a": NaN}', b'{"a": "\xff"}', b'{"a": "\\ud800"}', b'{"a": 1e999}', deep):
            self.assertEqual((400, "InvalidRequest"), self.request("POST", "/v1/status", body).error, body[:20])

    def test_only_an_import_may_pass_the_limit_of_a_message(self):
        padding = b" " * limits.MESSAGE_BYTES
        self.assertEqual((413, "TooLarge"), self.request("POST", "/v1/status", b"{}" + padding).error)
        self.assertEqual(200, self.request("POST", "/v1/status", b"{}" + padding[2:]).status)
        self.assertEqual(200, self.request("POST", "/v1/import_hosts", b'{"hosts": []}' + padding).status)
        self.assert_raises_saying(InvalidRequest, "limit", self.client.call, "status", {"a": padding.decode()})

    def test_a_huge_body_is_refused_before_it_is_sent(self):
        for size, authorization in [(FILE_BYTES + 1, f"Bearer {TOKEN}"), (limits.MESSAGE_BYTES + 1, None)]:
            headers = {"Content-Length": str(size), "Authorization": authorization}
            self.assertEqual((413, "TooLarge"), self.request("POST", "/v1/import_hosts", headers=headers).error)

    def test_malformed_http_gets_the_same_kind_of_answer(self):
        for headers in ({"Content-Length": "many"}, {"Transfer-Encoding": "gzip"}):
            self.assertEqual((400, "InvalidRequest"), self.request("POST", "/v1/status", headers=headers).error)


class ListingsTest(ApiTestCase):
    def test_pages_cover_each_host_once(self):
        names = [f"h{number}" for number in range(7)]
        self.add_hosts(*(host(name, zone="7") for name in names), host("other"))
        seen, marker = [], 0
        while marker is not None:
            page = self.request("GET", f"/v1/hosts?zone=7&limit=3&marker={marker}").json
            seen, marker = seen + [one["host"] for one in page["hosts"]], page["next"]
        self.assertEqual(names, seen)

    def test_a_bad_parameter_is_named(self):
        for query in ("limit=0", "limit=ten", "limit=1&limit=2", "limit=" + "9" * 5000, "limt=3"):
            answer = self.request("GET", f"/v1/hosts?{query}")
            self.assertEqual((400, "InvalidRequest"), answer.error)
            self.assertIn("limit", answer.json["error"]["message"])

    def test_casts_come_again_until_their_own_host_acknowledges_them(self):
        self.add_hosts(host("rack/h 1&"))
        self.place("a")
        self.park_casts()
        [batch] = self.client.fetch_casts("compute", "rack/h 1&")
        self.assertEqual(["a"], [cast["args"]["instance_id"] for cast in batch["casts"]])
        self.client.acknowledge("compute", "other", [batch["id"]])
        self.assertEqual([batch], self.client.fetch_casts("compute", "rack/h 1&"))
        self.client.acknowledge("compute", "rack/h 1&", [batch["id"]])
        self.assertEqual([], self.client.fetch_casts("compute", "rack/h 1&"))
