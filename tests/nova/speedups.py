"""Make Nova's tests cheaper without changing what they run or assert. Either scheduler gets the same help."""

import functools
import gc
import logging
import sys
from pathlib import Path

import jsonschema
import nova.conf.paths
from nova.tests import fixtures as nova_fixtures
from sqlalchemy import event, util
from sqlalchemy.engine import Engine


class SharedStatements(util.LRUCache):
    """Compiled SQL, kept across tests. Each test makes new engines, and a key starts with its engine's dialect."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, value):
        super().__setitem__((key[0].name, *key[1:]), value)


def share_compiled_sql():
    statements = SharedStatements(5000)
    event.listen(Engine, "engine_connect", lambda connection: connection.execution_options(compiled_cache=statements))


def check_each_schema_once():
    """Placement validates its own constant schemas before every request. Requests are still validated."""
    validator = jsonschema.Draft202012Validator
    check, checked = validator.check_schema, set()

    def check_once(schema):
        if repr(schema) not in checked:
            check(schema)
            checked.add(repr(schema))

    validator.check_schema = staticmethod(check_once)


def skip_foreign_debug_logs():
    """Nova's fixture formats every debug line and throws it away. Ours are still formatted."""
    set_up = nova_fixtures.StandardLogging.setUp

    @functools.wraps(set_up)
    def quieter(self):
        set_up(self)
        logging.getLogger().setLevel(logging.INFO)
        logging.getLogger("scheduler").setLevel(logging.DEBUG)

    nova_fixtures.StandardLogging.setUp = quieter


def keep_state_in(directory):
    """Nova's fixtures look for etc/nova under `state_path`, which is also where our records go."""
    (directory / "etc").symlink_to(Path(sys.prefix, "etc"))
    [option] = [it for it in nova.conf.paths.ALL_OPTS if it.name == "state_path"]
    option.default = str(directory)


def prepare(scratch):
    keep_state_in(scratch)
    share_compiled_sql()
    check_each_schema_once()
    skip_foreign_debug_logs()
    gc.set_threshold(200_000, 5, 20)
