"""A stand-in for nova-scheduler. Only `options` and `records` can be imported without Nova."""
