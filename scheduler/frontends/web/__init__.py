"""The HTTP API, its client, the console and the metrics."""
