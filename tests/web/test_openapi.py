"""The OpenAPI document is valid and true, and nothing drawn from its schemas breaks the server.

`SCHEDULER_FUZZ_ROUNDS=300` makes a long run.
"""

import json
import os
import random
from urllib.parse import urlencode

import jsonschema
import openapi_spec_validator

from scheduler.manager import Message
from scheduler.model import MAIN_RESOURCE
from scheduler.operations.registry import OPERATIONS
from tests.base import ADMIN, ALICE, host
from tests.web.base import ApiTestCase

ROUNDS = int(os.environ.get("SCHEDULER_FUZZ_ROUNDS", 40))
HOSTS = ["h1", "h2", "h3", "h4"]
IDS = [f"i{number}" for number in range(12)]
# Names that the fleet knows, so that requests get past the checks and into the scheduler.
LIKELY = {
    **dict.fromkeys(("host", "hosts", "dest", "source", "without"), HOSTS),
    **dict.fromkeys(("id", "instance_id", "volume_id", "network_id", "instance", "volume", "cluster_id"), IDS),
    **dict.fromkeys(("zone", "availability_zone"), ("nova", "nova:h1")),
}
KEYS = ["vcpus", "vcpus", "memory_mb", "gigabytes", "ssd"]
WORDS = ["a", "b", "é😀", "<b>'\"%s{}\\", "x" * 255]
WILD = [None, True, -1, 0.5, 10**15 + 1, 10**300, "", "\x00", "x" * 256, [], [[]], [None], {}, {"": {}}, {"a": 1}]
# How many optional fields an object gets, and the chance that a part is drawn from WILD.
MOODS = [(0, 0), (1, 0), (2, 0), (1, 0.2)]


class Values:
    """Draws a value that fits a schema, and with some chance at each part, one that may not."""

    def __init__(self, schemas, generator, optionals, wildness):
        self.schemas, self.random, self.optionals, self.wildness = schemas, generator, optionals, wildness
        self.likely = LIKELY

    def draw(self, schema, name=None):
        choice = self.random.choice
        if self.random.random() < self.wildness:
            return choice(WILD)
        if "$ref" in schema:
            return self.draw(self.schemas[schema["$ref"].rpartition("/")[2]], name)
        if "anyOf" in schema:
            return self.draw(choice([one for one in schema["anyOf"] if one != {"type": "null"}]), name)
        if "enum" in schema:
            return choice([schema["enum"][0], choice(schema["enum"])])
        kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        match choice([kinds[0]] * 4 + kinds):
            case "object":
                return self.draw_object(schema)
            case "array":
                return [self.draw(schema["items"], name) for _ in range(choice([0, 1, 1, 1, 2, 3]))]
            case "string":
                return choice(self.likely.get(name, WORDS))
            case "integer" | "number":
                return choice([1, 1, 1, 2, 2, 4, 8, schema.get("minimum", 1), schema.get("maximum", 2**63)])
            case "boolean":
                return choice([True, False])

    def draw_object(self, schema):
        properties = schema.get("properties", {})
        wanted = [*schema.get("required", ()), "request_spec", "resources"]
        names = [
            name for name in properties if name in wanted or self.random.random() < self.optionals / len(properties)
        ]
        drawn = {name: self.draw(properties[name], name) for name in names}
        if isinstance(schema.get("additionalProperties"), dict):
            drawn |= {key: self.draw(schema["additionalProperties"]) for key in self.random.sample(KEYS, 1)}
        return drawn


class DocumentTest(ApiTestCase):
    def setUp(self):
        super().setUp()
        self.document = self.request("GET", "/openapi.json").json
        # The document leaves responses open to new fields. Here, one that it does not name is a fault.
        schemas = self.document["components"]["schemas"]
        self.closed_schemas = {name: schema | {"additionalProperties": False} for name, schema in schemas.items()}

    def test_is_valid(self):
        openapi_spec_validator.validate(self.document)

    def test_has_every_method_with_its_arguments(self):
        described = {
            item["post"]["operationId"]: set(self.schema_of(item["post"]["requestBody"])["properties"])
            for path, item in self.document["paths"].items()
            if "post" in item and path.count("/") == 2
        }
        self.assertEqual(
            {name: set(operation.__struct_encode_fields__) for name, operation in OPERATIONS.items()}, described
        )

    def test_drawn_requests_get_no_server_error_and_only_documented_answers(self):
        paths = self.document["paths"]
        routes = [(verb, path) for path, item in paths.items() for verb in ("get", "post") if verb in item]
        routes.remove(("get", "/openapi.json"))
        generator, succeeded = random.Random(2026), set()
        for round_ in range(ROUNDS):
            if round_ % 10 == 0:
                self.start_afresh()
            values = Values(self.document["components"]["schemas"], generator, *MOODS[round_ % len(MOODS)])
            for verb, path in generator.sample(routes, len(routes)):
                is_on_a_run = path.endswith(("_run", "finish_host")) and path != "/v1/start_run"
                values.likely = {"id": [self.fresh_run()], "host": ["idle"]} if is_on_a_run else LIKELY
                if self.check(verb, path, paths[path][verb], values) == 200:
                    succeeded.add((verb, path))
        self.assertEqual(set(), set(routes) - succeeded, "these never got past their checks")

    def test_the_rarer_parts_of_responses_are_documented(self):
        self.start_afresh()
        key, small, large = {"kind": "instance", "id": "x"}, {"vcpus": 2}, {"vcpus": 999}
        self.place("x", small, context=ALICE, numa_nodes=1, pci=[{"kind": "a"}])
        self.call("set_host_enabled", host="h4", enabled=False)
        self.manager.handle([Message("relase", key, ALICE, is_call=False)])
        overfull = {"id": "y", "host": "h3", "request_spec": {"resources": large}}
        for method, args, context, part in [
            ("explain", {**key, "host": "h2"}, ALICE, "why_not"),
            ("begin_move", key, ALICE, "pci"),
            ("explain", {**key, "host": "h4"}, ADMIN, "moving_to"),
            ("list_moves", {}, ADMIN, "moves"),
            ("list_placements", {"limit": 5}, ADMIN, "placements"),
            ("list_set_aside", {}, ADMIN, "messages"),
            ("explain_request", {"request_spec": {"resources": large}}, ADMIN, "nearest_miss"),
            ("explain_request", {"request_spec": {"resources": small, "require": {"host": "h4"}}}, ADMIN, "fixes"),
            ("import_placements", {"placements": [overfull]}, ADMIN, "imported"),
            ("audit", {}, ADMIN, "breaches"),
            ("begin_moves", {"moves": [{"kind": "instance", "id": 7, "dest": "h1"}]}, ADMIN, "waiting"),
            ("plan_evacuation", {"hosts": ["h3"]}, ADMIN, "stuck"),
            ("plan_rebalance", {"max_moves": 3}, ADMIN, "unrepaired"),
            ("plan_rebalance", {"max_moves": 3, "fit": {"resources": small}}, ADMIN, "fits"),
            ("show_load", {}, ADMIN, "hosts"),
            ("plan_rebalance", {"max_moves": 3, "by": "load"}, ADMIN, "notes"),
            ("plan_maintenance", {"hosts": ["h1", "h3"]}, ADMIN, "stuck"),
            ("plan_consolidation", {}, ADMIN, "complete"),
            ("check_survival", {"without": ["h3"]}, ADMIN, "homeless"),
            ("status", {}, ADMIN, "decisions"),
            ("set_pool", {"pool": "gold", "projects": ["alice"], "policy": "pack"}, ADMIN, "projects"),
            ("list_pools", {}, ADMIN, "pools"),
            ("set_project", {"project": "alice", "quota": {"vcpus": 3}}, ADMIN, "quota"),
            ("show_usage", {}, ALICE, "projects"),
            ("capacity", {"request_spec": {"resources": small}}, ALICE, "without_quota"),
            ("explain_request", {"request_spec": {"resources": small}}, ALICE, "fixes"),
            ("update_placement", {"kind": "instance", "id": "y", "project": "bob"}, ADMIN, "changes"),
            ("update_host", {"host": "h1", "changes": {"labels": {"ssd": "true"}}}, ADMIN, "changes"),
            ("import_inventory", {"hosts": [host("new")], "dry_run": True}, ADMIN, "changes"),
            ("list_events", {}, ADMIN, "events"),
            ("show_trends", {}, ADMIN, "pools"),
        ]:
            result = self.call(method, context, **args)
            self.assertTrue(result[part], (method, part))
            self.assertEqual(json.loads(json.dumps(result)), result)
            promised = self.document["paths"][f"/v1/{method}"]["post"]["responses"]["200"]
            self.assertEqual([], self.faults(self.schema_of(promised), result), method)

    def test_an_integer_id_is_documented(self):
        schema = self.schema_of(self.document["paths"]["/v1/release"]["post"]["requestBody"])
        self.assertEqual([], self.faults(schema, {"kind": "volume", "id": 7}))
        self.assertNotEqual([], self.faults(schema, {"kind": "volume", "id": True}))

    def start_afresh(self):
        self.connection = f"sqlite:///{self.folder}/{self.port}.sqlite"
        self.manager = self.new_manager()
        self.port = self.serve(self.manager)
        numa = [{"socket": 0, "vcpus": 16, "memory_mb": 64}] * 2
        sizes = {"resources": dict.fromkeys(KEYS, 32), "numa": numa, "pci": [{"kind": "a", "count": 4}]}
        self.add_hosts(*(host(name, topic=topic, **sizes) for name in HOSTS for topic in MAIN_RESOURCE))
        for id_ in IDS[:4]:
            self.call(
                "schedule_cluster", cluster_id=id_, members=[{"id": id_, "request_spec": {"resources": {"vcpus": 1}}}]
            )
        self.park_casts()

    def fresh_run(self):
        """The id of the only active run, which has the host `idle` ready."""
        for run in self.call("list_runs", active=True)["runs"]:
            self.call("cancel_run", id=run["id"])
        self.add_hosts(host("idle", 0))
        return self.call("start_run", goal="maintenance", hosts=["idle"])["id"]

    def check(self, verb, path, operation, values):
        body = None
        if verb == "post":
            body = json.dumps(values.draw(self.schema_of(operation["requestBody"]))).encode()
        else:
            parameters = operation["parameters"]
            query = {
                "properties": {one["name"]: one["schema"] for one in parameters},
                "required": [one["name"] for one in parameters if one["required"]],
            }
            path += "?" + urlencode(values.draw_object(query))
        answer = self.request(verb.upper(), path, body)
        self.assertLess(answer.status, 500, (path, body, answer.body))
        promised = operation["responses"][str(answer.status)]
        if "$ref" in promised:
            promised = self.document["components"]["responses"][str(answer.status)]
        self.assertIn(answer.headers.get_content_type(), promised["content"])
        if "application/json" in promised["content"]:
            self.assertEqual([], self.faults(self.schema_of(promised), answer.json), (path, body))
        return answer.status

    def faults(self, schema, value):
        validator = jsonschema.Draft202012Validator({**schema, "components": {"schemas": self.closed_schemas}})
        return [fault.message for fault in validator.iter_errors(value)]

    @staticmethod
    def schema_of(part):
        return part["content"]["application/json"]["schema"]
