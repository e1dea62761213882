"""Readers of the files that people hand to commands. docs/files.md describes the formats."""
