"""Runs: goals that take many moves, carried through by whichever worker is there.

`step` holds the state machine, and `planner` the searches that it asks for. `driver` runs both, and `mover` is all
that they know of how a move is carried out.
"""
