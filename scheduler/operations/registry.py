"""Every method, by the name that callers use. They are found by importing each module of this package."""

import importlib
import pkgutil
from collections.abc import Iterator

from scheduler import operations
from scheduler.operations.base import Operation


def _discover() -> Iterator[type[Operation]]:
    for found in pkgutil.walk_packages(operations.__path__, f"{operations.__name__}."):
        for value in vars(importlib.import_module(found.name)).values():
            if isinstance(value, type) and issubclass(value, Operation) and "name" in vars(value):
                yield value


OPERATIONS: dict[str, type[Operation]] = {operation.name: operation for operation in _discover()}
