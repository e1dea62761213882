"""The real HTTP server on a real manager, in this process."""

import http.client
import json
from contextlib import closing
from typing import NamedTuple
from unittest import mock

from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.web import database_check, server
from scheduler.frontends.web.client import HttpClient
from tests.base import ManagerTestCase
from tests.servers import free_port

TOKEN = "open-sesame"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.status, self.json["error"]["type"]


class ApiTestCase(ManagerTestCase):
    check_interval = 3600  # Or the background check would commit at moments that no test chose.

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.object(database_check, "INTERVAL_SECONDS", self.check_interval))
        self.nudges = []
        self.bus = BusStatus("embedded", lambda: self.nudges.append(True))
        self.bus.ready = True
        self.port = self.serve(self.manager)
        self.client = HttpClient(f"http://127.0.0.1:{self.port}", TOKEN)

    def serve(self, manager, token=TOKEN):
        port = free_port()
        manager.conf.set_override("state_path", str(self.folder / "state"))
        manager.conf.set_override("bind_port", port, "api")
        manager.conf.set_override("token", token, "api")
        self.addCleanup(server.start(manager.conf, manager, self.bus).stop)
        return port

    def request(self, verb, path, body=None, headers=None, port=None):
        """Unless `headers` has its own Authorization, or None for it, the right token is sent."""
        headers = {"Authorization": f"Bearer {TOKEN}", **(headers or {})}
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with closing(http.client.HTTPConnection("127.0.0.1", port or self.port, timeout=120)) as connection:
            connection.request(verb, path, content, {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def bearer(self, name, role, project=None):
        """The header of a new token."""
        return {"Authorization": f"Bearer {self.call('create_token', name=name, role=role, project=project)['token']}"}

    def park_casts(self):
        """What the bus does with casts that no queue takes."""
        batches = self.manager.outbox.due(1000, parked=False)
        self.manager.outbox.settle([one.id for one in batches], [cast for one in batches for cast in one.casts])
