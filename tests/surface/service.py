"""What a running `scheduler serve` offers: methods, routes, metrics, casts, and the values that plug-ins are given."""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

TOKEN = "surface"
COMPUTE = {
    "resources": {"vcpus": 8, "memory_mb": 8192},
    "numa": [{"socket": 0, "vcpus": 8, "memory_mb": 8192}],
    "pci": [{"kind": "gpu", "count": 1, "numa_node": 0}],
}
HOSTS = [
    *({"host": name, "topic": "compute", **COMPUTE} for name in ("first", "second", "third")),
    {"host": "first", "topic": "volume", "resources": {"gigabytes": 10}},
    {"host": "first", "topic": "network", "resources": {"networks": 10}},
]
# Between them, these fill every metric, send each of the four casts, and reach every hook of the spy.
CALLS = [
    *(("register_host", {"host": {**host, "monitored": False}}) for host in HOSTS),
    ("run_instance", {"instance_id": "vm", "request_spec": {"resources": {"vcpus": 1}}}),
    ("create_volume", {"volume_id": "disk", "request_spec": {"resources": {"gigabytes": 1}}}),
    ("set_network_host", {"network_id": "net"}),
    ("explain", {"kind": "instance", "id": "vm", "host": "second"}),
    ("begin_move", {"kind": "instance", "id": "vm"}),
]
CASTS_SENT = 4


def describe(folder):
    with _serving(folder) as port:
        for method, args in CALLS:
            _request(port, "POST", f"/v1/{method}", args)
        found = {"casts": _casts(port), "metrics": _metrics(port), **_methods_and_routes(port)}
    given = found["given to plug-ins"] = {}
    for line in (folder / "spy.jsonl").read_text().splitlines():
        name, members = json.loads(line)
        given[name] = {"members": members}
    return found


def declare_entry_points(folder, text):
    """Make `folder` hold an installed package with these entry points, as pip would."""
    metadata = folder / "outside-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(text)


def environment(*folders):
    """For a program that must also find the modules in these folders."""
    path = [*filter(None, [os.environ.get("PYTHONPATH")]), *map(str, folders)]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path), "XDG_CACHE_HOME": str(folders[0])}


@contextmanager
def _serving(folder):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    declare_entry_points(folder, "[scheduler.rules]\nspy = spy:for_request\n")
    (folder / "scheduler.conf").write_text(
        f"[DEFAULT]\nstate_path = {folder}\nscheduler_driver = spy.Driver\n[api]\nbind_port = {port}\ntoken = {TOKEN}\n"
    )
    command = [Path(sys.executable).with_name("scheduler"), "--config-file", "scheduler.conf", "serve"]
    variables = {**environment(folder, Path(__file__).parent), "SPY_FILE": str(folder / "spy.jsonl")}
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=sys.stderr) as process:
        try:
            for _ in _for_seconds(90):
                assert process.poll() is None, "the service stopped"
                with suppress(ConnectionError):
                    if _request(port, "GET", "/readyz")[0] == 200:
                        break
            yield port
        finally:
            process.kill()


def _for_seconds(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(0.1)


def _request(port, verb, path, args=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(verb, path, None if args is None else json.dumps(args), {"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        return response.status, response.read().decode()


def _casts(port):
    found = {}
    for _ in _for_seconds(20):
        for host in HOSTS:
            _, body = _request(port, "GET", f"/v1/casts?topic={host['topic']}&host={host['host']}")
            for cast in (cast for parcel in json.loads(body).get("parcels", ()) for cast in parcel["casts"]):
                found[f"{host['topic']} {cast['method']}"] = {"arguments": list(cast["args"])}
        if len(found) >= CASTS_SENT:
            break
    return found


def _metrics(port):
    return {
        sample.name: {"type": [family.type], "labels": list(sample.labels)}
        for family in text_string_to_metric_families(_request(port, "GET", "/metrics")[1])
        for sample in family.samples
        if sample.name.startswith("scheduler_")
    }


def _methods_and_routes(port):
    """Those in the OpenAPI document that also answer. `POST /v1/NAME` is the method that has this name on the bus."""
    document = json.loads(_request(port, "GET", "/openapi.json")[1])
    found = {"methods": {}, "routes": {"GET /": {}} if _request(port, "GET", "/")[0] == 200 else {}}
    for path, item in document["paths"].items():
        for verb in item.keys() & {"get", "post", "put", "patch", "delete"}:
            if _request(port, verb.upper(), path, None if verb == "get" else {})[0] in (404, 405):
                continue
            operation = item[verb]
            parameters = [
                _resolved(document, one) for one in item.get("parameters", []) + operation.get("parameters", [])
            ]
            query = [one for one in parameters if one["in"] == "query"]
            body = _json_schema(document, operation.get("requestBody", {}))
            described = {
                "takes": [one["name"] for one in query] + _fields(document, body),
                "requires": [one["name"] for one in query if one.get("required")] + body.get("required", []),
                "returns": _fields(document, _json_schema(document, operation["responses"]["200"])),
            }
            if verb == "post" and path.count("/") == 2:
                found["methods"][path.removeprefix("/v1/")] = described
            else:
                found["routes"][f"{verb.upper()} {path}"] = described
    return found


def _resolved(document, value):
    while "$ref" in value:
        _, _, section, name = value["$ref"].split("/")
        value = document["components"][section][name]
    return value


def _json_schema(document, message):
    content = _resolved(document, message).get("content", {})
    return _resolved(document, content.get("application/json", {}).get("schema", {}))


def _fields(document, schema):
    """The dotted path of every field in a schema. Lists and maps add nothing to a path."""
    if not isinstance(schema, dict):
        return []
    schema = _resolved(document, schema)
    paths = []
    for name, field in schema.get("properties", {}).items():
        paths += [name, *(f"{name}.{path}" for path in _fields(document, field))]
    alternatives = [one for key in ("oneOf", "anyOf", "allOf") for one in schema.get(key, ())]
    for inner in (schema.get("items"), schema.get("additionalProperties"), *alternatives):
        paths += _fields(document, inner)
    return paths
