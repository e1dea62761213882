"""What paged listings share."""

from scheduler.model import Json
from scheduler.operations.base import Operation, read_limit
from scheduler.schema import fields


class Listing(Operation):
    rule = "see_fleet"
    is_search = True

    def read(self, args: Json) -> None:
        self.limit = read_limit(args, 1000)
        self.marker = fields.amount(args.get("marker", 0), "marker")
