"""Four workers take more requests than fit, while they, the database and the broker are killed."""

import time
import unittest

import testscenarios

from tests.rpc import sabotage
from tests.rpc.storm import ROUNDS, STALL_SECONDS, Storm
from tests.servers import MariaDB, PostgreSQL, RabbitMQ, wait_until

load_tests = testscenarios.load_tests_apply_scenarios


def kill_two_workers(storm):
    victims = storm.chance.sample(storm.workers(), 2)
    for worker in victims:
        worker.kill()
    wait_until(lambda: not set(victims) & set(storm.workers()), "their deaths")


def crash(server):
    def fault(storm):
        server.kill()
        time.sleep(storm.chance.random())
        server.start()

    return fault


class FaultTest(unittest.TestCase):
    scenarios = [
        ("mariadb, quorum queues", {"server": MariaDB, "kind": "quorum"}),
        ("postgresql, durable classic queues", {"server": PostgreSQL, "kind": "durable"}),
    ]

    def test_every_promise_holds(self):
        database, broker = self.enterContext(self.server()), self.enterContext(RabbitMQ())
        storm = Storm(self, [database.fresh_url()], self.kind, broker, workers=4)

        storm.blow([*[kill_two_workers] * 4, crash(database), crash(broker)] * ROUNDS)

        storm.assert_every_promise_holds()


class FaultTestCanFailTest(unittest.TestCase):
    def storm(self, damage):
        return Storm(self, [PostgreSQL.shared().fresh_url()], "durable", RabbitMQ.shared(), sabotage.prelude(damage), 4)

    def test_without_the_guard_hosts_are_overbooked_and_groups_broken(self):
        storm = self.storm(sabotage.take_out_the_guard)
        (storm.services[0].home / "go").touch()
        storm.blow([kill_two_workers])
        storm.settle(STALL_SECONDS)
        self.assertLessEqual({"overbooked", "group broken", "audit"}, storm.breaches().keys())

    def test_acknowledging_on_receipt_loses_requests(self):
        storm = self.storm(sabotage.acknowledge_on_receipt)
        storm.blow([kill_two_workers] * 2)
        with storm.queues() as queues:
            wait_until(lambda: not queues.depth("scheduler"), "an empty queue")
        storm.settle(5)
        self.assertIn("no single outcome", storm.breaches())
