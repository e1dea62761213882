"""Solvers for items onto rows, stated in arrays. They know nothing of fleets or requests."""
