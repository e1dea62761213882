"""Runs a test on each kind of database, and reaches into the database as an operator would."""

import sqlalchemy as sa

from scheduler.db import tables
from tests.base import ManagerTestCase
from tests.servers import MariaDB, PostgreSQL

SERVERS = [("mariadb", {"server": MariaDB}), ("postgresql", {"server": PostgreSQL})]
DATABASES = [("sqlite", {"server": None}), *SERVERS]


class StoreTestCase(ManagerTestCase):
    server = None

    def fresh_database(self):
        return self.server.shared().fresh_url() if self.server else super().fresh_database()

    def connect(self):
        """A transaction of the operator's own."""
        return sa.create_engine(self.connection, poolclass=sa.NullPool).begin()

    def query(self, statement):
        with self.connect() as connection:
            return [tuple(row) for row in connection.execute(sa.text(statement))]

    def back_up(self):
        with self.connect() as connection:
            return {
                table: connection.execute(table.select()).mappings().all() for table in tables.metadata.sorted_tables
            }

    def restore(self, backup):
        with self.connect() as connection:
            for table, rows in backup.items():
                connection.execute(table.delete())
                if rows:
                    connection.execute(table.insert(), rows)

    def on(self, manager):
        """Make `call` and `place` use this worker."""
        self.manager = manager
        return self

    def ids(self):
        return [one["id"] for one in self.call("list_placements", limit=100_000)["placements"]]
