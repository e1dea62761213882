"""Methods that report on the service as a whole."""
