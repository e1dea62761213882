"""RabbitMQ, alone or as a cluster. It and Erlang's port mapper are plain children that listen on loopback only."""

import contextlib
import os
import subprocess
import uuid
from pathlib import Path

from tests.servers.base import Cluster, Server, free_port, listens, wait_until

_RABBITMQ_4 = Path(os.environ.get("SCHEDULER_TEST_RABBITMQ4", "/nonexistent")).absolute()


def _process_of(url, queue):
    name = f'rabbit_misc:r(<<"{url.rpartition("/")[2]}">>, queue, <<"{queue}">>)'
    return f"amqqueue:get_pid(element(2, rabbit_amqqueue:lookup({name})))"


class RabbitMQ(Server):
    """Debian's. The user and password are `guest`. `settings` are further lines of rabbitmq.conf.

    A node that is given a `peer` shares its port mapper and cookie, so that the two can form a cluster.
    """

    package = "the rabbitmq-server package"
    program = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")  # The one on PATH switches to another user.
    erlang = Path("/usr/lib/erlang/bin")

    def __init__(self, settings="", peer=None):
        super().__init__()
        self.name = f"test{self.port}@localhost"
        self._settings = settings
        self._first = peer or self
        self._mapper = None
        self._mapper_port, self._cluster_port = peer._mapper_port if peer else free_port(), free_port()
        self._environment = {
            "PATH": f"{self.erlang}:{os.environ['PATH']}",
            "HOME": str(self._first.home),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._mapper_port),
            "RABBITMQ_NODENAME": self.name,
            "RABBITMQ_DIST_PORT": str(self._cluster_port),
            "RABBITMQ_CONFIG_FILE": f"{self.home}/rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": f"{self.home}/plugins",
            "RABBITMQ_MNESIA_BASE": f"{self.home}/data",
            "RABBITMQ_LOG_BASE": f"{self.home}/log",
        }

    @classmethod
    def available(cls):
        return cls.program.exists()

    def url(self, virtual_host=""):
        return f"rabbit://guest:guest@127.0.0.1:{self.port}/{virtual_host}"

    def fresh_url(self):
        """Create an empty virtual host, and return its `transport_url`."""
        name = f"test-{uuid.uuid4().hex}"
        self.evaluate(
            f'ok = rabbit_vhost:add(<<"{name}">>, <<"test">>), ok = rabbit_auth_backend_internal:set_permissions('
            f'<<"guest">>, <<"{name}">>, <<".*">>, <<".*">>, <<".*">>, <<"test">>)'
        )
        return self.url(name)

    def sync_declarations(self):
        """RabbitMQ 3.10 writes new queues and bindings to disk a moment after it confirms them. Messages are apart."""
        self.evaluate("ok = mnesia:sync_log(), [dets:sync(Table) || Table <- dets:all()]")

    @contextlib.contextmanager
    def memory_alarm(self):
        self.evaluate("vm_memory_monitor:set_vm_memory_high_watermark(0)")
        try:
            wait_until(lambda: "memory" in self.evaluate("rabbit_alarm:get_alarms()"), "the alarm")
            yield
        finally:
            self.evaluate("vm_memory_monitor:set_vm_memory_high_watermark(0.4)")

    @contextlib.contextmanager
    def queue_suspended(self, url, queue):
        self.evaluate(f"sys:suspend({_process_of(url, queue)})")
        try:
            yield
        finally:
            self.evaluate(f"sys:resume({_process_of(url, queue)})")

    def evaluate(self, erlang):
        """Do what `rabbitmqctl eval` does, without its second of start-up."""
        command = [self.erlang / "erl_call", "-address", f"127.0.0.1:{self._cluster_port}", "-R", "-e"]
        done = subprocess.run(
            command, input=f"{erlang}.\n", env=self._environment, capture_output=True, text=True, check=False
        )
        if not done.stdout.startswith("{ok"):
            raise RuntimeError(f"{erlang}: {done.stdout}{done.stderr}")
        return done.stdout

    def prepare(self):
        (self.home / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\ndistribution.listener.interface = 127.0.0.1\n{self._settings}"
        )
        if self._first is self:
            self.prepare_for_peers()

    def prepare_for_peers(self):
        """The cookie and the port mapper. Nodes that boot together would each write a cookie of their own."""
        if self._mapper is None:
            cookie = self.home / ".erlang.cookie"
            cookie.write_text(uuid.uuid4().hex)
            cookie.chmod(0o400)
            self._mapper = self.spawn(self.erlang / "epmd", env=self._environment)
            wait_until(lambda: listens(self._mapper_port), "Erlang's port mapper")

    def launch(self):
        return self.spawn(self.program, env=self._environment)

    def is_ready(self):
        """It listens a moment before its boot ends."""
        return super().is_ready() and "true" in self.evaluate("rabbit:is_running()")

    def close(self):
        if self._mapper is not None:
            self._mapper.kill()
            self._mapper.wait()
        super().close()


class RabbitMQ4(RabbitMQ):
    package = "SCHEDULER_TEST_RABBITMQ4, a folder made by `micromamba create -p FOLDER -c conda-forge rabbitmq-server`"
    program = _RABBITMQ_4 / "lib/rabbitmq/sbin/rabbitmq-server"
    erlang = _RABBITMQ_4 / "lib/erlang/bin"

    def sync_declarations(self):
        """It confirms a declaration only once that is on disk."""


class RabbitCluster(Cluster):
    """Three RabbitMQ 4 nodes. A quorum queue has a replica on each, and a classic queue lives where it was declared."""

    def __init__(self, settings=""):
        RabbitMQ4.require()
        first = RabbitMQ4(settings)
        super().__init__([first, RabbitMQ4(settings, first), RabbitMQ4(settings, first)])
        # They find each other as they boot. A join of nodes that have booted alone fails now and then.
        peers = (f"cluster_formation.classic_config.nodes.{at} = {node.name}" for at, node in enumerate(self.nodes, 1))
        discovery = "\n".join(["", "cluster_formation.peer_discovery_backend = classic_config", *peers, ""])
        for node in self.nodes:
            node._settings += discovery

    def start(self):
        self.nodes[0].prepare_for_peers()
        self.in_parallel(RabbitMQ4.__enter__, self.nodes)
        members = self.nodes[0].evaluate("rabbit_nodes:list_members()")
        if not all(node.name in members for node in self.nodes):
            raise RuntimeError(f"the nodes did not form one cluster: {members}")

    def fresh_url(self):
        """Create an empty virtual host, and return a `transport_url` that names every node."""
        virtual_host = self.running[0].fresh_url().rpartition("/")[2]
        addresses = ",".join(f"guest:guest@127.0.0.1:{node.port}" for node in self.nodes)
        return f"rabbit://{addresses}/{virtual_host}"

    def sync_declarations(self):
        """As for one RabbitMQ 4 node, there is nothing to do."""

    def home_of(self, url, queue):
        """The node that holds a classic queue, or leads a quorum queue."""
        answer = self.running[0].evaluate(f"case {_process_of(url, queue)} of {{_, N}} -> N; Pid -> node(Pid) end")
        return next(node for node in self.nodes if node.name in answer)
