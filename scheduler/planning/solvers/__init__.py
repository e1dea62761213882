"""Vector bin-packing solvers, which assign items to rows (the bins). They know nothing of fleets or requests."""
