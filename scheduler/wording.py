"""Phrases that messages share."""

from collections.abc import Sequence


def abridged(names: Sequence[str], most: int = 5) -> str:
    """The first few names with commas, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
