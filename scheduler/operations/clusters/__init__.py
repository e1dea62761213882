"""Methods that place, show and release many members together."""
