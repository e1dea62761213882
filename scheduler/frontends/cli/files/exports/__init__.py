"""Readers of what other tools export. Each adds what its file says to an `Inventory`, and remarks on what it lacks."""
