"""Methods that search a snapshot of the fleet and change nothing."""
