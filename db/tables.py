"""Today's schema. A change here needs a migration; docs/architecture.md describes what is stored."""

import sqlalchemy as sa

from scheduler.db.types import TABLE_OPTIONS, Document, Name, Packed, Seconds, Serial

metadata = sa.MetaData()

RESOURCE_COLUMNS = ("vcpus", "memory_mb", "disk_gb", "gigabytes")
EVENT_FILTERS = ("project", "other_project", "host", "other_host")

# One row. A transaction that changes the fleet locks it first.
fleet_metadata = sa.Table(
    "fleet_metadata",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("body", Document, nullable=False),
    **TABLE_OPTIONS,
)

# What each recent commit changed in hosts' states and in groups.
change_log = sa.Table(
    "change_log",
    metadata,
    sa.Column("revision", Serial, primary_key=True, autoincrement=False),
    sa.Column("changes", Packed, nullable=False),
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

# Each host's state, unless `change_log` has a later one.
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
    sa.Column("serial", Serial, primary_key=True),  # That of its first event.
    sa.Column("kind", Name(16), nullable=False),
    sa.Column("id", Name(), nullable=False),
    sa.Column("state", Name(16), nullable=False),
    sa.Column("decided_at", Seconds, nullable=False),
    sa.Column("project", Name(), nullable=False),
    sa.Column("host", Name()),  # Null unless placed, as are the resources.
    sa.Column("dest_host", Name()),
    sa.Column("cluster", Name()),
    *(sa.Column(name, sa.BigInteger) for name in RESOURCE_COLUMNS),
    sa.Column("import_id", sa.BigInteger),
    sa.Column("event", Document),  # The body of its first event, until the row changes.
    sa.Column("body", Document, nullable=False),
    sa.Index("placements_by_id", "id", "kind", unique=True),
    sa.Index("placements_by_state", "state", "decided_at"),
    sa.Index("placements_by_project", "project", "serial", *RESOURCE_COLUMNS),
    *(
        sa.Index(f"placements_by_{column}", column, sqlite_where=is_set, postgresql_where=is_set)
        for column in ("host", "dest_host", "cluster")
        for is_set in [sa.text(f"{column} IS NOT NULL")]
    ),
    **TABLE_OPTIONS,
)

# The history of changes, but for the events that rows of `placements` still hold.
events = sa.Table(
    "events",
    metadata,
    sa.Column("serial", Serial, primary_key=True, autoincrement=False),
    sa.Column("at", Seconds, nullable=False),
    sa.Column("kind", Name(16), nullable=False),
    sa.Column("id", Name(), nullable=False),
    *(sa.Column(name, Name()) for name in EVENT_FILTERS),
    sa.Column("body", Document, nullable=False),
    sa.Index("events_by_id", "id", "serial"),
    *(
        sa.Index(f"events_by_{column}", column, "serial", sqlite_where=is_set, postgresql_where=is_set)
        for column in EVENT_FILTERS
        for is_set in [sa.text(f"{column} IS NOT NULL")]
    ),
    **TABLE_OPTIONS,
)

# Each pool's use and capacity, as the first transaction of an hour found them.
pool_samples = sa.Table(
    "pool_samples",
    metadata,
    sa.Column("hour", sa.BigInteger, primary_key=True, autoincrement=False),  # Since 1970.
    sa.Column("body", Document, nullable=False),
    **TABLE_OPTIONS,
)

# Rows of `placements` and `group_members` whose `import_id` is listed here do not count yet.
pending_imports = sa.Table(
    "pending_imports",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("after_serial", sa.BigInteger, nullable=False),  # Its placements all come later.
    sa.Column("active_at", Seconds, nullable=False),
    sa.Column("failure", Document),  # Why it can no longer be committed.
    **TABLE_OPTIONS,
)

# Forwarded arguments such as `admin_password`, while a retry can need them.
secret_arguments = sa.Table(
    "secret_arguments",
    metadata,
    sa.Column("id", Name(), primary_key=True),
    sa.Column("kind", Name(16), primary_key=True),
    sa.Column("stored_at", Seconds, nullable=False),
    sa.Column("body", Document, nullable=False),
    sa.Index("secret_arguments_by_stored_at", "stored_at"),
    **TABLE_OPTIONS,
)

# The latest measured use of each placement.
loads = sa.Table(
    "loads",
    metadata,
    sa.Column("id", Name(), primary_key=True),
    sa.Column("kind", Name(16), primary_key=True),
    sa.Column("reported_at", Seconds, nullable=False),
    sa.Column("body", Document, nullable=False),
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
    sa.Column("import_id", sa.BigInteger),
    sa.Index("group_members_by_group", "name", "project"),
    **TABLE_OPTIONS,
)

# Only pools with settings have a row.
pools = sa.Table(
    "pools",
    metadata,
    sa.Column("name", Name(), primary_key=True),
    sa.Column("body", Document, nullable=False),
    **TABLE_OPTIONS,
)

# Each project with settings or placements. `quota` and `used` map names to amounts.
projects = sa.Table(
    "projects",
    metadata,
    sa.Column("name", Name(), primary_key=True),
    sa.Column("pool", Name()),
    sa.Column("quota", Document, nullable=False),
    sa.Column("used", Document, nullable=False),
    **TABLE_OPTIONS,
)

# A batch's casts share a row. Those that no queue took are parked in a row for their host.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("batch_id", Name(32), nullable=False),
    sa.Column("topic", Name(16)),
    sa.Column("host", Name()),
    sa.Column("created_at", Seconds, nullable=False),
    sa.Column("due_at", Seconds, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("casts", Packed, nullable=False),
    sa.Index("outbox_by_batch_id", "batch_id"),
    sa.Index("outbox_by_host", "host", "topic"),
    sa.Index("outbox_by_due_at", "due_at"),
    **TABLE_OPTIONS,
)

dead_letters = sa.Table(
    "dead_letters",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("created_at", Seconds, nullable=False),
    sa.Column("body", Document, nullable=False),
    sa.Index("dead_letters_by_created_at", "created_at"),
    **TABLE_OPTIONS,
)

# Tokens of the HTTP API. Revoking one deletes its row.
tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", Name(), primary_key=True),
    sa.Column("role", Name(16), nullable=False),
    sa.Column("project", Name()),
    sa.Column("secret_hash", Name(64), nullable=False),
    sa.Column("created_at", Seconds, nullable=False),
    sa.Index("tokens_by_secret_hash", "secret_hash"),
    **TABLE_OPTIONS,
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("goal", Name(16), nullable=False),
    sa.Column("state", Name(16), nullable=False),
    sa.Column("changed_at", Seconds, nullable=False),
    sa.Column("body", Document, nullable=False),
    **TABLE_OPTIONS,
)

# What a mirror last read from its cloud.
mirrored = sa.Table(
    "mirrored",
    metadata,
    sa.Column("id", Name(), primary_key=True),
    sa.Column("kind", Name(16), primary_key=True),
    sa.Column("name", Name(), nullable=False),
    sa.Column("body", Document, nullable=False),
    sa.Index("mirrored_by_name", "kind", "name"),
    **TABLE_OPTIONS,
)
