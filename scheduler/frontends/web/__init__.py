"""The HTTP API, its client, the dashboard and the metrics."""
