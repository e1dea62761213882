"""Program entry points."""
