"""Columns for operators' queries, a change log, history, pending imports, and secrets kept apart.

MariaDB commits each change of a table by itself, so every step looks at what is there and does what is left. The first
step renames the table that workers of format 0001 lock. It waits for their transactions, and they can begin no more.
"""

import re
import time
import uuid
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import context, op

from scheduler.db import bulk
from scheduler.db.types import TABLE_OPTIONS, Document, Name, Packed, Seconds, Serial

revision = "0002"
down_revision = "0001"

_ROWS_A_COMMIT = 5000
_BYTES_A_COMMIT = 32 * 1024 * 1024
_RESOURCES = ("vcpus", "memory_mb", "disk_gb", "gigabytes")
_SECRET = re.compile(
    rb'(?i)(?:passw|passphrase|admin_?pass|secret|token|credential|private_?key|user_?data|injected_files)[\w-]{0,64}":'
)
_metadata = sa.MetaData()


def _table(name: str, keys: dict[str, Any], /, *, optional: Sequence[str] = (), **kinds: Any) -> sa.Table:
    counts_up = "serial" in keys and name != "events"
    columns = [sa.Column(key, kind, primary_key=True, autoincrement=counts_up) for key, kind in keys.items()]
    columns += [sa.Column(column, kind, nullable=column in optional) for column, kind in kinds.items()]
    return sa.Table(name, _metadata, *columns, **TABLE_OPTIONS)


_fleet_metadata = _table("fleet_metadata", {"id": sa.Integer}, revision=sa.BigInteger, body=Document)
_change_log = _table("change_log", {"revision": Serial}, changes=Packed)
_secret_arguments = _table("secret_arguments", {"id": Name(), "kind": Name(16)}, stored_at=Seconds, body=Document)
_loads = _table("loads", {"id": Name(), "kind": Name(16)}, reported_at=Seconds, body=Document)
_pools = _table("pools", {"name": Name()}, body=Document)
_projects = _table("projects", {"name": Name()}, pool=Name(), quota=Document, used=Document, optional=["pool"])
_pending_imports = _table(
    "pending_imports",
    {"id": sa.BigInteger},
    after_serial=sa.BigInteger,
    active_at=Seconds,
    failure=Document,
    optional=["failure"],
)
_placements = _table(
    "placements",
    {"serial": Serial},
    kind=Name(16),
    id=Name(),
    state=Name(16),
    decided_at=Seconds,
    project=Name(),
    host=Name(),
    dest_host=Name(),
    cluster=Name(),
    **dict.fromkeys(_RESOURCES, sa.BigInteger),
    import_id=sa.BigInteger,
    event=Document,
    body=Document,
    optional=["host", "dest_host", "cluster", *_RESOURCES, "import_id", "event"],
)
_EVENT_FILTERS = ("project", "other_project", "host", "other_host")
_events = _table(
    "events",
    {"serial": Serial},
    at=Seconds,
    kind=Name(16),
    id=Name(),
    **dict.fromkeys(_EVENT_FILTERS, Name()),
    body=Document,
    optional=_EVENT_FILTERS,
)
_pool_samples = _table("pool_samples", {"hour": sa.BigInteger}, body=Document)
_outbox = _table(
    "outbox",
    {"serial": Serial},
    batch_id=Name(32),
    topic=Name(16),
    host=Name(),
    created_at=Seconds,
    due_at=Seconds,
    size=sa.Integer,
    casts=Packed,
    optional=["topic", "host"],
)
_runs = _table("runs", {"id": sa.BigInteger}, goal=Name(16), state=Name(16), changed_at=Seconds, body=Document)
_tokens = _table(
    "tokens",
    {"name": Name()},
    role=Name(16),
    project=Name(),
    secret_hash=Name(64),
    created_at=Seconds,
    optional=["project"],
)
_mirrored = _table("mirrored", {"id": Name(), "kind": Name(16)}, name=Name(), body=Document)
_INDEXES = [
    ("mirrored", "name", ["kind", "name"]),
    ("tokens", "secret_hash", ["secret_hash"]),
    ("placements", "id", ["id", "kind"]),
    ("placements", "state", ["state", "decided_at"]),
    ("placements", "project", ["project", "serial", *_RESOURCES]),
    *(("placements", column, [column]) for column in ("host", "dest_host", "cluster")),
    *(("events", column, [column, "serial"]) for column in ("id", *_EVENT_FILTERS)),
    ("outbox", "batch_id", ["batch_id"]),
    ("outbox", "host", ["host", "topic"]),
    ("outbox", "due_at", ["due_at"]),
    ("dead_letters", "created_at", ["created_at"]),
    ("secret_arguments", "stored_at", ["stored_at"]),
]


def upgrade() -> None:
    connection = op.get_bind()
    for step in (_rename_old_tables, _create_tables, _copy_fleet, _copy_rows, _drop_old_tables, _create_indexes):
        step(connection)
        connection.commit()


def _report(text: str) -> None:
    context.config.attributes["progress"](text)


def _columns(connection: sa.Connection, table: str) -> list[str]:
    """Empty if there is no such table."""
    inspector = sa.inspect(connection)
    return [column["name"] for column in inspector.get_columns(table)] if inspector.has_table(table) else []


def _rename_old_tables(connection: sa.Connection) -> None:
    for table, old_column, new_name in [
        ("fleet", "revision", "fleet_0001"),
        ("outbox", "parcel", "outbox_0001"),
        ("placements", "service_id", "placements_0001"),
        ("set_aside", "body", "dead_letters"),
    ]:
        if old_column in _columns(connection, table):
            connection.commit()  # SQLite cannot wait for its lock in a transaction that has read.
            op.rename_table(table, new_name)
            connection.commit()


def _create_tables(connection: sa.Connection) -> None:
    _metadata.create_all(connection)
    if "import_id" not in _columns(connection, "group_members"):
        op.add_column("group_members", sa.Column("import_id", sa.BigInteger))


def _copy_fleet(connection: sa.Connection) -> None:
    if connection.execute(sa.select(_fleet_metadata)).first():
        return
    last, body = connection.execute(sa.text("SELECT revision, body FROM fleet_0001")).one()
    serial = connection.scalar(sa.text("SELECT coalesce(max(serial), 0) FROM placements_0001"))
    added = {"writers": {uuid.uuid4().hex: last}, "log_start": last, "hosts_revision": last}
    body = _text(msgspec.json.decode(body) | added | {"last_serial": serial, "events_start": serial})
    connection.execute(_fleet_metadata.insert().values(id=1, revision=last, body=body))
    # Whose builds failed was not recorded. They go to the callers that name no project, and fade within the hour.
    states = sa.table("service_states", sa.column("id"), sa.column("body"))
    for row, text in connection.execute(sa.select(states).where(states.c.body.contains('"failures"'))).all():
        state = msgspec.json.decode(text)
        state["failures"] = {"": state["failures"]}
        connection.execute(states.update().where(states.c.id == row).values(body=_text(state)))


def _copy_rows(connection: sa.Connection) -> None:
    _copy(connection, _outbox, "parcel, topic, host, created_at, due_at, size, casts", _outbox_rows)
    _copy(connection, _placements, "body", _placement_rows)


def _copy(
    connection: sa.Connection,
    table: sa.Table,
    columns: str,
    convert: Callable[[sa.Connection, Sequence[Any]], Iterator[tuple[Any, ...]]],
) -> None:
    """Go on from the last row copied. Serial numbers stay, as they order listings. The last column is the large one."""
    old = f"{table.name}_0001"
    if not _columns(connection, old):
        return
    total = connection.exec_driver_sql(f"SELECT count(*) FROM {old}").scalar_one()
    done, last = connection.execute(sa.select(sa.func.count(), sa.func.coalesce(sa.func.max(table.c.serial), 0))).one()
    sizes = sa.text(f"SELECT serial, length({columns.split()[-1]}) FROM {old} WHERE serial > :last ORDER BY 1 LIMIT :n")
    query = sa.text(f"SELECT serial, {columns} FROM {old} WHERE serial > :last AND serial <= :end ORDER BY 1")
    while upcoming := connection.execute(sizes, {"last": last, "n": _ROWS_A_COMMIT}).all():
        end, room = last, _BYTES_A_COMMIT
        for serial, size in upcoming:
            if room > 0:
                end, room = serial, room - size
        rows = connection.execute(query, {"last": last, "end": end}).all()
        bulk.insert(connection, table, tuple(table.columns.keys()), list(convert(connection, rows)))
        connection.commit()
        done, last = done + len(rows), end
        _report(f"{table.name}: {done:,} of {total:,} rows copied")
    if last and connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table.name, "serial"), last)))


def _outbox_rows(_: sa.Connection, rows: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    return ((*row[:-1], zlib.compress(row[-1].encode(), 1)) for row in rows)


def _placement_rows(connection: sa.Connection, rows: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    secret_rows = []
    used: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for serial, body in rows:
        record = msgspec.json.decode(body)
        extras, project = record.get("extras", {}), record.get("project", "")
        secrets = {name: value for name, value in extras.items() if _SECRET.search(msgspec.json.encode({name: value}))}
        if secrets:  # A build may be under way, so they get a full retention from now.
            secret_rows.append((record["id"], record["kind"], time.time(), _text(secrets)))
            kept = {name: value for name, value in extras.items() if name not in secrets}
            body = _text(record | {"extras": kept, "has_secrets": True})
        elif record["state"] == "released" and "spec" not in record and project:
            body = _text(record | {"released_for": [project]})
        if claim := record.get("claim"):
            used[project] += _quota_usage(claim) | _quota_usage(record.get("move", record)["claim"])
        yield (
            serial,
            *(record[name] for name in ("kind", "id", "state", "decided_at")),
            project,
            claim and claim["host"],
            record["move"]["claim"]["host"] if "move" in record else None,
            record.get("cluster"),
            *(claim and claim["resources"].get(name) for name in _RESOURCES),
            None,
            None,
            body,
        )
    bulk.write(connection, _secret_arguments, secret_rows)
    for names in bulk.chunks(list(used)):  # In the commit that copies these rows, so none is counted twice.
        for name, text in connection.execute(
            sa.select(_projects.c.name, _projects.c.used).where(_projects.c.name.in_(names))
        ):
            used[name].update(msgspec.json.decode(text))
    bulk.write(
        connection, _projects, [(name, None, "{}", _text(dict(used[name]))) for name in used], replacing=("name",)
    )


def _quota_usage(claim: dict[str, Any]) -> Counter[str]:
    usage = Counter[str](claim["resources"])
    for devices in claim.get("pci", ()):
        usage[devices["kind"]] += devices["count"]
    return usage | Counter(instances=int(claim["kind"] == "instance"))


def _drop_old_tables(connection: sa.Connection) -> None:
    for table in ("placements_0001", "outbox_0001", "fleet_0001"):
        op.drop_table(table, if_exists=True)
    if "set_aside_by_created_at" in _indexes(connection, "dead_letters"):
        op.drop_index("set_aside_by_created_at", "dead_letters")


def _create_indexes(connection: sa.Connection) -> None:
    for table, suffix, columns in _INDEXES:
        name = f"{table}_by_{suffix}"
        if name not in _indexes(connection, table):
            _report(f"building the index {name}")
            is_partial = table in ("placements", "events") and _metadata.tables[table].c[suffix].nullable
            is_set = sa.text(f"{suffix} IS NOT NULL") if is_partial else None
            unique = name == "placements_by_id"
            op.create_index(name, table, columns, unique=unique, sqlite_where=is_set, postgresql_where=is_set)
            connection.commit()
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("ANALYZE placements")


def _indexes(connection: sa.Connection, table: str) -> set[str | None]:
    return {index["name"] for index in sa.inspect(connection).get_indexes(table)}


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
