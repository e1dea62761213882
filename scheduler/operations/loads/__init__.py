"""Measured use: taking it in, and showing it."""
