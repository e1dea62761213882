"""MariaDB and PostgreSQL from Debian's packages, with their default, durable settings."""

import contextlib
import importlib.util
import os
import shutil
import signal
import uuid
from pathlib import Path

import sqlalchemy

from tests.servers.base import Server

AS_ROOT = os.geteuid() == 0


class Database(Server):
    def url(self, name=""):
        raise NotImplementedError

    def execute(self, statement, url=None):
        engine = sqlalchemy.create_engine(
            url or self.url(), isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool
        )
        with engine.connect() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def is_ready(self):
        with contextlib.suppress(sqlalchemy.exc.OperationalError):
            self.execute("SELECT 1")
            return True
        return False

    def fresh_url(self):
        """Create an empty database, and return its `[database] connection`."""
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class MariaDB(Database):
    package = "the mariadb-server package and PyMySQL"
    program = Path("/usr/sbin/mariadbd")

    @classmethod
    def available(cls):
        return cls.program.exists() and importlib.util.find_spec("pymysql") is not None

    def url(self, name=""):
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/{name}?charset=utf8mb4"

    def _options(self):
        return ["--no-defaults", f"--datadir={self.home}/data", f"--tmpdir={self.home}", *["--user=root"] * AS_ROOT]

    def prepare(self):
        self.run("mariadb-install-db", *self._options(), "--auth-root-authentication-method=normal", "--skip-test-db")

    def launch(self, *options):
        return self.spawn(
            self.program,
            *self._options(),
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.home}/socket",
            "--character-set-server=utf8mb4",  # As Debian's own configuration sets it, with a case-folding collation.
            *options,
        )


class PostgreSQL(Database):
    package = "the postgresql package and psycopg2"
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/nonexistent"))
    owner = "postgres" if AS_ROOT else None  # It refuses to run as root.

    @classmethod
    def available(cls):
        return (cls.programs / "postgres").exists() and importlib.util.find_spec("psycopg2") is not None

    def url(self, name="postgres"):
        return f"postgresql+psycopg2://postgres@127.0.0.1:{self.port}/{name}"

    def prepare(self):
        if self.owner:
            shutil.chown(self.home, self.owner)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        self.run(self.programs / "initdb", *options, "data", user=self.owner)

    def launch(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", self.home]
        return self.spawn(self.programs / "postgres", *options, user=self.owner)

    def close(self):
        if self.process is not None:
            self.process.send_signal(signal.SIGQUIT)  # As quick as a kill, and frees its shared memory.
            self.process.wait()
        super().close()
