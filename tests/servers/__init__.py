"""Throw-away servers on loopback, for tests and benchmarks.

`RabbitMQ.shared()`, `MariaDB.shared()` and `PostgreSQL.shared()` start one server for each test process, or skip the
test when the program is not installed. A test that restarts a server takes its own: `with MariaDB() as server:`.
So does one that needs a cluster: `with GaleraCluster() as cluster:`.
"""

from tests.servers.base import free_port, wait_until
from tests.servers.database_clusters import GaleraCluster, PostgreSQLPair
from tests.servers.databases import MariaDB, PostgreSQL
from tests.servers.rabbitmq import RabbitCluster, RabbitMQ, RabbitMQ4
from tests.servers.service import Service

__all__ = [
    "GaleraCluster",
    "MariaDB",
    "PostgreSQL",
    "PostgreSQLPair",
    "RabbitCluster",
    "RabbitMQ",
    "RabbitMQ4",
    "Service",
    "free_port",
    "wait_until",
]
