"""Creates and upgrades the schema."""

import sqlalchemy as sa

from scheduler.db.database import Database
from scheduler.exception import InvalidRequest

LATEST = "0001"  # Stated here so that starting up need not load Alembic. A test holds it to the migrations.


def sync(database: Database) -> str:
    """Bring the schema up to date, and return its version."""
    if _stored_version(database) != LATEST:
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "scheduler.db:migrations")
        with database.writing() as connection:
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise InvalidRequest(f"{database.name} has a schema that this release does not know: {error}") from None
    return LATEST


def require_latest(database: Database) -> None:
    version = _stored_version(database)
    if version is not None and version > LATEST:
        raise InvalidRequest(f"{database.name} has schema {version}, from a later release than this one")
    if version != LATEST:
        has = f"schema {version}, not {LATEST}" if version else "no schema"
        raise InvalidRequest(f"{database.name} has {has}; run `scheduler db sync`")


def _stored_version(database: Database) -> str | None:
    with database.reading() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        version: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        return version
