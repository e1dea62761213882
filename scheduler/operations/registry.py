"""Every method, by the name that callers use. They are found by importing each module of this package."""

import importlib
import pkgutil

from scheduler import operations
from scheduler.operations.base import Operation


def discover() -> dict[str, type[Operation]]:
    found: dict[str, type[Operation]] = {}
    for module in pkgutil.walk_packages(operations.__path__, f"{operations.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            is_method = isinstance(value, type) and issubclass(value, Operation) and "method" in vars(value)
            if is_method and found.setdefault(value.method, value) is not value:
                raise TypeError(f"{value} and {found[value.method]} are both the method {value.method}")
    return found


OPERATIONS = discover()
