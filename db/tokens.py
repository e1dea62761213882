"""API tokens, by name and by the hash of their secret."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from scheduler.db.tables import tokens

_IDENTITY = (tokens.c.name, tokens.c.role, tokens.c.project)
_BY_HASH = sa.select(tokens.c.secret_hash, *_IDENTITY).where(tokens.c.secret_hash.in_(sa.bindparam("hashes")))


def add(connection: sa.Connection, name: str, role: str, project: str | None, secret_hash: str, now: float) -> None:
    row = {"name": name, "role": role, "project": project, "secret_hash": secret_hash, "created_at": now}
    connection.execute(tokens.insert(), row)


def named(connection: sa.Connection, name: str) -> tuple[str, str, str | None] | None:
    """Its name, role and project."""
    return connection.execute(sa.select(*_IDENTITY).where(tokens.c.name == name)).first()


def delete(connection: sa.Connection, name: str) -> None:
    connection.execute(tokens.delete().where(tokens.c.name == name))


def every(connection: sa.Connection) -> Sequence[tuple[str, str, str | None, float]]:
    """Names, roles, projects and times of creation."""
    return connection.execute(sa.select(*_IDENTITY, tokens.c.created_at).order_by(tokens.c.name)).all()


def with_hashes(connection: sa.Connection, hashes: Collection[str]) -> Sequence[tuple[str, str, str, str | None]]:
    """Hashes, names, roles and projects."""
    return connection.execute(_BY_HASH, {"hashes": list(hashes)}).all()
