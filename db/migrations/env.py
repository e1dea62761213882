"""The caller's connection is already in a transaction, so a migration may commit as it goes."""

from alembic import context

from scheduler.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
