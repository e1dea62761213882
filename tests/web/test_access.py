"""The token: who needs it, and where it comes from."""

from concurrent.futures import ThreadPoolExecutor

from scheduler.exception import Forbidden, InvalidRequest, Unavailable
from scheduler.frontends.web import access
from scheduler.frontends.web.client import HttpClient
from tests.base import host
from tests.web.base import TOKEN, ApiTestCase

WRONG = [None, TOKEN, f"Basic {TOKEN}", *(f"Bearer {word}" for word in ("", "wrong", f"{TOKEN}x", TOKEN[:-1], "é"))]


class GateTest(ApiTestCase):
    def test_every_route_but_the_probes_refuses_a_missing_or_wrong_token(self):
        paths = self.request("GET", "/openapi.json").json["paths"]
        routes = [(verb.upper(), path) for path, item in paths.items() for verb in ("get", "post") if verb in item]
        self.assertLessEqual({("POST", f"/v1/{method}") for method in self.manager.methods}, set(routes))
        for verb, path in routes:
            for authorization in WRONG:
                answer = self.request(verb, path, headers={"Authorization": authorization})
                if path in ("/healthz", "/readyz"):
                    self.assertEqual(200, answer.status)
                else:
                    self.assertEqual((401, "Unauthorized"), answer.error, (verb, path, authorization))
                    self.assertEqual("Bearer", answer.headers["WWW-Authenticate"])

    def test_other_spellings_and_verbs_need_it_too(self):
        paths = ["/v1/hosts/", "//v1/hosts", "/%761/hosts", "/static/../v1/hosts", f"/v1/hosts?token={TOKEN}", "/new"]
        for verb in ("GET", "HEAD", "OPTIONS", "PUT", "DELETE"):
            for path in paths:
                self.assertEqual(401, self.request(verb, path, headers={"Authorization": None}).status, (verb, path))

    def test_a_refused_request_changes_nothing(self):
        self.request("POST", "/v1/register_host", {"host": host("h1")}, {"Authorization": "Bearer wrong"})
        self.assertEqual([], self.call("list_hosts")["hosts"])

    def test_the_dashboard_is_open_and_locked_down(self):
        for path, media_type in [("/", "text/html"), ("/static/main.js", "text/javascript")]:
            answer = self.request("GET", path, headers={"Authorization": None})
            self.assertEqual((200, media_type), (answer.status, answer.headers.get_content_type()))
            self.assertIn("default-src 'none'; script-src 'self';", answer.headers["Content-Security-Policy"])
        self.assertEqual((404, "NotFound"), self.request("GET", "/static/../app.py").error)

    def test_the_client_calls_a_wrong_token_forbidden(self):
        self.assert_raises_saying(Forbidden, "token", HttpClient(self.client.url, "wrong").call, "status")


class GeneratedTokenTest(ApiTestCase):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "state" / "api-token"
        self.conf = self.manager.conf
        self.conf.set_override("token", None, "api")

    def test_is_private_and_the_same_for_the_next_start(self):
        self.assertFalse(self.file.exists())
        self.assert_raises_saying(Unavailable, "no API token", HttpClient.from_config, self.conf)
        self.serve(self.manager, token=None)
        first = self.file.read_text()
        self.assertEqual(0o600, self.file.stat().st_mode & 0o777)
        self.assertRegex(first, r"^[0-9a-f]{64}\n$")
        restarted = self.new_manager()
        self.serve(restarted, token=None)
        self.assertEqual(first, self.file.read_text())
        self.assertTrue(HttpClient.from_config(restarted.conf).call("audit")["ok"])

    def test_workers_that_start_together_agree(self):
        with ThreadPoolExecutor(16) as pool:
            tokens = set(pool.map(access.ensure_token, [self.conf] * 16))
        self.assertEqual({self.file.read_text().strip()}, tokens)
        self.assertEqual([self.file], list(self.file.parent.iterdir()))

    def test_an_emptied_file_opens_nothing(self):
        self.file.parent.mkdir()
        self.file.write_text("\n")
        self.assert_raises_saying(InvalidRequest, str(self.file), access.ensure_token, self.conf)

    def test_a_place_that_cannot_hold_it_is_named(self):
        self.file.parent.mkdir()
        self.file.symlink_to(self.folder / "nowhere")
        self.assert_raises_saying(InvalidRequest, "set state_path", access.ensure_token, self.conf)
