"""The scheduler's state: the cached fleet, and its commit to SQL."""
