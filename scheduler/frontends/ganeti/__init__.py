"""Ganeti's instance allocator protocol, version 2, answered by the engine."""
