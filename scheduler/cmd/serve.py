"""`scheduler serve`. It imports little until it knows whether eventlet must patch the standard library first."""

import sys
import warnings

from oslo_config import cfg

from scheduler import conf as configuration
from scheduler.exception import InvalidRequest


def main(config_files: list[str]) -> int:
    try:
        conf = configuration.load(config_files)
        _choose_concurrency(conf.concurrency)
        _set_up_logging(conf)

        from scheduler.cmd import workers

        return workers.run(conf)
    except InvalidRequest as error:
        print(f"scheduler: {error}", file=sys.stderr)
        return 2


def _choose_concurrency(concurrency: str) -> None:
    if concurrency == "eventlet":
        import eventlet

        eventlet.monkey_patch()
    else:  # oslo imports eventlet whenever it is installed.
        warnings.filterwarnings("ignore", r"\s*Eventlet is deprecated")

    from oslo_service import backend

    backend.init_backend(backend.BackendType(concurrency))


def _set_up_logging(conf: cfg.ConfigOpts) -> None:
    from oslo_log import log

    options = cfg.ConfigOpts()  # oslo.log's options must be registered before the files are read.
    log.register_options(options)
    log.set_defaults(default_log_levels=[*log.get_default_log_levels(), "alembic=WARN", "oslo_policy=WARN"])
    try:
        options([], default_config_files=conf.config_file, default_config_dirs=conf.config_dirs)
        log.setup(options, "scheduler")
    except (cfg.Error, log.LogConfigError, OSError, ValueError) as error:
        raise InvalidRequest(f"bad configuration of logging: {error}") from None
