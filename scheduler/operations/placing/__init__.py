"""Methods that place, retry, release, import and list single placements."""
