"""What outside packages add through entry points."""

from typing import Any

from oslo_utils import importutils
from stevedore import extension, named

from scheduler.engine.criteria import Source
from scheduler.exception import InvalidRequest
from scheduler.schema import fields

DRIVERS = "scheduler.drivers"
RULES = "scheduler.rules"


def load_driver(name: str) -> Any:
    """An instance of the driver with this entry point name or dotted class path."""
    found: extension.ExtensionManager[Any] = named.NamedExtensionManager(
        DRIVERS, [name], on_load_failure_callback=_refuse, on_missing_entrypoints_callback=lambda names: None
    )
    if found.extensions:
        driver_class = found[name].plugin
    elif "." in name:
        try:
            driver_class = importutils.import_class(name)
        except (ImportError, ValueError) as error:
            cause = str(error).partition(" ([")[0]
            raise InvalidRequest(f"scheduler_driver is {name!r}, which cannot be imported: {cause}") from None
    else:
        known = {entry_point.name for entry_point in found.list_entry_points()}
        raise fields.refuse("scheduler_driver", name, f"no such driver ({fields.suggestion(name, known)})")
    if not callable(getattr(driver_class, "schedule", None)):
        raise fields.refuse("scheduler_driver", name, "it has no schedule method")
    return driver_class()


def load_sources() -> list[Source]:
    """Every installed source of rules and preferences, by name."""
    found: extension.ExtensionManager[Any] = extension.ExtensionManager(RULES, on_load_failure_callback=_refuse)
    return [found[name].plugin for name in sorted(found.names())]


def _refuse(_: object, entry_point: Any, error: BaseException) -> None:
    # Running on without it would silently drop a hard rule.
    raise InvalidRequest(f"the plug-in {entry_point.name} ({entry_point.value}) cannot be loaded: {error}")
