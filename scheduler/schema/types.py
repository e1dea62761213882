"""The field types that requests and responses share. Each gives both its check and its part of the OpenAPI document."""

from collections.abc import Collection
from typing import Annotated, TypeAlias

from msgspec import Meta

from scheduler import limits
from scheduler.model import MAIN_RESOURCE, SCOPES, TOPIC_OF, WHOLE_DEVICE
from scheduler.schema import fields
from scheduler.schema.reader import read_by

SCHEMA_PATH = "#/components/schemas/{name}"
OTHER_TYPES = "x-other-types"  # msgspec writes `type` itself, so the document adds these to it afterwards.


def one_of(allowed: Collection[str]) -> Meta:
    """An annotation: the string must be one of these."""
    return Meta(
        extra={"reader": lambda value, field: fields.choice(value, field, allowed)},
        extra_json_schema={"enum": list(allowed)},
    )


def doc(description: str) -> Meta:
    """An annotation: what the OpenAPI document says of the field."""
    return Meta(description=description)


def reference_to(type_: type) -> dict[str, str]:
    """The JSON Schema that points to a type's entry in the OpenAPI document."""
    return {"$ref": SCHEMA_PATH.format(name=type_.__name__)}


def also_sent_as(*json_types: str) -> Meta:
    """An annotation, for a string whose reader also takes other JSON types."""
    return Meta(extra_json_schema={OTHER_TYPES: list(json_types)})


_NAME_LENGTH = Meta(min_length=1, max_length=limits.NAME_LENGTH)

Name: TypeAlias = Annotated[str, _NAME_LENGTH, read_by(fields.name), doc("Any text without control characters.")]
Id: TypeAlias = Annotated[
    str, _NAME_LENGTH, also_sent_as("integer"), read_by(fields.identifier), doc('An integer is its digits: 7 is "7".')
]
Reason: TypeAlias = Annotated[str, Meta(max_length=limits.REASON_LENGTH), doc("Why, for the history.")]
Kind: TypeAlias = Annotated[str, one_of(TOPIC_OF)]
Topic: TypeAlias = Annotated[str, one_of(MAIN_RESOURCE)]
Scope: TypeAlias = Annotated[str, one_of(SCOPES)]
Amount: TypeAlias = Annotated[int, Meta(ge=0, le=limits.AMOUNT)]
Positive: TypeAlias = Annotated[int, Meta(ge=1, le=limits.AMOUNT)]
Share: TypeAlias = Annotated[int, Meta(ge=1, le=WHOLE_DEVICE), doc("Thousandths of one device.")]
NodeNumber: TypeAlias = Annotated[int, Meta(ge=0, le=limits.NUMA_NODES - 1)]
HostNames: TypeAlias = Annotated[list[Name], Meta(max_length=limits.HOSTS_IN_FILE)]
Resources: TypeAlias = Annotated[
    dict[str, Amount], Meta(max_length=limits.RESOURCES, examples=[{"vcpus": 4, "memory_mb": 8192}])
]
LabelValue: TypeAlias = Annotated[
    str, Meta(max_length=limits.NAME_LENGTH), also_sent_as("integer", "boolean"), read_by(fields.label_value)
]
Labels: TypeAlias = Annotated[dict[str, LabelValue], Meta(max_length=limits.LABELS)]

# For responses only.
Count: TypeAlias = Annotated[int, Meta(ge=0)]
Time: TypeAlias = Annotated[float, doc("Seconds since 1970, in UTC.")]
