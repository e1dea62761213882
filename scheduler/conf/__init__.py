"""Configuration. It is never oslo's global object, which belongs to Nova when we run inside it."""

from collections.abc import Sequence
from pathlib import Path

from oslo_config import cfg

from scheduler.conf import api, bus, core, openstack, planning, runs
from scheduler.exception import InvalidRequest


def list_opts() -> list[tuple[str | None, Sequence[cfg.Opt]]]:
    return [
        (None, [*core.OPTS, *bus.OPTS]),
        ("constraint", core.CONSTRAINT_OPTS),
        (planning.GROUP, planning.OPTS),
        (runs.GROUP, runs.OPTS),
        (runs.RECOVERY_GROUP, runs.RECOVERY_OPTS),
        (openstack.GROUP, openstack.OPTS),
        (api.GROUP, api.OPTS),
    ]


def load(config_files: Sequence[str]) -> cfg.ConfigOpts:
    """Read and check the files, or with none given, `scheduler.conf` in oslo's usual places."""
    return _read(config_files, search=not config_files)


def defaults(use_env: bool = True) -> cfg.ConfigOpts:
    """The configuration with no file read. `use_env` lets variables such as OS_API__TOKEN set options."""
    return _read((), search=False, use_env=use_env)


def state_path(conf: cfg.ConfigOpts) -> Path:
    return Path(conf.state_path).expanduser().absolute()


def _read(config_files: Sequence[str], search: bool, use_env: bool = True) -> cfg.ConfigOpts:
    from oslo_db import options as database_options

    conf = cfg.ConfigOpts()
    groups = [*list_opts(), ("database", database_options.database_opts)]
    for group, options in groups:
        conf.register_opts(options, group)
    try:
        conf(
            [f"--config-file={path}" for path in config_files],
            project="scheduler",
            default_config_files=None if search else [],
            default_config_dirs=None if search else [],
            use_env=use_env,
        )
        embedded = f"sqlite:///{state_path(conf) / 'scheduler.sqlite'}"
        conf.set_default("connection", embedded.replace("$", "$$"), "database")
        for group, options in groups:
            for option in options:
                _ = (conf[group] if group else conf)[option.dest]  # oslo.config checks a value when it is first read.
    except (cfg.Error, OSError, UnicodeDecodeError) as error:
        raise InvalidRequest(f"bad configuration: {error}") from None
    return conf
