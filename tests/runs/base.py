"""Runs on a bare manager, with the test in the place of the hosts."""

from tests.base import host
from tests.planning.base import PlanningTestCase, member


class RunTestCase(PlanningTestCase):
    def fleet(self, vcpus=8, monitored=False, **guests):
        """For each host, what is on it: members, or the number of one-vCPU guests, which are named after the host."""
        self.add_hosts(*(host(name, vcpus, monitored=monitored) for name in guests))
        self.adopt(
            **{
                name: [member(f"{name}{number}") for number in range(held)] if isinstance(held, int) else held
                for name, held in guests.items()
            }
        )

    def start(self, goal, *hosts, **limits):
        self.run_id = self.call("start_run", goal=goal, hosts=list(hosts) or None, **limits)["id"]
        return self.run_id

    def show(self, id_=None):
        return self.call("show_run", id=id_ or self.run_id)

    def control(self, verb, id_=None, **args):
        self.call(f"{verb}_run", id=id_ or self.run_id, **args)

    def finish(self, *hosts):
        for name in hosts:
            self.call("finish_host", id=self.run_id, host=name)

    def moving(self):
        return {move["id"]: move["dest"] for move in self.call("list_moves")["moves"]}

    def confirm_all(self):
        """Confirm moves until none is under way. Returns the most that were at once."""
        most = 0
        while moves := self.call("list_moves")["moves"]:
            most = max(most, len(moves))
            self.call("confirm_move", kind=moves[0]["kind"], id=moves[0]["id"])
        return most

    def maintain_all(self):
        """Returns the waves."""
        waves = []
        self.confirm_all()
        while ready := self.show()["ready"]:
            self.assertEqual(set(), {*self.where().values()} & {*ready})
            waves.append(ready)
            self.finish(*ready)
            self.confirm_all()
        return waves

    def disabled(self):
        return {one["host"] for one in self.call("list_hosts")["hosts"] if not one["enabled"]}

    def pass_time(self, seconds, *heard):
        """With a scheduler listening, and heartbeats from these hosts."""
        while seconds > 0:
            self.clock.now += min(seconds, 20)
            seconds -= 20
            self.manager.handle([], from_bus=True)
            for name in heard:
                self.call("heartbeat", host=name)

    def assert_run(self, state, reason="", id_=None):
        run = self.show(id_)
        self.assertEqual(state, run["state"], run)
        self.assertIn(reason, run["reason"])
        return run

    def stuck(self):
        return {one["id"]: one["reason"] for one in self.show()["stuck"]}
