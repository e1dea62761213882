"""Runs: goals that take many moves, carried through by whichever worker is there.

`step` does what is due, and asks `planner` for plans. `driver` runs both. `lifecycle` changes a run's state,
`obstacles` says what it waits for, and `mover` is all that they know of how a move is carried out.
"""
