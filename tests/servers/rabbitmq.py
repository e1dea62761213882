"""RabbitMQ from Debian's package. It and Erlang's port mapper are plain children that listen on loopback only."""

import os
import subprocess
import uuid
from pathlib import Path

from tests.servers.base import Server, free_port, listens, wait_until


class RabbitMQ(Server):
    """The user and password are `guest`. `settings` are further lines of rabbitmq.conf."""

    package = "the rabbitmq-server package"
    program = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")  # The one on PATH switches to another user.

    def __init__(self, settings=""):
        super().__init__()
        self._settings = settings
        self._mapper = None
        self._mapper_port, self._cluster_port = free_port(), free_port()
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._mapper_port),
            "RABBITMQ_NODENAME": "test@localhost",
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

    def evaluate(self, erlang):
        """Do what `rabbitmqctl eval` does, without its second of start-up."""
        command = ["/usr/lib/erlang/bin/erl_call", "-address", f"127.0.0.1:{self._cluster_port}", "-R", "-e"]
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
        self._mapper = self.spawn("epmd", env=self._environment)
        wait_until(lambda: listens(self._mapper_port), "Erlang's port mapper")

    def launch(self):
        return self.spawn(self.program, env=self._environment)

    def close(self):
        if self._mapper is not None:
            self._mapper.kill()
            self._mapper.wait()
        super().close()
