"""Created tokens: their life, their secrecy, their headers, and what strangers can do without one."""

import itertools
import json
import logging
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from unittest import mock

from scheduler import limits
from scheduler.exception import InvalidRequest, NotFound, Unavailable
from scheduler.frontends.web import access, authenticator, lanes
from scheduler.frontends.web.database_check import DatabaseCheck
from scheduler.manager import Message
from scheduler.schema.tokens import new_secret
from tests.base import ADMIN, BOB, host
from tests.servers import wait_until
from tests.web.base import ApiTestCase

NEW = {"instance_id": "new", "request_spec": {"resources": {"vcpus": 1}}}


def stranger():
    return {"Authorization": f"Bearer {new_secret()}"}


class TokenTestCase(ApiTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1", monitored=False))

    def status_of(self, path, headers, body=None, port=None):
        return self.request("GET" if body is None else "POST", path, body, headers, port).status


class LifeTest(TokenTestCase):
    def test_it_works_at_once_and_stops_at_once_on_every_worker(self):
        ports = [self.port, self.serve(self.new_manager())]
        token, other = self.bearer("wall", "reader"), self.bearer("other", "reader")
        paths = ("/v1/hosts", "/metrics", "/openapi.json")
        for path in paths:
            self.assertEqual([200, 200], [self.status_of(path, token, port=port) for port in ports])
            self.new_manager().call("revoke_token", {"name": "wall"})
            self.assertEqual([401, 401], [self.status_of(path, token, port=port) for port in ports])
            revoked, token = token, self.bearer("wall", "reader")
            self.assertEqual(401, self.status_of(path, revoked), "a new token of the same name must not revive it")
        self.assertEqual(200, self.status_of("/v1/hosts", other))

    def test_the_listing_has_no_secret(self):
        self.bearer("shop", "member", 7)
        listed = {"name": "shop", "role": "member", "project": "7", "created_at": self.clock.now}
        self.assertEqual({"tokens": [listed]}, self.call("list_tokens"))

    def test_bad_input_is_named_and_changes_nothing(self):
        self.bearer("taken", "reader")
        before = self.call("list_tokens")
        for args, words in [
            ({"name": "taken", "role": "admin"}, "already a token named 'taken'"),
            ({"name": "api-token", "role": "admin"}, "the service's own token"),
            ({"name": "x", "role": "root"}, "role"),
            ({"name": "x", "role": "member"}, "project is missing"),
            ({"name": "x", "role": "reader", "project": ""}, "project"),
            ({"name": "x", "role": "host", "project": "shop"}, "project cannot go with the role host"),
            ({"name": "two\nlines", "role": "reader"}, "name"),
        ]:
            self.assert_raises_saying(InvalidRequest, words, self.call, "create_token", **args)
        self.assert_raises_saying(NotFound, "no token named 'takne'", self.call, "revoke_token", name="takne")
        self.assertEqual(before, self.call("list_tokens"))

    def test_it_cannot_become_the_service_s_own(self):
        self.manager.conf.set_override("token", self.call("create_token", name="h", role="host")["token"], "api")
        self.assert_raises_saying(InvalidRequest, "only to clients", access.ensure_token, self.manager.conf)

    def test_its_name_is_the_user_and_its_secret_is_kept_nowhere(self):
        with self.assertLogs(level=logging.DEBUG) as logs:
            secret = self.client.call("create_token", {"name": "shop-ci", "role": "member", "project": "shop"})["token"]
            token = {"Authorization": f"Bearer {secret}"}
            self.assertEqual(200, self.status_of("/v1/run_instance", token, NEW))
            self.assertEqual(403, self.status_of("/v1/hosts", token))
            self.manager.handle([Message("revoke_token", {"name": secret}, ADMIN, is_call=False)])
        [cast], [dead_letter] = self.casts(), self.call("list_set_aside")["messages"]
        self.assertEqual(("shop-ci", "shop"), (cast.context["user_id"], cast.context["project_id"]))
        with closing(sqlite3.connect(self.folder / "scheduler.sqlite")) as database:
            stored = "\n".join(database.iterdump())
        self.assertIn("shop-ci", stored)
        for kept in (logs.output, cast, dead_letter, stored):
            self.assertNotIn(secret[4:], str(kept))


class HeaderTest(TokenTestCase):
    def test_no_header_raises_rights_or_changes_the_project(self):
        self.place("bobs", context=BOB)
        tokens = {
            "member": self.bearer("member", "member", "alice"),
            "reader": self.bearer("reader", "reader", "alice"),
            "fleet reader": self.bearer("fleet", "reader"),
            "host": self.bearer("host", "host"),
        }
        bobs = {"kind": "instance", "id": "bobs"}
        for name, token in tokens.items():
            for roles in (None, "admin", "member", "Admin,scheduler_reader,scheduler_host", "%61dmin"):
                for project in (None, "bob"):
                    headers, case = {**token, "X-Roles": roles, "X-Project-Id": project}, (name, roles, project)
                    self.assertEqual(403, self.status_of("/v1/release", headers, bobs), case)
                    self.assertEqual(403, self.status_of("/v1/list_tokens", headers, {}), case)
                    if name in ("member", "reader"):
                        self.assertEqual(403, self.status_of("/v1/explain", headers, bobs), case)
                    if name != "member" or project:
                        self.assertEqual(403, self.status_of("/v1/run_instance", headers, NEW), case)
        self.assertEqual(1, self.used("h1"))

    def test_a_token_may_name_its_own_project(self):
        headers = {**self.bearer("shop", "member", "café"), "X-Project-Id": "caf%C3%A9", "X-Roles": "admin"}
        self.assertEqual(200, self.status_of("/v1/run_instance", headers, NEW))
        [cast] = self.casts()
        self.assertEqual(("café", ["member"], False), tuple(map(cast.context.get, ("project_id", "roles", "is_admin"))))

    def test_a_wide_token_can_step_down(self):
        self.place("bobs", context=BOB)
        bobs = {"kind": "instance", "id": "bobs"}
        for token in ({}, self.bearer("admin", "admin"), self.bearer("reader", "reader")):
            self.assertEqual(403, self.status_of("/v1/hosts", {**token, "X-Project-Id": "bob"}))
            self.assertEqual(200, self.status_of("/v1/explain", {**token, "X-Project-Id": "bob"}, bobs))
            self.assertEqual(403, self.status_of("/v1/explain", {**token, "X-Project-Id": "alice"}, bobs))
            self.assertEqual(200, self.status_of("/v1/hosts", {**token, "X-Project-Id": "bob", "X-Roles": "admin"}))

    def test_only_an_admin_s_token_may_send_a_large_body_and_from_its_first_request(self):
        body = json.dumps({"hosts": [host("h2")]}).encode() + b" " * limits.MESSAGE_BYTES
        self.assertEqual(200, self.status_of("/v1/import_hosts", self.bearer("admin", "admin"), body))
        member = self.bearer("member", "member", "shop")
        for token in (member, member, stranger()):  # New, then known.
            with socket.create_connection(("127.0.0.1", self.port)) as client:
                head = f"POST /v1/import_hosts HTTP/1.1\r\nAuthorization: {token['Authorization']}\r\n"
                client.sendall(f"{head}Content-Length: {20 * len(body)}\r\n\r\n".encode())
                with suppress(ConnectionError):
                    client.sendall(body)
                self.assertIn(b" 413 ", client.recv(100))


class StrangerTest(TokenTestCase):
    def setUp(self):
        self.queries, self.answering, self.failure = [], threading.Event(), None
        self.answering.set()
        super().setUp()
        self.addCleanup(self.answering.set)

    def serve(self, manager):
        find = manager.find_tokens

        def watched(hashes):
            self.queries.append(time.monotonic())
            self.answering.wait()
            if self.failure:
                raise self.failure
            return find(hashes)

        self.enterContext(mock.patch.object(manager, "find_tokens", watched))
        return super().serve(manager)

    def test_a_token_of_the_wrong_shape_costs_no_query(self):
        self.assertEqual(401, self.status_of("/v1/hosts", {"Authorization": "Bearer wrong"}))
        self.assertEqual([], self.queries)

    def test_wrong_tokens_share_queries_that_are_spaced_out(self):
        with ThreadPoolExecutor(50) as threads:
            statuses = set(threads.map(lambda _: self.status_of("/v1/hosts", stranger()), range(200)))
        self.assertEqual({401}, statuses)
        gaps = [later - earlier for earlier, later in itertools.pairwise(self.queries)]
        self.assertGreaterEqual(min(gaps), 0.9 * authenticator.LOOKUP_INTERVAL_SECONDS)

    def test_while_queries_hang_strangers_hold_up_nobody(self):
        known = self.bearer("known", "reader")
        self.assertEqual(200, self.status_of("/v1/hosts", known))
        self.enterContext(mock.patch.object(lanes, "_LOOKUP_SECONDS", 2))
        self.answering.clear()
        with ThreadPoolExecutor(60) as threads:
            strangers = [threads.submit(self.status_of, "/v1/hosts", stranger()) for _ in range(40)]
            for path in ("/openapi.json", "/static/missing", "/v1/hosts") * 4:
                threads.submit(self.status_of, path, known)
            try:
                wait_until(lambda: len(self.queries) >= 2 + 1 + 8, "the known token to take its share of threads")
                for headers in ({}, known, stranger()):
                    self.assertEqual(200, self.status_of("/healthz", headers))
                self.assertEqual(200, self.status_of("/v1/hosts", {}))
                self.assertEqual({503}, {one.result() for one in strangers})
            finally:
                self.answering.set()

    def test_without_the_database_a_known_token_opens_only_the_metrics(self):
        reader = self.bearer("prometheus", "reader")
        self.assertEqual(200, self.status_of("/metrics", reader))
        self.failure = Unavailable("the database is away")
        self.assertEqual([200, 503], [self.status_of(path, reader) for path in ("/metrics", "/v1/hosts")])
        self.assertEqual(503, self.status_of("/metrics", stranger()))
        self.answering.clear()
        with mock.patch.object(DatabaseCheck, "is_stalled", True):
            self.assertIn(b"\nscheduler_database_up 0", self.request("GET", "/metrics", headers=reader).body)
