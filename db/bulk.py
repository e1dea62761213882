"""Many rows in few statements.

These go to the driver as they are: SQLAlchemy's own handling of each value would cost more than storing it.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

Item = TypeVar("Item")

ROWS_A_STATEMENT = 500


def chunks(items: Sequence[Item], size: int = ROWS_A_STATEMENT) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def write(
    connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]], replacing: tuple[str, ...] = ()
) -> None:
    """Insert rows that hold every column but `serial`, in order. One that matches on `replacing` overwrites."""
    if rows:
        insert(connection, table, _all_but_serial(table), rows, replacing)


def insert(
    connection: sa.Connection,
    table: sa.Table,
    columns: tuple[str, ...],
    rows: Sequence[tuple[Any, ...]],
    replacing: tuple[str, ...] = (),
) -> None:
    statement, takes_json = _statement(connection.dialect, table, columns, replacing)
    if takes_json:
        for chunk in chunks(rows):
            connection.exec_driver_sql(statement, (msgspec.json.encode(chunk).decode(),))
    else:
        connection.exec_driver_sql(statement, list(rows))


def select_in(connection: sa.Connection, query: str, *lists: Sequence[str]) -> Sequence[Any]:
    """The rows of a query in which each `{}` stands for a test against one list of values, as in `WHERE id {}`."""
    dialect = connection.dialect
    if dialect.name == "postgresql":
        tests = ["= ANY(ARRAY(SELECT json_array_elements_text(%s)))"] * len(lists)
        parameters = tuple(msgspec.json.encode(values).decode() for values in lists)
    else:
        tests = [f"IN ({', '.join([_placeholder(dialect)] * len(values))})" for values in lists]
        parameters = tuple(itertools.chain(*lists))
    return connection.exec_driver_sql(query.format(*tests), parameters).all()


def delete(
    connection: sa.Connection, table: sa.Table, keys: Iterable[tuple[str, str]], *conditions: sa.ColumnElement[bool]
) -> None:
    """Delete the rows with these kinds and ids."""
    by_kind: dict[str, list[str]] = {}
    for kind, id_ in keys:
        by_kind.setdefault(kind, []).append(id_)
    for kind, ids in by_kind.items():
        for chunk in chunks(ids):
            connection.execute(table.delete().where(table.c.kind == kind, table.c.id.in_(chunk), *conditions))


@functools.lru_cache(maxsize=64)
def _all_but_serial(table: sa.Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.columns if column.name != "serial")


def _placeholder(dialect: sa.Dialect) -> str:
    return "?" if dialect.paramstyle == "qmark" else "%s"


@functools.lru_cache(maxsize=256)
def _statement(
    dialect: sa.Dialect, table: sa.Table, names: tuple[str, ...], replacing: tuple[str, ...]
) -> tuple[str, bool]:
    """The statement, and whether its one parameter is all the rows as JSON."""
    quote = dialect.identifier_preparer.quote
    columns, types = [quote(name) for name in names], [table.c[name].type for name in names]
    # PostgreSQL's drivers would make a round trip for each row, and it reads JSON twice as fast as a list of VALUES.
    takes_json = dialect.name == "postgresql" and not any(isinstance(kind, sa.LargeBinary) for kind in types)
    if takes_json:
        casts = ["::float8" if isinstance(t, sa.Double) else "::int8" * isinstance(t, sa.Integer) for t in types]
        values = ", ".join(f"(item ->> {position}){cast}" for position, cast in enumerate(casts))
        source = f"SELECT {values} FROM jsonb_array_elements(%s) AS item"
    else:
        source = f"VALUES ({', '.join([_placeholder(dialect)] * len(columns))})"
    statement = f"INSERT INTO {quote(table.name)} ({', '.join(columns)}) {source}"
    changed = [column for column in columns if column not in replacing]
    if replacing and dialect.name == "mysql":
        statement += f" ON DUPLICATE KEY UPDATE {', '.join(f'{name} = VALUES({name})' for name in changed)}"
    elif replacing:
        updates = ", ".join(f"{name} = excluded.{name}" for name in changed)
        statement += f" ON CONFLICT ({', '.join(replacing)}) DO UPDATE SET {updates}"
    return statement, takes_json
