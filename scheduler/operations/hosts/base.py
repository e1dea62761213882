"""What the methods on one host share."""

from typing import ClassVar

from scheduler.model import Json
from scheduler.operations.base import Operation, read_topic
from scheduler.schema import fields


class OnHost(Operation):
    arguments: ClassVar[tuple[str, ...]] = ("host", "topic")
    rule = "change_hosts"

    def read(self, args: Json) -> None:
        self.host = fields.name(args.get("host"), "host")
        self.topic = read_topic(args)
        self.topic_given = "topic" in args
