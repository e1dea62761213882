"""Every method under every role, against a real `scheduler serve`, over HTTP and over RabbitMQ."""

import http.client
import json
import sqlite3
import unittest
from contextlib import closing
from urllib.parse import urlencode

import oslo_messaging
from oslo_config import cfg

from scheduler.client import SchedulerClient
from scheduler.exception import SchedulerError
from scheduler.frontends.web.client import HttpClient
from scheduler.operations.registry import OPERATIONS
from tests.access.table import CALLERS, OUTSIDERS, READERS, ROUTES, ROWS, fill
from tests.rpc.stock import in_background
from tests.servers import RabbitMQ, Service
from tests.web.base import TOKEN

CHANGING_BY_THEMSELVES = {"fleet_metadata", "change_log", "outbox", "pool_samples"}


class CoverageTest(unittest.TestCase):
    def test_every_method_has_a_row(self):
        missing = sorted(OPERATIONS.keys() - {method for method, _, _ in ROWS})
        self.assertFalse(missing, "say who may call each of these methods, in ROWS of tests/access/table.py")


class RolesTestCase(unittest.TestCase):
    def start(self, **options):
        self.service = self.enterContext(Service(api={"token": TOKEN}, **options))
        self.admin = HttpClient(f"http://127.0.0.1:{self.service.port}", TOKEN)
        fill(self.admin.call)
        self.tokens = {
            name: self.admin.call("create_token", {"name": name, "role": token[0], "project": token[1]})["token"]
            for name, (_, token) in CALLERS.items()
            if token
        }
        self.database = self.enterContext(closing(sqlite3.connect(self.service.home / "scheduler.db", timeout=60)))
        self.backup = self.enterContext(closing(sqlite3.connect(":memory:")))
        self.database.backup(self.backup)

    def stored(self):
        tables = {name for (name,) in self.database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        return {
            f"{table} {row}"
            for table in tables - CHANGING_BY_THEMSELVES
            for row in self.database.execute(f"SELECT * FROM {table}")
        }

    def try_rows(self, rows, send):
        """`send` returns the name of the error, or None, and the answer. Each call starts from the same state."""
        before = self.stored()
        for target, args, allowed in rows:
            for caller in CALLERS:
                with self.subTest(target=target, args=args, caller=caller):
                    error, answer = send(caller, target, args)
                    changed = before ^ self.stored()
                    if changed:
                        self.backup.backup(self.database)
                    self.assertEqual(None if caller in allowed else "Forbidden", error, answer)
                    if error or caller in READERS:
                        self.assertEqual(set(), changed)
                    if caller in OUTSIDERS:
                        self.assertEqual([], [row for row in changed if "alice" in row])
                        if not error or "alice" not in f"{target} {args}":  # An error may quote the request.
                            self.assertNotIn("alice", str(answer))


class OverHttpTest(RolesTestCase):
    def send(self, caller, path, body):
        context, token = CALLERS[caller]
        headers = {"Authorization": f"Bearer {self.tokens.get(caller, TOKEN)}"}
        if not token:
            headers |= {"X-Project-Id": context.get("project_id", ""), "X-Roles": ",".join(context["roles"])}
        with closing(http.client.HTTPConnection("127.0.0.1", self.service.port, timeout=120)) as connection:
            connection.request(*(("GET", path) if body is None else ("POST", path, json.dumps(body))), headers=headers)
            response = connection.getresponse()
            answer = response.read().decode()
        return None if response.status == 200 else json.loads(answer)["error"]["type"], answer

    def test_every_route(self):
        self.start()
        rows = [(f"/v1/{method}", args, allowed) for method, args, allowed in ROWS] + ROUTES
        for method, args, allowed in ROWS:
            if route := OPERATIONS[method].get_route:
                rows.append((f"{route}?{urlencode(args)}", None, allowed))
        served = json.loads(self.send("admin", "/openapi.json", None)[1])["paths"].keys() - {"/healthz", "/readyz"}
        self.assertEqual(served, {path.partition("?")[0] for path, _, _ in rows}, "see tests/access/table.py")
        self.try_rows(rows, self.send)


class OverRpcTest(RolesTestCase):
    def send(self, caller, method, args):
        try:
            return None, SchedulerClient(self.transport, CALLERS[caller][0], 120).call(method, **args)
        except SchedulerError as error:
            return type(error).__name__.removesuffix("_Remote"), str(error)

    def test_every_method(self):
        url = RabbitMQ.shared().fresh_url()
        self.start(transport_url=url)
        self.transport = oslo_messaging.get_rpc_transport(
            cfg.ConfigOpts(), url, allowed_remote_exmods=["scheduler.exception"]
        )
        self.addCleanup(in_background, self.transport.cleanup)
        self.try_rows(ROWS, self.send)
