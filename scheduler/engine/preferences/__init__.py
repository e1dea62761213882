"""Preferences: one file each."""
