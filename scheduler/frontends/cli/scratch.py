"""A configuration whose state is thrown away."""

import contextlib
import tempfile
from collections.abc import Iterator

from oslo_config import cfg


@contextlib.contextmanager
def scratch_conf(conf: cfg.ConfigOpts) -> Iterator[cfg.ConfigOpts]:
    """Point `conf` at a temporary database."""
    with tempfile.TemporaryDirectory(prefix="scheduler-") as folder:
        conf.set_override("connection", f"sqlite:///{folder}/scratch.sqlite".replace("$", "$$"), "database")
        conf.set_override("connection_parameters", "", "database")
        conf.set_override("sqlite_synchronous", False, "database")
        yield conf
