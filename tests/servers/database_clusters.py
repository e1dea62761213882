"""Replicated databases from Debian's packages: three Galera nodes, and PostgreSQL with a standby."""

import contextlib
import re
import shutil
from pathlib import Path

import sqlalchemy

from tests.servers.base import Cluster, free_port, wait_until
from tests.servers.databases import AS_ROOT, MariaDB, PostgreSQL


class GaleraNode(MariaDB):
    package = "the mariadb-server, galera-4 and rsync packages, and PyMySQL"
    provider = Path("/usr/lib/galera/libgalera_smm.so")
    owner = "mysql" if AS_ROOT else None  # As root, the rsync that copies a node's state could not write it.

    def __init__(self):
        super().__init__()
        self.group_port, self._incremental_port, self._snapshot_port = free_port(), free_port(), free_port()
        self.peers = []
        """The nodes to join. With none, it starts a new cluster."""

    @classmethod
    def available(cls):
        return super().available() and cls.provider.exists() and shutil.which("rsync") is not None

    def _options(self):
        return ["--no-defaults", f"--datadir={self.home}/data", f"--tmpdir={self.home}", *["--user=mysql"] * AS_ROOT]

    def prepare(self):
        if self.owner:
            shutil.chown(self.home, self.owner)
        super().prepare()

    def launch(self):
        provider_options = [
            f"gmcast.listen_addr=tcp://127.0.0.1:{self.group_port}",
            f"ist.recv_addr=127.0.0.1:{self._incremental_port}",
            f"ist.recv_bind=127.0.0.1:{self._incremental_port}",
            "gcache.size=64M",
        ]
        options = [
            "--binlog-format=ROW",
            "--innodb-autoinc-lock-mode=2",
            "--wsrep-on=ON",
            f"--wsrep-provider={self.provider}",
            f"--wsrep-provider-options={';'.join(provider_options)}",
            f"--wsrep-cluster-address=gcomm://{','.join(f'127.0.0.1:{peer.group_port}' for peer in self.peers)}",
            f"--wsrep-node-name=node{self.port}",
            f"--wsrep-node-address=127.0.0.1:{self.group_port}",
            f"--wsrep-sst-receive-address=127.0.0.1:{self._snapshot_port}",
            "--wsrep-sst-method=rsync",
        ]
        if self.process is not None:  # As Debian's service does, so that it fetches only what it missed.
            super().launch(*options, "--wsrep-recover").wait()
            position = re.findall(r"Recovered position: (\S+)", self.log)[-1]
            options.append(f"--wsrep-start-position={position}")
        return super().launch(*options)

    def is_ready(self):
        with contextlib.suppress(sqlalchemy.exc.DBAPIError):
            return self.execute("SHOW STATUS LIKE 'wsrep_local_state_comment'")[0][1] == "Synced"
        return False


class GaleraCluster(Cluster):
    """Three nodes, all of which take writes. A node that was killed joins again with `start`."""

    def __init__(self):
        GaleraNode.require()
        super().__init__([GaleraNode() for _ in range(3)])

    def start(self):
        self.in_parallel(GaleraNode.prepare, self.nodes)
        for count, node in enumerate(self.nodes):
            node.peers = self.nodes[:count]
            node.start()
        for node in self.nodes:
            node.peers = [peer for peer in self.nodes if peer is not node]
            wait_until(node.is_ready, "a donor to catch up")

    def fresh_urls(self):
        """Create an empty database, and return its `[database] connection` on each node."""
        name = sqlalchemy.make_url(self.running[0].fresh_url()).database
        for node in self.running:
            wait_until(lambda node=node: node.execute(f"SHOW DATABASES LIKE '{name}'"), "the database to replicate")
        return [node.url(name) for node in self.nodes]


class PostgreSQLPair(Cluster):
    """A primary and a streaming standby. With `synchronous`, a commit waits until the standby has it on disk."""

    def __init__(self, *, synchronous=True):
        PostgreSQL.require()
        super().__init__([PostgreSQL(), PostgreSQL()])
        self.primary, self.standby = self.nodes
        self._synchronous = synchronous

    def start(self):
        self.primary.__enter__()
        self.rebuild_standby()

    def fresh_url(self):
        """Create an empty database, and return a `[database] connection` that finds whichever node takes writes."""
        name = sqlalchemy.make_url(self.primary.fresh_url()).database
        hosts = "&".join(f"host=127.0.0.1:{node.port}" for node in self.nodes)
        return f"postgresql+psycopg2://postgres@/{name}?{hosts}&target_session_attrs=read-write"

    def wait_for_standby(self):
        """Until it has all that is committed now."""
        [(position,)] = self.primary.execute("SELECT pg_current_wal_lsn()")
        caught_up = f"SELECT pg_last_wal_replay_lsn() >= '{position}'"
        wait_until(lambda: self.standby.execute(caught_up) == [(True,)], "the standby to catch up")

    def fail_over(self):
        """Kill the primary and promote the standby, which runs alone until `rebuild_standby`."""
        self.primary.kill()
        self.primary, self.standby = self.standby, self.primary
        self._set_synchronous(False)
        self.primary.execute("SELECT pg_promote(true, 300)")

    def rebuild_standby(self):
        """Make the other node a fresh copy of the primary."""
        standby = self.standby
        shutil.rmtree(standby.home / "data", ignore_errors=True)
        if standby.owner:
            shutil.chown(standby.home, standby.owner)
        source = ["--host=127.0.0.1", f"--port={self.primary.port}", "--username=postgres"]
        options = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        standby.run(standby.programs / "pg_basebackup", *source, *options, user=standby.owner)
        standby.start()
        self._set_synchronous(self._synchronous)
        state = [("streaming", "sync" if self._synchronous else "async")]
        wait_until(lambda: self.primary.execute("SELECT state, sync_state FROM pg_stat_replication") == state, "it")

    def _set_synchronous(self, synchronous):
        self.primary.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{'*' if synchronous else ''}'")
        self.primary.execute("SELECT pg_reload_conf()")
