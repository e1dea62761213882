"""Seeded maintenance runs in which anything happens, with the promises checked after each event."""

import random
from contextlib import suppress

from scheduler.exception import NoValidHost
from tests.base import host
from tests.planning.base import SCALE, group, two_nodes
from tests.runs.base import RunTestCase

MAX_HOSTS, MAX_PARALLEL = 2, 3


class RandomRunTest(RunTestCase):
    options = {"runs": {"max_attempts": 50}}

    def test_every_promise_holds(self):
        with self.assertNoLogs("scheduler"):  # A fault only pauses its run, which is resumed here.
            states = [self.play(seed) for seed in range(6 * SCALE)]
        self.assertGreater(states.count("done"), len(states) / 2, states)

    def play(self, seed):
        self.start_afresh()
        self.chance, self.count = random.Random(seed), 0
        self.names = [f"h{number}" for number in range(6)]
        sizes = {"numa": two_nodes(8), "pci": [{"kind": "a", "count": 3}], "monitored": False}
        self.add_hosts(*(host(name, 16, rack=f"r{number % 3}", **sizes) for number, name in enumerate(self.names)))
        for _ in range(16):
            self.arrive()
        self.start("maintenance", max_hosts=MAX_HOSTS, max_parallel=MAX_PARALLEL)
        handed_over, self.has_fenced = set(), False
        events = [self.end_a_move] * 12 + [self.finish_one] * 3 + [self.arrive, self.leave, self.pause, self.fence]
        for _ in range(3000):
            run = self.show()
            if run["state"] not in ("running", "paused"):
                break
            busy = {*self.where().values(), *self.moving().values()}
            self.assertEqual(set(), busy & {*run["ready"]}, seed)
            self.assertEqual(set(), handed_over - {*run["ready"], *run["finished"]}, seed)
            self.assertLessEqual(len(self.disabled()), MAX_HOSTS, seed)
            self.assertLessEqual(len(self.moving()), MAX_PARALLEL, seed)
            handed_over |= {*run["ready"]}
            self.chance.choice(events)()
        self.assertIn(run["state"], ("done", "failed"), (seed, run))
        self.assertEqual(run["state"] == "done", sorted(run["finished"]) == self.names, (seed, run))
        self.assertEqual(run["state"] == "failed", bool(run["stuck"]), (seed, run))
        self.assertEqual((set(), {}), (self.disabled(), self.moving()), seed)
        self.assertEqual([], self.call("audit")["breaches"], seed)
        return run["state"]

    def arrive(self):
        self.count += 1
        pair = f"pair{self.count // 2}"
        spec = self.chance.choice(
            [
                {},
                {"groups": group("affinity", name=f"with-{pair}")},
                {"groups": group("anti-affinity", "rack", f"apart-{pair}")},
                {"numa_nodes": 1},
                {"pci": [{"kind": "a"}]},
                {"availability_zone": f"nova:{self.chance.choice(self.names[1:])}"},
            ]
        )
        with suppress(NoValidHost):
            self.place(f"i{self.count}", {"vcpus": self.chance.choice([1, 2, 4]), "memory_mb": 512}, **spec)

    def leave(self):
        if ids := sorted(self.where()):
            self.call("release", kind="instance", id=self.chance.choice(ids))

    def end_a_move(self):
        if ids := sorted(self.moving()):
            self.move("revert" if self.chance.random() < 0.25 else "confirm", self.chance.choice(ids))

    def finish_one(self):
        self.finish(*self.show()["ready"][:1])

    def pause(self):
        self.control("pause" if self.show()["state"] == "running" and self.chance.random() < 0.3 else "resume")

    def fence(self):
        if not self.has_fenced and self.chance.random() < 0.3:
            self.has_fenced = True
            self.call("fence_host", host=self.names[0])
