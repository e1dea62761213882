"""Methods that create, list and revoke API tokens."""
