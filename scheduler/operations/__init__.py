"""The manager's methods: one class each, which `registry` finds."""
