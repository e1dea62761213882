"""`scheduler agent`: the reference host side."""
