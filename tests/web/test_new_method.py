"""The example of docs/contributing.md, alone in a new module, is a whole method."""

import importlib
import re
from pathlib import Path
from unittest import mock

import openapi_spec_validator

from scheduler import policy
from scheduler.frontends.web import openapi
from scheduler.operations import hosts, registry
from tests.base import host
from tests.web.base import ApiTestCase

MANUAL = Path(__file__).parents[2] / "docs" / "contributing.md"


class NewMethodTest(ApiTestCase):
    def new_manager(self):
        """Find the methods again, as a new process would, now with the example among them."""
        section = MANUAL.read_text().partition("### A new method")[2]
        (self.folder / "list_empty_hosts.py").write_text(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1])
        self.patch(hosts, "__path__", [*hosts.__path__, str(self.folder)])
        importlib.invalidate_caches()
        self.enterContext(mock.patch.dict(registry.OPERATIONS, registry.discover()))
        openapi.document.cache_clear()
        self.addCleanup(openapi.document.cache_clear)
        return super().new_manager()

    def test_is_served_checked_documented_and_under_policy(self):
        self.add_hosts(host("full", rack=1), host("a", rack=1), host("b", rack=2))
        self.place("x", require={"host": "full"})
        self.assertEqual({"hosts": ["a", "b"]}, self.call("list_empty_hosts"))
        self.assertEqual({"hosts": ["b"]}, self.request("POST", "/v1/list_empty_hosts", {"rack": 2}).json)
        self.assertEqual({"hosts": ["a"]}, self.request("GET", "/v1/empty_hosts?limit=1").json)

        refused = self.request("GET", "/v1/empty_hosts?limit=0")
        self.assertEqual("limit is 0; give a whole number from 1 to 100000", refused.json["error"]["message"])
        as_member = self.request("GET", "/v1/empty_hosts", headers={"X-Project-Id": "alice"})
        self.assertEqual((403, "Forbidden"), as_member.error)
        rules = {rule.name: rule.check_str for rule in policy.list_rules()}
        self.assertEqual("rule:scheduler:see_fleet", rules["scheduler:list_empty_hosts"])

        document = self.request("GET", "/openapi.json").json
        openapi_spec_validator.validate(document)
        parameters = document["paths"]["/v1/empty_hosts"]["get"]["parameters"]
        self.assertEqual(["topic", "rack", "limit"], [one["name"] for one in parameters])
        self.assertEqual(["hosts"], document["components"]["schemas"]["EmptyHosts"]["required"])
