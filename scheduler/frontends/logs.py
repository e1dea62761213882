"""Logging for the commands that keep running."""

import warnings

from oslo_config import cfg

from scheduler.exception import InvalidRequest


def set_up(conf: cfg.ConfigOpts) -> None:
    warnings.filterwarnings("ignore", r"\s*Eventlet is deprecated")  # oslo imports it whenever it is installed.

    from oslo_log import log

    options = cfg.ConfigOpts()  # oslo.log's options must be registered before the files are read.
    log.register_options(options)
    log.set_defaults(default_log_levels=[*log.get_default_log_levels(), "alembic=WARN", "oslo_policy=WARN"])
    try:
        options([], default_config_files=conf.config_file, default_config_dirs=conf.config_dirs)
        log.setup(options, "scheduler")
    except (cfg.Error, log.LogConfigError, OSError, ValueError) as error:
        raise InvalidRequest(f"bad configuration of logging: {error}") from None
