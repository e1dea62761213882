"""A long search holds up no placement in the running service."""

import unittest

from benchmarks import planning_cases
from scheduler.client import SchedulerClient
from tests.base import ADMIN
from tests.servers import RabbitMQ, Service, wait_until

# Marks when one phase of a search begins and ends, and gives that phase all the budget that it could want.
PRELUDE = """
from pathlib import Path
from scheduler.cmd import serve

def mark(mode, choose=serve._choose_concurrency):
    choose(mode)
    from scheduler.planning.budget import Budget
    from scheduler.planning.solvers.{module} import {owner} as owner

    def run(self, budget, real=owner.{method}):
        Path("began").touch()
        real(self, Budget(3600, budget))
        Path("ended").touch()

    owner.{method} = run

serve._choose_concurrency = mark
"""


class SearchInServiceTest(unittest.TestCase):
    def check(self, mode, **phase):
        url = RabbitMQ.shared().fresh_url()
        hosts, members = planning_cases.planted(38, fill=1)  # 60 members that leave no room at all.
        service = Service(PRELUDE.format(**phase), transport_url=url, concurrency=mode)
        self.addCleanup(service.close)
        service.start()
        self.addCleanup(service.kill)
        with SchedulerClient.connect(url, ADMIN) as client:
            client.call("import_hosts", hosts=[*hosts, {"host": "disks", "topic": "volume"}], static=True)
            client.cast("schedule_cluster", cluster_id="hard", members=members)
            wait_until((service.home / "began").exists, "the search to begin")
            for number in range(5):
                self.assertEqual("disks", client.create_volume(number, {"resources": {"gigabytes": 1}})["host"])
        self.assertFalse((service.home / "ended").exists())

    def test_threads_place_during_local_search(self):
        self.check("threading", module="local_search", owner="LocalSearch", method="run")

    def test_threads_place_while_the_solver_runs(self):
        self.check("threading", module="sat", owner="SatModel", method="solve")

    def test_eventlet_places_during_local_search(self):
        self.check("eventlet", module="local_search", owner="LocalSearch", method="run")

    def test_eventlet_places_while_the_solver_runs(self):
        self.check("eventlet", module="sat", owner="SatModel", method="solve")
