from scheduler.solver import Candidate, Constraint, Solver

solver = Solver(Candidate(name, {"free": free}) for name, free in [("a", 1), ("b", 4), ("c", 8)])
solver.add_constraint(Constraint("room", admits=lambda host: host["free"] >= 2))
solver.add_constraint(Constraint("load", score=lambda host: host["free"] / 8, weight=1.0))

assert [host.name for host in solver.get_solutions_iterator()] == ["c", "b"]
assert solver.trace == ["a: refused by room", "c: rank 1, regret: none", "b: rank 2, regret: load 0.5"]
