"""Checks outside input and turns it into model values."""
