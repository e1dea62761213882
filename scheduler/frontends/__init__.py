"""The ways in. Each only translates."""
