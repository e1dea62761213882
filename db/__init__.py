"""Tables, queries and migrations. Installs as `scheduler.db`."""
