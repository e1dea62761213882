"""Many rows in few statements."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

Item = TypeVar("Item")

ROWS_A_STATEMENT = 500


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + ROWS_A_STATEMENT] for start in range(0, len(items), ROWS_A_STATEMENT))


def write(
    connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]], replacing: tuple[str, ...] = ()
) -> None:
    """Insert rows that hold every column but `serial`, in order. One that matches on `replacing` overwrites.

    The rows go to the driver as they are: SQLAlchemy's own handling of each would cost more than storing it.
    """
    if not rows:
        return
    dialect = connection.dialect
    if dialect.name != "postgresql":
        connection.exec_driver_sql(_statement(dialect, table, replacing, 1), list(rows))
        return
    for chunk in chunks(rows):  # Its drivers would make a round trip for each row.
        values = tuple([value for row in chunk for value in row])
        connection.exec_driver_sql(_statement(dialect, table, replacing, len(chunk)), values)


@functools.lru_cache(maxsize=256)
def _statement(dialect: sa.Dialect, table: sa.Table, replacing: tuple[str, ...], count: int) -> str:
    quote = dialect.identifier_preparer.quote
    columns = [quote(column.name) for column in table.columns if column.name != "serial"]
    row = f"({', '.join(['?' if dialect.paramstyle == 'qmark' else '%s'] * len(columns))})"
    statement = f"INSERT INTO {quote(table.name)} ({', '.join(columns)}) VALUES {', '.join([row] * count)}"
    if not replacing:
        return statement
    changed = [column for column in columns if column not in replacing]
    if dialect.name == "mysql":
        return f"{statement} ON DUPLICATE KEY UPDATE {', '.join(f'{name} = VALUES({name})' for name in changed)}"
    updates = ", ".join(f"{name} = excluded.{name}" for name in changed)
    return f"{statement} ON CONFLICT ({', '.join(replacing)}) DO UPDATE SET {updates}"
