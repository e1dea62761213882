"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from scheduler.db.types import TABLE_OPTIONS, Document, Name, Seconds, Serial

revision = "0001"
down_revision = None


def _key(name: str, kind: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=kind is Serial)


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _create(name: str, *columns: sa.Column[Any], **indexes: list[str]) -> sa.Table:
    table = op.create_table(name, *columns, **TABLE_OPTIONS)
    for suffix, indexed in indexes.items():
        op.create_index(f"{name}_{suffix}", name, indexed)
    return table


def upgrade() -> None:
    fleet = _create("fleet", _key("id"), *_required(revision=sa.BigInteger, body=Document))
    op.bulk_insert(fleet, [{"id": 1, "revision": 0, "body": "{}"}])
    _create(
        "services",
        _key("id"),
        *_required(revision=sa.BigInteger, host=Name(), topic=Name(16)),
        *_optional(definition=Document),
        by_revision=["revision"],
    )
    _create("service_states", _key("id"), *_required(revision=sa.BigInteger, body=Document), by_revision=["revision"])
    _create(
        "placements",
        _key("serial", Serial),
        *_required(kind=Name(16), id=Name(), state=Name(16), decided_at=Seconds),
        *_optional(service_id=sa.Integer, dest_id=sa.Integer, cluster=Name()),
        *_required(body=Document),
        by_state=["state", "decided_at"],
    )
    op.create_index("placements_by_id", "placements", ["id", "kind"], unique=True)
    for column in ("service_id", "dest_id", "cluster"):
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(f"placements_by_{column}", "placements", [column], sqlite_where=is_set, postgresql_where=is_set)
    _create(
        "group_members",
        _key("id", Name()),
        _key("kind", Name(16)),
        _key("name", Name()),
        _key("service_id"),
        *_required(project=Name(), terms=Document),
        by_group=["name", "project"],
    )
    _create(
        "outbox",
        _key("serial", Serial),
        *_required(parcel=Name(32)),
        *_optional(topic=Name(16), host=Name()),
        *_required(created_at=Seconds, due_at=Seconds, size=sa.Integer, casts=Document),
        by_parcel=["parcel"],
        by_host=["host", "topic"],
        by_due_at=["due_at"],
    )
    _create(
        "set_aside",
        _key("serial", Serial),
        *_required(created_at=Seconds, body=Document),
        by_created_at=["created_at"],
    )
