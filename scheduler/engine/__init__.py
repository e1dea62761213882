"""Decides where a request goes. Pure: no I/O, and no imports but NumPy and msgspec."""
