"""Puts a recorded database onto any kind of server."""

import sqlite3
from contextlib import closing

import sqlalchemy as sa
from alembic import command, config

from tests.formats.write import HERE


def load_released(url, version):
    engine, dump = sa.create_engine(url, poolclass=sa.NullPool), (HERE / f"{version}.sql").read_text()
    is_sqlite = engine.dialect.name == "sqlite"
    with closing(sqlite3.connect(engine.url.database if is_sqlite else ":memory:")) as recorded:
        recorded.executescript(dump)
        if is_sqlite:
            return
        recorded.row_factory = sqlite3.Row
        with engine.connect() as connection:
            connection.begin()
            settings = config.Config(attributes={"connection": connection, "progress": lambda _: None})
            settings.set_main_option("script_location", "scheduler.db:migrations")
            command.upgrade(settings, version)
            tables = sa.MetaData()
            tables.reflect(connection)
            for name, table in tables.tables.items():
                connection.execute(table.delete())
                rows = [dict(row) for row in recorded.execute(f"SELECT * FROM {name}")]
                if rows:
                    connection.execute(table.insert(), rows)
                if rows and "serial" in table.c and engine.dialect.name == "postgresql":
                    sequence = sa.func.pg_get_serial_sequence(name, "serial")
                    connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.serial))))
            connection.commit()
