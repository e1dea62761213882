"""A cluster file: node groups with counts, in YAML, which become the members of `schedule_cluster`."""

from collections.abc import Iterator
from typing import Any

import yaml

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files.source import MEBIBYTE, Entries, InputFile, located
from scheduler.model import SCOPES, TOPIC_OF, Json
from scheduler.schema import fields, specs

MAX_BYTES = MEBIBYTE
MAX_VALUES = 50_000
_NULL = "tag:yaml.org,2002:null"
_GROUP_SHORTHANDS = {"apart": "anti-affinity", "together": "affinity"}
_NODE_FIELDS = ("name", "count", "kind", "volumes", *_GROUP_SHORTHANDS, *specs.FIELDS)
_VOLUME_FIELDS = ("count", "within", *(name for name in specs.FIELDS if name != "near"))


def read_cluster(path: str, name: str | None = None) -> tuple[str, Entries]:
    """The cluster's id and its members."""
    source = InputFile.read(path, MAX_BYTES)
    source.require_content()
    members: list[Json] = []
    origins: list[str] = []
    with located(source.name):
        given = fields.record(_load(source.text), "the file", ("cluster", "node_groups"))
        cluster = fields.identifier(name or given.get("cluster"), "cluster")
        groups = fields.items(given.get("node_groups"), "node_groups", limits.CLUSTER_MEMBERS)
        if not groups:
            raise InvalidRequest("node_groups is empty")
    for position, (group, _) in enumerate(groups, 1):
        title = group.get("name") if isinstance(group, dict) else None
        origin = f"node group {position}" + (f" ({title})" if isinstance(title, str) else "")
        with located(f"{source.name}, {origin}"):
            for member in _members(cluster, fields.record(group, "it", _NODE_FIELDS)):
                members.append(member)
                origins.append(origin)
                if len(members) > limits.CLUSTER_MEMBERS:
                    raise InvalidRequest(f"the cluster has more members than the limit of {limits.CLUSTER_MEMBERS}")
    entries = Entries(source.name, members, origins.__getitem__)
    entries.refuse_repeats(lambda member: f"{member['kind']} {member['id']}")
    return cluster, entries


def _members(cluster: str, group: Json) -> Iterator[Json]:
    prefix = f"{cluster}-{fields.identifier(group.get('name'), 'name')}"
    kind = fields.choice(group.get("kind", "instance"), "kind", TOPIC_OF)
    spec = _spec(group, kind, "")
    for shorthand, policy in _GROUP_SHORTHANDS.items():
        if shorthand in group:
            scope = fields.choice(group[shorthand], shorthand, SCOPES)
            group_spec = {"name": f"{prefix}-{shorthand}", "policy": policy, "scope": scope}
            spec["groups"] = [*(spec.get("groups") or ()), group_spec]
    volumes = list(_volumes(group.get("volumes", [])))
    if volumes and kind != "instance":
        raise InvalidRequest("volumes go only with the kind instance")
    for number in range(1, _count(group, "count") + 1):
        node = f"{prefix}-{number}"
        yield {"kind": kind, "id": node, "request_spec": spec}
        for position, (volume, within) in enumerate(volumes, 1):
            near = {"instance": node, **within}
            yield {"kind": "volume", "id": f"{node}-vol{position}", "request_spec": {**volume, "near": near}}


def _volumes(listed: object) -> Iterator[tuple[Json, Json]]:
    """Each volume of one node: its spec, and how near it must be."""
    total = 0
    for item, where in fields.items(listed, "volumes", limits.CLUSTER_MEMBERS):
        volume = fields.record(item, where, _VOLUME_FIELDS)
        within = {"within": fields.choice(volume["within"], f"{where}.within", SCOPES)} if "within" in volume else {}
        count = _count(volume, f"{where}.count")
        if (total := total + count) > limits.CLUSTER_MEMBERS:
            raise InvalidRequest(f"a node has more volumes than the limit of {limits.CLUSTER_MEMBERS}")
        yield from [(_spec(volume, "volume", f"{where}."), within)] * count


def _count(part: Json, field: str) -> int:
    return fields.amount(part.get("count", 1), field, most=limits.CLUSTER_MEMBERS)


def _spec(part: Json, kind: str, prefix: str) -> Json:
    """Checked here, where an error can be worded as the file is."""
    try:
        return specs.spec_to_json(specs.parse_spec({name: part[name] for name in specs.FIELDS if name in part}, kind))
    except InvalidRequest as error:
        raise InvalidRequest(str(error).replace("request_spec.", prefix)) from None


def _load(text: str) -> Any:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # Web pages have them, and YAML takes one for a letter.
    try:
        _check_size(text)
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        _check(root)
        return root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InvalidRequest(f"not YAML{where}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidRequest(f"not YAML: {str(error).splitlines()[0]}") from None


def _check_size(text: str) -> None:
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.SafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.NESTING:
            raise InvalidRequest(f"it is nested deeper than the limit of {limits.NESTING} levels")
        if count > 4 * MAX_VALUES:  # A value takes three events at most. This stops before the slow part.
            raise InvalidRequest(f"it has more values than the limit of {MAX_VALUES}")


def _check(root: yaml.Node | None) -> None:
    """PyYAML keeps the last of two equal keys, and lets aliases multiply without end."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise InvalidRequest(f"line {key.start_mark.line + 1}: a key must be a plain name")
                if key.value in keys:
                    raise InvalidRequest(f"line {key.start_mark.line + 1}: {key.value} is there twice")
                if value.tag == _NULL:  # Taking it as left out would turn a forgotten count into 1.
                    raise InvalidRequest(f"line {key.start_mark.line + 1}: {key.value} has no value")
                keys.add(key.value)
                nodes.append(value)
        if len(nodes) > MAX_VALUES:
            raise InvalidRequest(f"with its aliases written out, it has more values than the limit of {MAX_VALUES}")
