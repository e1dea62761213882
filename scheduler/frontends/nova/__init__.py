"""A stand-in for nova-scheduler. The commands that only read its records must load without Nova."""
