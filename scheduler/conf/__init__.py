"""Configuration. It is never oslo's global object, which belongs to Nova when we run inside it."""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path

from oslo_config import cfg

from scheduler.conf import core
from scheduler.exception import InvalidRequest

_MODULES = ("core", "bus", "planning", "api")


def list_opts() -> list[tuple[str | None, list[cfg.Opt]]]:
    modules = [importlib.import_module(f"{__name__}.{name}") for name in _MODULES if _exists(name)]
    return [
        *((getattr(module, "GROUP", None), module.OPTS) for module in modules),
        ("constraint", core.CONSTRAINT_OPTS),
    ]


def _exists(name: str) -> bool:
    return Path(__file__).with_name(f"{name}.py").exists()


def load(config_files: Sequence[str] | None = None) -> cfg.ConfigOpts:
    """Read and check the files, or with none given, `scheduler.conf` in oslo's usual places. `()` reads nothing."""
    from oslo_db import options as database_options

    conf = cfg.ConfigOpts()
    groups = [*list_opts(), ("database", database_options.database_opts)]
    for group, options in groups:
        conf.register_opts(options, group)
    usual_places = config_files is None or config_files == []
    try:
        conf(
            [f"--config-file={path}" for path in config_files or ()],
            project="scheduler",
            default_config_files=None if usual_places else [],
            default_config_dirs=None if usual_places else [],
        )
        conf.set_default(
            "connection", f"sqlite:///{state_path(conf) / 'scheduler.sqlite'}".replace("$", "$$"), "database"
        )
        for group, options in groups:
            for option in options:
                _ = (conf[group] if group else conf)[option.dest]  # oslo.config checks a value when it is first read.
    except (cfg.Error, OSError, UnicodeDecodeError) as error:
        raise InvalidRequest(f"bad configuration: {error}") from None
    return conf


def state_path(conf: cfg.ConfigOpts) -> Path:
    return Path(os.path.expanduser(conf.state_path)).absolute()
