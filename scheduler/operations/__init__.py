"""The manager's methods: one class each, listed in `registry`."""
