"""The HTTP API under Keystone's tokens."""

import http.client
import json
from contextlib import closing

from tests.openstack.base import CloudTestCase, only_in_full
from tests.servers import free_port, wait_until
from tests.servers.openstack.client import Client
from tests.servers.openstack.configuration import token_checks


class KeystoneTest(CloudTestCase):
    def serve_with_keystone(self, **changes):
        self.sync()
        self.service = self.serve(api={"keystone": True}, keystone_authtoken=token_checks(self.cloud.urls) | changes)

    def call(self, token, method, headers=None, **args):
        with closing(http.client.HTTPConnection("127.0.0.1", self.service.port)) as connection:
            connection.request("POST", f"/v1/{method}", json.dumps(args), headers or {"X-Auth-Token": token})
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    def test_each_user_has_the_rights_of_their_roles(self):
        self.add_flavor("tiny")
        self.add_flavor("private", **{"os-flavor-access:is_public": False})
        own, _ = self.boot("web", "tiny"), self.boot("web", "tiny", self.lab)
        [user] = self.admin("GET", "/users?name=lab", service="identity")["users"]
        self.cloud.grant(f"/system/users/{user['id']}", "reader")
        admin, shop = self.admin.token, self.shop.token
        auditor = Client(self.cloud.urls, "lab", {"system": {"all": True}}).token
        self.serve_with_keystone()
        for token, method, args, expected in [
            (admin, "list_hosts", {}, 200),
            (admin, "create_token", {"name": "viewer", "role": "reader"}, 200),
            (admin, "explain", {"kind": "instance", "id": "web"}, 400),
            (auditor, "audit", {}, 200),
            (auditor, "list_tokens", {}, 403),
            (shop, "list_hosts", {}, 403),
            (shop, "capacity", {"flavor": "tiny"}, 200),
            (shop, "capacity", {"flavor": "private"}, 404),
            (shop, "list_placements", {"project": "shop"}, 200),
            (shop, "list_placements", {"project": "lab"}, 403),
            (shop[:-8] + "AAAAAAAA", "status", {}, 401),
        ]:
            self.assertEqual(expected, self.call(token, method, **args)[0], (method, args))
        self.assertEqual(own["id"], self.call(shop, "explain", kind="instance", id="web")[1]["id"])
        forged = {"X-Roles": "admin", "X-Identity-Status": "Confirmed"}
        self.assertEqual(403, self.call(None, "list_hosts", {"X-Auth-Token": shop} | forged)[0])
        self.assertEqual(401, self.call(None, "list_hosts", forged)[0])
        self.assertEqual(200, self.call(None, "list_hosts", {"Authorization": f"Bearer {admin}"})[0])
        self.assertEqual(200, self.service.http("/v1/hosts")[0])
        self.assertNotIn("gAAAAA", self.service.log)

    def test_with_keystone_away_our_own_tokens_still_work(self):
        self.serve_with_keystone(auth_url=f"http://127.0.0.1:{free_port()}/v3")
        self.assertEqual(503, self.call(self.admin.token, "list_hosts")[0])
        self.assertEqual(200, self.service.http("/v1/hosts")[0])

    @only_in_full
    def test_a_revoked_token_stops_working(self):
        token = Client(self.cloud.urls, "shop").token
        self.serve_with_keystone()
        self.assertEqual(200, self.call(token, "show_usage")[0])
        with closing(http.client.HTTPConnection(self.cloud.urls["identity"].split("/")[2])) as keystone:
            keystone.request("DELETE", "/v3/auth/tokens", headers={"X-Auth-Token": token, "X-Subject-Token": token})
            self.assertEqual(204, keystone.getresponse().status)
        wait_until(lambda: self.call(token, "show_usage")[0] == 401, "the refusal", interval=1)
