"""A merge patch of a host from a command's options."""

from argparse import Namespace

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import cells
from scheduler.frontends.cli.files.source import located, parse_json
from scheduler.frontends.cli.files.table import amount_of
from scheduler.model import Json
from scheduler.schema.merge_patch import combined

_PLAIN_FIELDS = ("pool", "cpu_level", "zone", "cell", "rack")


def resource_patch(options: Namespace) -> Json:
    """From --total, --ratio and --reserved."""
    resources: Json = {}
    for part in ("total", "reserved", "ratio"):
        for name, text in getattr(options, part, None) or ():
            if part in resources.setdefault(name, {}):
                raise InvalidRequest(f"--{part} names {name} twice")
            resources[name][part] = (cells.ratio if part == "ratio" else amount_of(name))(text, f"--{part} {name}")
    return resources


def host_patch(options: Namespace) -> Json:
    with located("--patch"):
        given = parse_json("{}" if options.patch is None else options.patch)
        if not isinstance(given, dict):
            raise InvalidRequest('give an object, such as {"rack": null}')
    patch = {name: value for name in _PLAIN_FIELDS if (value := getattr(options, name)) is not None}
    if labels := dict.fromkeys(options.no_label or ()) | dict(options.label or ()):
        patch["labels"] = labels
    if resources := resource_patch(options):
        patch["resources"] = resources
    if not (patch or given):
        raise InvalidRequest("say what to change, such as --label ssd=true or --ratio vcpus=4")
    return combined(given, patch)
