"""Bringing hosts and placements into line with a list of them."""
