"""The `scheduler` command line. Commands only translate to methods of the manager."""
