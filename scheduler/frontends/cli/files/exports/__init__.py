"""Readers of what other tools export. Each adds what its file says to a `ListedCloud`, and remarks on what it lacks."""
