"""Searches over many placements at once. They are pure: no I/O, and no clock."""
