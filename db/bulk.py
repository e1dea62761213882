"""Many rows in few statements.

These go to the driver as they are: SQLAlchemy's own handling of each value would cost more than storing it.
"""

import functools
import itertools
import secrets
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from scheduler.db import insert_thread

Item = TypeVar("Item")

ROWS_A_STATEMENT = 500
ROWS_WORTH_A_THREAD = 100
_MYSQL_BYTES_A_STATEMENT = 1024 * 1024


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
    dialect = connection.dialect
    start, end = _statement(dialect, table, columns, replacing)
    types = [table.c[name].type for name in columns]
    if dialect.name == "mysql":
        statements = (f"{start} VALUES {values}{end}" for values in _mysql_values(types, rows))
    elif dialect.name == "postgresql" and not any(isinstance(kind, sa.LargeBinary) for kind in types):
        # Its drivers would make a round trip for each row. COPY is no way out: no time limit ends one whose client has
        # frozen. It splits a column's text faster than it reads JSON or a list of VALUES.
        statements = (f"{start} SELECT {', '.join(_postgresql_columns(types, chunk))}{end}" for chunk in chunks(rows))
    else:
        statement = f"{start} VALUES ({', '.join([_placeholder(dialect)] * len(columns))}){end}"
        insert_thread.send(connection, functools.partial(connection.exec_driver_sql, statement, list(rows)), False)
        return
    for statement in statements:
        execute = functools.partial(connection.exec_driver_sql, statement, execution_options={"no_parameters": True})
        insert_thread.send(connection, execute, len(rows) >= ROWS_WORTH_A_THREAD)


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
) -> tuple[str, str]:
    """What stands before the rows in an INSERT, and what after."""
    quote = dialect.identifier_preparer.quote
    columns = [quote(name) for name in names]
    start = f"INSERT INTO {quote(table.name)} ({', '.join(columns)})"
    changed = [column for column in columns if column not in replacing]
    if not replacing:
        return start, ""
    if dialect.name == "mysql":
        return start, f" ON DUPLICATE KEY UPDATE {', '.join(f'{name} = VALUES({name})' for name in changed)}"
    updates = ", ".join(f"{name} = excluded.{name}" for name in changed)
    return start, f" ON CONFLICT ({', '.join(replacing)}) DO UPDATE SET {updates}"


def _postgresql_columns(types: Sequence[sa.types.TypeEngine[Any]], rows: Sequence[tuple[Any, ...]]) -> Iterator[str]:
    """For each column, an expression that gives its values in order. One that has a single value is just that.

    The quotes and the marks for a separator and for null are drawn at random, so no value can hold them, and none needs
    escaping.
    """
    quote = f"$q{secrets.token_hex(12)}$"
    separator, null = f"<{secrets.token_urlsafe(9)}>", f"[{secrets.token_urlsafe(9)}]"
    for position, (kind, values) in enumerate(zip(types, zip(*rows, strict=True), strict=True)):
        is_number, first = isinstance(kind, sa.Integer | sa.Double), values[0]
        # The first column sets the number of rows.
        if len(values) == 1 or (position and first == values[-1] and values.count(first) == len(values)):
            yield "NULL" if first is None else _numbers([first]) if is_number else quote + first + quote
        elif is_number:
            array = "float8[]" if isinstance(kind, sa.Double) else "int8[]"
            yield f"unnest(string_to_array('{_numbers(values)}', ',', 'null')::{array})"
        else:
            text = separator.join([null if value is None else value for value in values])
            yield f"unnest(string_to_array({quote}{text}{quote}, '{separator}', '{null}'))"


def _numbers(values: Sequence[float | None]) -> str:
    """With commas between them, and null for None."""
    return msgspec.json.encode(values)[1:-1].decode()


def _mysql_values(types: Sequence[sa.types.TypeEngine[Any]], rows: Sequence[tuple[Any, ...]]) -> Iterator[str]:
    """The rows as lists of literals, each list small enough for a packet.

    PyMySQL would take a tenth of a placement's time to escape them. Text in hexadecimal needs no escaping in any mode.
    """
    columns = []
    for kind, values in zip(types, zip(*rows, strict=True), strict=True):
        if isinstance(kind, sa.Integer | sa.Double):
            columns.append(_numbers(values).split(","))
        elif isinstance(kind, sa.LargeBinary):
            columns.append([f"X'{value.hex()}'" for value in values])
        else:
            columns.append(["NULL" if value is None else f"X'{value.encode().hex()}'" for value in values])
    pending: list[str] = []
    size = 0
    for row in map(",".join, zip(*columns, strict=True)):
        if pending and size + len(row) > _MYSQL_BYTES_A_STATEMENT:
            yield f"({'),('.join(pending)})"
            pending, size = [], 0
        pending.append(row)
        size += len(row)
    yield f"({'),('.join(pending)})"
