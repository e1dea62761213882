"""The OpenAPI document."""

from scheduler.model import Json


def document() -> Json:
    raise NotImplementedError
