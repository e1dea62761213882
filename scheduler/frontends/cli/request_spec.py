"""A request spec from the options of `Parser.add_request_spec`."""

from argparse import Namespace
from collections.abc import Iterable

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.arguments import USUAL_RESOURCES
from scheduler.frontends.cli.files.source import located, parse_json
from scheduler.model import Json
from scheduler.schema import fields
from scheduler.schema.merge_patch import patched


def request_spec(options: Namespace, current: Json | None = None) -> Json:
    """The spec that the options describe, or an empty one. The manager validates it.

    They change a `current` spec: `--spec` is then a merge patch, and a group or a kind of device replaces its namesake.
    """
    with located("--spec"):
        spec = parse_json("{}" if options.spec is None else options.spec)
        if not isinstance(spec, dict):
            raise InvalidRequest('give an object, such as {"resources": {"vcpus": 2}}')
    if options.within and not options.near:
        raise InvalidRequest("--within goes only with --near")
    usual = {name: getattr(options, name) for name in USUAL_RESOURCES if getattr(options, name) is not None}
    parts: Json = {
        "resources": usual | amounts(options.resource or (), "--resource"),
        "availability_zone": options.zone,
        "pool": options.pool,
        **{name: _matches(getattr(options, name) or ()) for name in ("require", "forbid", "prefer")},
        "groups": [_group(text) for text in options.group or ()],
        "near": options.near and dict([options.near], **({"within": options.within} if options.within else {})),
        "numa_nodes": options.numa_nodes,
        "movable": False if options.not_movable else None,
        "pci": [{"kind": kind, "count": count} for kind, count in amounts(options.pci or (), "--pci").items()]
        + [{"kind": kind, "share": share} for kind, share in amounts(options.pci_share or (), "--pci-share").items()],
    }
    if current is not None:
        spec = dict(patched(current, spec))
        for name, key in (("groups", "name"), ("pci", "kind")):
            replaced = [one[key] for one in parts[name]]
            if replaced and isinstance(spec.get(name), list):
                spec[name] = [one for one in spec[name] if not (isinstance(one, dict) and one.get(key) in replaced)]
        if parts["near"]:
            spec.pop("near", None)
    for name, part in parts.items():
        if part not in (None, [], {}):
            spec[name] = _added(spec.get(name), part)
    return spec


def amounts(pairs: Iterable[tuple[str, str]], option: str) -> dict[str, int]:
    found = {}
    for name, text in pairs:
        if name in found:
            raise InvalidRequest(f"{option} names {name} twice")
        if not text.isdecimal() or len(text) > 100:
            raise fields.refuse(f"{option} {name}", text, "give a whole number")
        found[name] = int(text)
    return found


def _matches(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """A label given twice matches either value."""
    matches: dict[str, list[str]] = {}
    for name, value in pairs:
        matches.setdefault(name, []).append(value)
    return matches


def _group(text: str) -> Json:
    parts = text.split(":")
    if len(parts) not in (2, 3):
        raise fields.refuse("--group", text, "write NAME:POLICY or NAME:POLICY:SCOPE, such as web:anti-affinity")
    return dict(zip(("name", "policy", "scope"), parts, strict=False))


def _added(earlier: object, part: object) -> object:
    if isinstance(earlier, dict) and isinstance(part, dict):
        return earlier | part
    if isinstance(earlier, list) and isinstance(part, list):
        return earlier + part
    return part
