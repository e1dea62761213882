"""A configuration whose state is thrown away."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence

from oslo_config import cfg

from scheduler import conf as configuration


@contextlib.contextmanager
def scratch_conf(config_files: Sequence[str]) -> Iterator[cfg.ConfigOpts]:
    """These files' options, but never their database."""
    conf = configuration.load(config_files)
    with tempfile.TemporaryDirectory(prefix="scheduler-") as folder:
        conf.set_override("connection", f"sqlite:///{folder}/scratch.sqlite".replace("$", "$$"), "database")
        conf.set_override("connection_parameters", "", "database")
        conf.set_override("sqlite_synchronous", False, "database")
        yield conf
