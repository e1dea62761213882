"""A real manager on a throw-away SQLite file, and short ways to talk to it."""

import tempfile
from pathlib import Path

import testtools

from scheduler import conf as configuration
from scheduler.manager import SchedulerManager

ADMIN = {"is_admin": True, "project_id": "operators"}
ALICE = {"project_id": "alice", "roles": ["member"]}
BOB = {"project_id": "bob", "roles": ["member"]}
PLACING_METHOD = {"instance": "schedule_run_instance", "volume": "create_volume", "network": "set_network_host"}


class Clock:
    def __init__(self):
        self.now = 1_700_000_000.0

    def __call__(self):
        return self.now


def make_conf(connection, **options):
    """An option given as a dictionary is a whole section."""
    conf = configuration.defaults()
    conf.set_override("connection", connection, "database")
    conf.set_override("sqlite_synchronous", False, "database")
    for name, value in options.items():
        for option, setting in value.items() if isinstance(value, dict) else [(name, value)]:
            conf.set_override(option, setting, name if isinstance(value, dict) else None)
    return conf


def host(name, vcpus=8, memory_mb=16384, **more):
    """A compute host."""
    resources = {"vcpus": vcpus, "memory_mb": memory_mb, **more.pop("resources", {})}
    return {"host": name, "resources": resources, **more}


class ManagerTestCase(testtools.TestCase):
    options = {}

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.clock = Clock()
        self.connection = self.fresh_database()
        self.manager = self.new_manager()

    def fresh_database(self):
        return f"sqlite:///{self.folder}/scheduler.sqlite"

    def new_manager(self, **options):
        """Another worker on the same database."""
        conf = make_conf(self.connection, **{**self.options, **options})
        manager = SchedulerManager.from_config(conf, self.clock, sync_schema=True)
        self.addCleanup(manager.close)
        return manager

    def call(self, method, context=ADMIN, **args):
        return self.manager.call(method, args, context)

    def add_hosts(self, *hosts):
        self.call("import_hosts", hosts=list(hosts))

    def place(self, id_, resources=None, kind="instance", context=ADMIN, **spec):
        """Place something, by default an instance of one vCPU, and return its placement."""
        default = {"instance": {"vcpus": 1}, "volume": {"gigabytes": 1}, "network": {}}[kind]
        args = {f"{kind}_id": id_, "request_spec": {"resources": resources or default, **spec}}
        return self.call(PLACING_METHOD[kind], context, **args)

    def used(self, name, resource="vcpus", topic="compute"):
        return self.call("show_host_resources", host=name, topic=topic)["resources"][resource]["used"]

    def casts(self):
        """Take the onward casts out of the outbox."""
        batches = self.manager.outbox.due(10_000)
        self.manager.outbox.settle([batch.id for batch in batches])
        return [cast for batch in batches for cast in batch.casts]

    def assert_raises_saying(self, error_type, words, function, *args, **kwargs):
        error = self.assertRaises(error_type, function, *args, **kwargs)
        self.assertIn(words, str(error))
        return error

    def assert_audit_is_clean(self):
        self.assertEqual([], self.call("audit")["breaches"])
