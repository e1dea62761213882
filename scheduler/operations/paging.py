"""What listings share."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from scheduler import limits
from scheduler.operations.base import Operation
from scheduler.schema.types import Amount, doc

Limit: TypeAlias = Annotated[int, Meta(ge=1, le=limits.PAGE), doc("The most rows in the answer.")]
Marker: TypeAlias = Annotated[Amount, doc("The `next` of the page before.")]
Next: TypeAlias = Annotated[int | None, doc("The `marker` of the page after, or null on the last.")]


class Listing(Operation):
    rule = "see_fleet"
    is_read_only = True
    is_search = True
    is_quick = True

    limit: Limit = 1000
