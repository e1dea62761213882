"""`scheduler serve`. It imports little until it knows whether eventlet must patch the standard library first."""

import sys
import warnings

from scheduler import conf as configuration
from scheduler.exception import InvalidRequest


def main(config_files: list[str]) -> int:
    try:
        conf = configuration.load(config_files)
        _choose_concurrency(conf.concurrency)

        from scheduler.cmd import workers
        from scheduler.frontends import logs

        logs.set_up(conf)
        return workers.run(conf)
    except InvalidRequest as error:
        print(f"scheduler: {error}", file=sys.stderr)
        return 2


def _choose_concurrency(concurrency: str) -> None:
    warnings.filterwarnings("ignore", module=r"dns\.")  # eventlet imports it, and it warns of cryptography's plans.
    if concurrency == "eventlet":
        import eventlet

        eventlet.monkey_patch()

        from eventlet import tpool

        from scheduler.planning.solvers import native

        native.call = tpool.execute
    else:  # oslo imports eventlet whenever it is installed.
        warnings.filterwarnings("ignore", r"\s*Eventlet is deprecated")

    from oslo_service import backend

    backend.init_backend(backend.BackendType(concurrency))
