"""The OpenAPI document, generated from the types of each method's request and response."""

import functools
import typing
from importlib import metadata
from typing import Annotated, Any, NamedTuple, TypedDict

import msgspec

from scheduler.frontends.web.casts import Acknowledgement, CastsQuery, WaitingCasts
from scheduler.frontends.web.errors import STATUS_OF
from scheduler.model import Json
from scheduler.operations.mirroring.show_mirror import MirrorAge
from scheduler.operations.registry import OPERATIONS
from scheduler.schema.specs import RequestSpecObject
from scheduler.schema.types import OTHER_TYPES, SCHEMA_PATH, one_of, reference_to

_HEADERS = {
    "X-Project-Id": "Act in this project, not as an admin. A project's token may name no other. Percent-encoded.",
    "X-Roles": "Act with these roles, separated by commas. Only an admin's token can.",
    "X-Request-Id": "Logged, passed on to the host, and sent back. Letters, digits and `_.-`, 128 at most.",
}


class ErrorObject(TypedDict):
    type: Annotated[str, one_of(STATUS_OF)]
    message: str


class ErrorResponse(TypedDict):
    error: ErrorObject


class Liveness(TypedDict):
    alive: bool


class Readiness(TypedDict):
    ready: bool
    bus: bool
    database: bool


class _ApiRoute(NamedTuple):
    verb: str
    path: str
    name: str
    request: type
    response: Any


@functools.cache
def document() -> Json:
    routes = _api_routes()
    named = [RequestSpecObject, MirrorAge, ErrorResponse, Liveness, Readiness, *(route.request for route in routes)]
    types = [*(route.response for route in routes), *named]
    found, schemas = _with_other_types(msgspec.json.schema_components(types, ref_template=SCHEMA_PATH))
    requests = {request: schemas.pop(request.__name__) for request in {route.request for route in routes}}
    paths: dict[str, Json] = {}
    for route, response in zip(routes, found, strict=False):
        item = paths.setdefault(route.path, {"parameters": [_component("parameters", name) for name in _HEADERS]})
        if route.request in OPERATIONS.values() and "$ref" in response:
            schemas[response["$ref"].rpartition("/")[2]]["properties"]["mirror"] = reference_to(MirrorAge)
        item[route.verb] = _api_operation(route, requests[route.request], response)
    return {
        "openapi": "3.1.0",
        "info": {"title": "constraint-scheduler", "version": metadata.version("constraint-scheduler")},
        "security": [{"token": []}],
        "paths": paths | _monitoring(),
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
            "parameters": {
                name: {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
                for name, meaning in _HEADERS.items()
            },
            "responses": {str(status): _error_response(status) for status in STATUS_OF.values()},
        },
    }


def _with_other_types(value: Any) -> Any:
    """Schemas with each `OTHER_TYPES` merged into its `type`."""
    if isinstance(value, list | tuple):
        return [_with_other_types(item) for item in value]
    if not isinstance(value, dict):
        return value
    schema = {key: _with_other_types(item) for key, item in value.items() if key != OTHER_TYPES}
    return schema | {"type": [value["type"], *value[OTHER_TYPES]]} if OTHER_TYPES in value else schema


def _api_routes() -> list[_ApiRoute]:
    routes = []
    for name, operation in OPERATIONS.items():
        response = typing.get_type_hints(operation.run, include_extras=True)["return"]
        routes.append(_ApiRoute("post", f"/v1/{name}", name, operation, response))
        if path := operation.get_route:
            routes.append(_ApiRoute("get", path, f"get_{path.removeprefix('/v1/')}", operation, response))
    return [
        *routes,
        _ApiRoute("get", "/v1/casts", "get_casts", CastsQuery, WaitingCasts),
        _ApiRoute("post", "/v1/casts/acknowledge", "acknowledge_casts", Acknowledgement, None),
    ]


def _api_operation(route: _ApiRoute, request: Json, response: Json) -> Json:
    described = _operation(route.name, request["description"].partition("\n")[0], response)
    if route.verb == "post":
        body = {"required": bool(request["required"]), "content": {"application/json": {"schema": request}}}
        return described | {"requestBody": body}
    described["parameters"] = [
        {"name": name, "in": "query", "required": name in request["required"], "schema": schema}
        for name, schema in request["properties"].items()
    ]
    return described


def _monitoring() -> Json:
    health = _operation("get_health", "Whether the process answers.", reference_to(Liveness))
    readiness = _operation("get_readiness", "Whether it can schedule.", reference_to(Readiness))
    readiness["responses"]["503"] = _response("Not ready.", reference_to(Readiness))
    metrics = _operation("get_metrics", "Metrics for Prometheus.", {"type": "string"}, "text/plain")
    return {
        "/healthz": {"get": health | {"security": []}},
        "/readyz": {"get": readiness | {"security": []}},
        "/metrics": {"get": metrics},
        "/openapi.json": {"get": _operation("get_openapi", "This document.", {"type": "object"})},
    }


def _operation(name: str, summary: str, result: Json, media_type: str = "application/json") -> Json:
    errors = {str(status): _component("responses", str(status)) for status in STATUS_OF.values()}
    responses = {"200": _response("Done.", result, media_type), **errors}
    return {"operationId": name, "summary": summary, "parameters": [], "responses": responses}


def _error_response(status: int) -> Json:
    return _response(" or ".join(name for name in STATUS_OF if STATUS_OF[name] == status), reference_to(ErrorResponse))


def _response(description: str, schema: Json, media_type: str = "application/json") -> Json:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _component(section: str, name: str) -> Json:
    return {"$ref": f"#/components/{section}/{name}"}
