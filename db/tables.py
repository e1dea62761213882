"""Today's schema. A change here needs a migration; docs/architecture.md describes what is stored."""

import sqlalchemy as sa

from scheduler.db.types import TABLE_OPTIONS, Document, Name, Seconds, Serial

metadata = sa.MetaData()

# One row. Every write begins by raising its revision, which locks it.
fleet = sa.Table(
    "fleet",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("body", Document, nullable=False),
    **TABLE_OPTIONS,
)

services = sa.Table(
    "services",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("host", Name(), nullable=False),
    sa.Column("topic", Name(16), nullable=False),
    sa.Column("definition", Document),  # Null once removed, so that other workers see it go.
    sa.Index("services_by_revision", "revision"),
    **TABLE_OPTIONS,
)

# Apart from `services`, so that a placement or a heartbeat rewrites only a narrow row.
service_states = sa.Table(
    "service_states",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("body", Document, nullable=False),
    sa.Index("service_states_by_revision", "revision"),
    **TABLE_OPTIONS,
)

# One row an id, whether placed, refused or released.
placements = sa.Table(
    "placements",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("kind", Name(16), nullable=False),
    sa.Column("id", Name(), nullable=False),
    sa.Column("state", Name(16), nullable=False),
    sa.Column("decided_at", Seconds, nullable=False),
    sa.Column("service_id", sa.Integer),
    sa.Column("dest_id", sa.Integer),
    sa.Column("cluster", Name()),
    sa.Column("body", Document, nullable=False),
    sa.Index("placements_by_id", "id", "kind", unique=True),
    sa.Index("placements_by_state", "state", "decided_at"),
    *(
        sa.Index(f"placements_by_{column}", column, sqlite_where=is_set, postgresql_where=is_set)
        for column in ("service_id", "dest_id", "cluster")
        for is_set in [sa.text(f"{column} IS NOT NULL")]
    ),
    **TABLE_OPTIONS,
)

group_members = sa.Table(
    "group_members",
    metadata,
    sa.Column("id", Name(), primary_key=True),
    sa.Column("kind", Name(16), primary_key=True),
    sa.Column("name", Name(), primary_key=True),
    sa.Column("service_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("project", Name(), nullable=False),
    sa.Column("terms", Document, nullable=False),
    sa.Index("group_members_by_group", "name", "project"),
    **TABLE_OPTIONS,
)

# A batch's casts share a row. Those that no queue took are parked in a row for their host.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("parcel", Name(32), nullable=False),
    sa.Column("topic", Name(16)),
    sa.Column("host", Name()),
    sa.Column("created_at", Seconds, nullable=False),
    sa.Column("due_at", Seconds, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("casts", Document, nullable=False),
    sa.Index("outbox_by_parcel", "parcel"),
    sa.Index("outbox_by_host", "host", "topic"),
    sa.Index("outbox_by_due_at", "due_at"),
    **TABLE_OPTIONS,
)

dead_letters = sa.Table(
    "set_aside",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("created_at", Seconds, nullable=False),
    sa.Column("body", Document, nullable=False),
    sa.Index("set_aside_by_created_at", "created_at"),
    **TABLE_OPTIONS,
)
