"""Slow clients and greedy projects hold up neither the probes nor other projects."""

import json
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from scheduler.frontends.web import server
from tests.base import host
from tests.servers import wait_until
from tests.web.base import TOKEN, ApiTestCase

LIGHT = {"instance_id": "vm", "request_spec": {"resources": {"vcpus": 1}}}
HEAVY = {**LIGHT, "instance_id": "heavy", "note": "x" * 10_000}


def has_answer(client):
    poll = select.poll()
    poll.register(client, select.POLLIN)
    return bool(poll.poll(0))


class CrowdingTest(ApiTestCase):
    def connect(self, sent):
        client = self.enterContext(socket.create_connection(("127.0.0.1", self.port)))
        client.sendall(sent.encode())
        return client

    def post(self, method, body, project):
        text = json.dumps(body)
        headers = f"Authorization: Bearer {TOKEN}\r\nX-Project-Id: {project}\r\nContent-Length: {len(text)}"
        return self.connect(f"POST /v1/{method} HTTP/1.1\r\n{headers}\r\n\r\n{text}")

    def hold(self, project):
        """Keep the project's requests waiting in the manager, and return the list of those that reach it."""
        handle, held, go = self.manager.handle, [], threading.Event()

        def holding(messages, **options):
            if messages[0].context.get("project_id") == project:
                held.append(messages[0].method)
                go.wait()
            return handle(messages, **options)

        self.enterContext(mock.patch.object(self.manager, "handle", holding))
        self.addCleanup(go.set)
        return held

    def test_500_unfinished_requests_do_not_block_a_probe(self):
        self.enterContext(mock.patch.object(server, "_REQUEST_SECONDS", 1000))
        for _ in range(500):
            self.connect("GET /healthz HTTP/1.1\r\nX-Slow: ")
        self.assertEqual(200, self.request("GET", "/healthz").status)

    def test_an_unfinished_request_times_out_though_bytes_keep_coming(self):
        self.enterContext(mock.patch.object(server, "_REQUEST_SECONDS", 0.5))
        for start in ("GET /healthz HTTP/1.1\r\nX-Slow: ", "POST /v1/status HTTP/1.1\r\nContent-Length: 99999\r\n\r\n"):
            client = self.connect(start)
            with self.assertRaises(ConnectionError):
                wait_until(lambda client=client: client.sendall(b"x"), "the server to hang up", 60)

    def test_a_project_that_fills_every_lane_holds_up_no_other(self):
        self.add_hosts(host("h1"))
        held = self.hold("greedy")
        for method, body in [("run_instance", LIGHT), ("run_instance", HEAVY), ("audit", {})] * 20:
            self.post(method, body, "greedy")
        wait_until(lambda: len(held) == 8 + 1 + self.manager.conf.search_threads, "its share of each lane")

        for method, body in [("run_instance", LIGHT), ("run_instance", HEAVY), ("audit", {})]:
            answer = self.request("POST", f"/v1/{method}", body, {"X-Project-Id": "other", "X-Roles": "admin"})
            self.assertEqual(200, answer.status, answer.body)

    def test_a_project_that_takes_every_connection_gives_most_of_them_up(self):
        self.hold("greedy")
        clients = [self.post("run_instance", LIGHT, "greedy") for _ in range(510)]

        with ThreadPoolExecutor() as threads:
            answers = threads.map(lambda path: self.request("GET", path).status, ("/healthz", "/v1/hosts"))

        self.assertEqual([200, 200], list(answers))
        self.assertIn(b" 503 ", next(filter(has_answer, clients)).recv(100))
