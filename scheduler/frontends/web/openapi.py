"""The OpenAPI document, built from the descriptions in data/."""

import functools
from importlib import metadata, resources
from typing import Any

import yaml

from scheduler.frontends.web.errors import STATUS_OF
from scheduler.frontends.web.methods import LISTINGS
from scheduler.model import Json

_SERVICE = {"topic": {"$ref": "Topic"}, "host": {"$ref": "Name"}}
_CASTS: Json = {
    "summary": "The parcels of casts that wait for a host. They come again until acknowledged.",
    "required": ["host"],
    "args": _SERVICE,
    "returns": {"required": ["parcels"], "properties": {"parcels": {"type": "array", "items": {"$ref": "Parcel"}}}},
}
_ACKNOWLEDGE: Json = {
    "summary": "Delete parcels that a host has taken.",
    "required": ["host", "parcels"],
    "args": {**_SERVICE, "parcels": {"$ref": "Names", "maxItems": 1000}},
}
_HEADERS = {
    "X-Project-Id": "Act as a member of this project, and not as an admin. Percent-encoded.",
    "X-Roles": "Act with these roles, separated by commas.",
    "X-Request-Id": "Logged, passed on to the host, and sent back. Letters, digits and `_.-`, 128 at most.",
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["type", "message"],
            "properties": {"type": {"type": "string", "enum": list(STATUS_OF)}, "message": {"type": "string"}},
        }
    },
}


@functools.cache
def document() -> Json:
    methods = _load("methods.yaml")
    paths: dict[str, Json] = {f"/v1/{name}": {"post": _post(name, method)} for name, method in methods.items()}
    for path, name in {**LISTINGS, "/v1/status": "status"}.items():
        paths.setdefault(path, {})["get"] = _get(f"get_{path.removeprefix('/v1/')}", methods[name])
    paths["/v1/casts"] = {"get": _get("get_casts", _CASTS)}
    paths["/v1/casts/acknowledge"] = {"post": _post("acknowledge_casts", _ACKNOWLEDGE)}
    for item in paths.values():
        item["parameters"] = [{"$ref": f"#/components/parameters/{name}"} for name in _HEADERS]
    described: Json = _resolved(
        {
            "openapi": "3.1.0",
            "info": {"title": "constraint-scheduler", "version": metadata.version("constraint-scheduler")},
            "security": [{"token": []}],
            "paths": paths | _monitoring(),
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": {**_load("schemas.yaml"), "Error": _ERROR},
                "parameters": {
                    name: {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
                    for name, meaning in _HEADERS.items()
                },
                "responses": {
                    str(status): _response(
                        " or ".join(n for n in STATUS_OF if STATUS_OF[n] == status), {"$ref": "Error"}
                    )
                    for status in STATUS_OF.values()
                },
            },
        }
    )
    return described


def _monitoring() -> Json:
    health = {"summary": "Whether the process answers.", "returns": {"properties": {"alive": {"const": True}}}}
    readiness = _get("get_readiness", {"summary": "Whether it can schedule.", "returns": {"$ref": "Readiness"}})
    readiness["responses"]["503"] = _response("Not ready.", {"$ref": "Readiness"})
    metrics = _get("get_metrics", {"summary": "Metrics for Prometheus."})
    metrics["responses"]["200"]["content"] = {"text/plain": {"schema": {"type": "string"}}}
    return {
        "/healthz": {"get": _get("get_health", health) | {"security": []}},
        "/readyz": {"get": readiness | {"security": []}},
        "/metrics": {"get": metrics},
        "/openapi.json": {"get": _get("get_openapi", {"summary": "This document.", "returns": {"type": "object"}})},
    }


def _post(name: str, method: Json) -> Json:
    schema = {
        "type": "object",
        "required": method.get("required", []),
        "properties": method.get("args", {}),
        "additionalProperties": method.get("forwards", False),
    }
    body = {"required": bool(schema["required"]), "content": {"application/json": {"schema": schema}}}
    return _operation(name, method) | {"requestBody": body}


def _get(name: str, method: Json) -> Json:
    parameters = [
        {"name": argument, "in": "query", "required": argument in method.get("required", ()), "schema": schema}
        for argument, schema in method.get("args", {}).items()
    ]
    return _operation(name, method) | {"parameters": parameters}


def _operation(name: str, method: Json) -> Json:
    result = method.get("returns", {"type": "null"})
    errors = {str(status): {"$ref": f"#/components/responses/{status}"} for status in STATUS_OF.values()}
    return {
        "operationId": name,
        "summary": method["summary"],
        "responses": {"200": _response("Done.", result), **errors},
    }


def _response(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _load(name: str) -> Json:
    loaded: Json = yaml.safe_load((resources.files(__package__) / "data" / name).read_bytes())
    return loaded


def _resolved(value: Any) -> Any:
    """Spell out what the descriptions leave unsaid: the path of a `$ref`, and that properties mean an object."""
    if isinstance(value, list):
        return [_resolved(item) for item in value]
    if not isinstance(value, dict):
        return value
    resolved = {key: _resolved(item) for key, item in value.items()}
    if "$ref" in value and not value["$ref"].startswith("#"):
        resolved["$ref"] = f"#/components/schemas/{value['$ref']}"
    return {"type": "object", **resolved} if "properties" in value else resolved
