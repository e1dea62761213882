"""Places many requests at once, or proves that they cannot all be placed."""
