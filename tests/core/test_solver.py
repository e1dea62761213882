import random

import testtools

from scheduler.solver import Candidate, Constraint, Solver


class SolverTest(testtools.TestCase):
    def test_agrees_with_brute_force_when_scores_tie_often(self):
        for seed in range(300):
            rng = random.Random(seed)
            weights = [rng.choice([0, 1, 1, 2]) for _ in range(rng.randint(0, 4))]
            candidates = [
                Candidate(str(index), {"ok": rng.random() < 0.7, "scores": [rng.randint(0, 2) / 2 for _ in weights]})
                for index in range(rng.randint(0, 12))
            ]
            solver = Solver(candidates)
            for at, weight in enumerate(weights):
                solver.add_constraint(Constraint(str(at), score=lambda one, at=at: one["scores"][at], weight=weight))
            solver.add_constraint(Constraint("hard", admits=lambda one: one["ok"]))
            valid = [one for one in candidates if one["ok"]]

            def regret(one, valid=valid, weights=weights):
                regrets = [
                    weight * (max(other["scores"][at] for other in valid) - one["scores"][at])
                    for at, weight in enumerate(weights)
                ]
                return max(regrets, default=0), sum(regrets)

            self.assertEqual(sorted(valid, key=regret), list(solver.get_solutions_iterator()), seed)

    def test_is_lazy_and_leaves_a_trace(self):
        solver = Solver(Candidate(name, {"free": free}) for name, free in [("a", 0), ("b", 2), ("c", 4)])
        solver.add_constraint(Constraint("room", lambda one: one["free"] > 0, lambda one: 1 - 1 / one["free"]))
        solutions = solver.get_solutions_iterator()
        self.assertEqual([], solver.trace)
        self.assertEqual("c", next(solutions).name)
        self.assertEqual(["a: refused by room", "c: rank 1, regret: none"], solver.trace)
        next(solutions)
        self.assertEqual("b: rank 2, regret: room 0.25", solver.trace[-1])

    def test_a_score_off_the_scale_is_an_error(self):
        for score in (-1, 2, float("nan")):
            solver = Solver([Candidate("a")])
            solver.add_constraint(Constraint("wild", score=lambda _, score=score: score))
            self.assertIn("wild", str(self.assertRaises(ValueError, list, solver.get_solutions_iterator())))
