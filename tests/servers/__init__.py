"""Throw-away servers on loopback, for tests and benchmarks.

`RabbitMQ.shared()`, `MariaDB.shared()` and `PostgreSQL.shared()` start one server for each test process, or skip the
test when the program is not installed. A test that restarts a server takes its own: `with MariaDB() as server:`.
"""

from tests.servers.base import free_port, wait_until
from tests.servers.databases import MariaDB, PostgreSQL
from tests.servers.rabbitmq import RabbitMQ
from tests.servers.service import Service

__all__ = ["MariaDB", "PostgreSQL", "RabbitMQ", "Service", "free_port", "wait_until"]
