"""Four workers take more requests than fit, while they, the database and the broker are killed.

The short form runs by default. SCHEDULER_TEST_FULL=1 sends 20,000 casts, and SCHEDULER_TEST_SEED picks other faults.
"""

import collections
import contextlib
import json
import os
import random
import time
import unittest

import psutil
import sqlalchemy
import testscenarios

from tests.rpc import sabotage
from tests.servers import MariaDB, PostgreSQL, RabbitMQ, Service, wait_until
from tests.servers.queues import QUEUE_OPTIONS, Queues, envelope, full_context

load_tests = testscenarios.load_tests_apply_scenarios

FULL = bool(os.environ.get("SCHEDULER_TEST_FULL"))
SEED = int(os.environ.get("SCHEDULER_TEST_SEED", "1"))
CASTS = 20_000 if FULL else 2_000
FAULTS = (["worker"] * 4 + ["database", "broker"]) * (3 if FULL else 1)
RACKS = 6
GROUP_SIZE = 8  # More than there are racks, so every group has members to refuse.
STALL_SECONDS = 150
# Kind: method, topic, resource, hosts, and each host's room for every 1,000 casts.
KINDS = {
    "instance": ("schedule_run_instance", "compute", "vcpus", 24, 50),
    "volume": ("create_volume", "volume", "gigabytes", 6, 50),
    "network": ("set_network_host", "network", "networks", 3, 20),
}


class Storm:
    """The fleet, the requests and what became of them. It judges by its own sums, not by the product's."""

    def __init__(self, test, database, queue_kind, broker, prelude=""):
        self.chance = random.Random(SEED)
        self.database, self.broker, self.queue_kind = database, broker, queue_kind
        self.bus_url, database_url = broker.fresh_url(), database.fresh_url()
        self.engine = sqlalchemy.create_engine(database_url, poolclass=sqlalchemy.NullPool)
        self.hosts = {}
        for _, topic, resource, count, room in KINDS.values():
            host = {"topic": topic, "resources": {resource: room * CASTS // 1000}}
            self.hosts |= {f"{topic}-{index}": {**host, "rack": f"r{index % RACKS}"} for index in range(count)}
        self.asked = dict(self._request(index) for index in range(CASTS * 95 // 100))
        rabbit = QUEUE_OPTIONS[queue_kind] | {"rabbit_interval_max": 2}
        options = {"database": {"connection": database_url}, "oslo_messaging_rabbit": rabbit}
        self.service = test.enterContext(
            Service(prelude, transport_url=self.bus_url, workers=4, batch_size=25, **options)
        )
        hosts = [{"host": name, "monitored": False, **host} for name, host in self.hosts.items()]
        with self.queues() as queues:
            for name, host in self.hosts.items():
                queues.declare(f"{host['topic']}.{name}")
            queues.send(envelope("register_host", {"host": host}, {"is_admin": True}) for host in hosts)
        wait_until(lambda: self.query("SELECT count(*) FROM services") == [(len(hosts),)], "the fleet")

    def _request(self, index):
        kind = self.chance.choices(list(KINDS), [7, 2, 1])[0]
        spec = {"resources": {KINDS[kind][2]: 1 if kind == "network" else self.chance.randint(1, 4)}}
        if kind == "instance" and index % 4 == 0:
            spec["groups"] = [{"name": f"g{index // (6 * GROUP_SIZE)}", "policy": "anti-affinity", "scope": "rack"}]
        return (kind, str(index)), spec

    def queues(self):
        return Queues(self.bus_url, self.queue_kind)

    def query(self, text):
        with self.engine.connect() as connection:
            return connection.exec_driver_sql(text).all()

    def blow(self, faults):
        keys = list(self.asked)
        for _ in range(CASTS - len(keys)):  # A duplicate comes close behind, so that two workers hold both at once.
            position = self.chance.randrange(len(keys))
            keys.insert(position + self.chance.randint(1, 60), keys[position])
        context = full_context()
        casts = [
            envelope(KINDS[kind][0], {f"{kind}_id": id_, "request_spec": self.asked[kind, id_]}, context)
            for kind, id_ in keys
        ]
        for wave, fault in enumerate(self.chance.sample(faults, len(faults))):
            decided = self.query("SELECT count(*) FROM placements")
            with self._workers_paused(), self.queues() as queues:
                self.broker.sync_declarations()  # No real host is here to declare a forgotten queue again.
                queues.send(casts[wave * CASTS // len(faults) : (wave + 1) * CASTS // len(faults)])
            # Strike once they are busy with this wave.
            wait_until(lambda: self.query("SELECT count(*) FROM placements") > decided, "work", interval=0.005)  # noqa: B023
            self._strike(fault)

    @contextlib.contextmanager
    def _workers_paused(self):
        wait_until(lambda: len(self._workers()) == 4, "the supervisor to replace the dead")
        workers = self._workers()
        for worker in workers:
            worker.suspend()
        yield
        for worker in workers:
            worker.resume()

    def _workers(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            return [one for one in self.service.worker_processes() if one.status() != psutil.STATUS_ZOMBIE]
        return []

    def _strike(self, fault):
        if fault == "worker":
            victims = self.chance.sample(self._workers(), 2)
            for worker in victims:
                worker.kill()
            wait_until(lambda: not set(victims) & set(self._workers()), "their deaths")
        else:
            server = self.database if fault == "database" else self.broker
            server.kill()
            time.sleep(self.chance.random())
            server.start()

    def settle(self, stall_seconds):
        """Wait until every id has an outcome and the outbox is empty, or nothing has moved for a long time."""
        seen, since = None, time.monotonic()
        while time.monotonic() - since < stall_seconds:
            state = self.query("SELECT (SELECT count(*) FROM placements), (SELECT count(*) FROM outbox)")
            if state == [(len(self.asked), 0)]:
                break
            if state != seen:
                seen, since = state, time.monotonic()
            time.sleep(0.2)

    def breaches(self):
        """Each promise that was broken, with examples."""
        found = collections.defaultdict(list)
        rows = self.query("SELECT kind, id, state, body FROM placements")
        outcomes = collections.Counter((kind, id_) for kind, id_, _, _ in rows)
        found["no single outcome"] = [key for key in self.asked if outcomes[key] != 1]
        placed = {
            (kind, id_): json.loads(body)["claim"]["host"] for kind, id_, state, body in rows if state == "placed"
        }
        told = self._hosts_told()
        found["not told once and alike"] = [key for key, host in placed.items() if told[key] != {(host, 1)}]
        found["told but not placed"] = [key for key in told if told[key] and key not in placed]

        free = {name: sum(host["resources"].values()) for name, host in self.hosts.items()}
        members = collections.Counter()
        for key, host in placed.items():
            free[host] -= sum(self.asked[key]["resources"].values())
            members.update((group["name"], self.hosts[host]["rack"]) for group in self.asked[key].get("groups", ()))
        found["overbooked"] = [name for name, amount in free.items() if amount < 0]
        found["group broken"] = [member for member, count in members.items() if count > 1]
        # Nothing is released, so a host that could take a refused request now could have taken it then.
        found["refused with room"] = [
            (key, name)
            for key in outcomes.keys() - placed.keys()
            for name, host in self.hosts.items()
            if host["topic"] == KINDS[key[0]][1]
            and free[name] >= sum(self.asked[key]["resources"].values())
            and not any(members[group["name"], host["rack"]] for group in self.asked[key].get("groups", ()))
        ]
        found["left in the outbox"] = self.query("SELECT topic, host, size FROM outbox")
        found["dead letters"] = self.query("SELECT body FROM set_aside")
        if (audit := self.service.cli("audit")).returncode:
            found["audit"] = [audit.stdout[:500] + audit.stderr[:500]]
        self.placed = len(placed)
        return {promise: examples[:3] for promise, examples in found.items() if examples}

    def _hosts_told(self):
        told = collections.defaultdict(set)
        with self.queues() as queues:
            for name, host in self.hosts.items():
                for _, fields in queues.take(f"{host['topic']}.{name}"):
                    placement = fields["args"]["placement"]
                    told[placement["kind"], placement["id"]].add((name, placement["generation"]))
        return told


class FaultTest(unittest.TestCase):
    scenarios = [
        ("mariadb, quorum queues", {"server": MariaDB, "kind": "quorum"}),
        ("postgresql, durable classic queues", {"server": PostgreSQL, "kind": "durable"}),
    ]

    def test_every_promise_holds(self):
        storm = Storm(self, self.enterContext(self.server()), self.kind, self.enterContext(RabbitMQ()))

        storm.blow(FAULTS)
        storm.settle(STALL_SECONDS)

        self.assertEqual({}, storm.breaches(), storm.service.log[-3000:])
        self.assertTrue(CASTS / 2 < storm.placed < len(storm.asked) * 0.9, storm.placed)
        self.assertEqual(0, storm.service.stop())


class FaultTestCanFailTest(unittest.TestCase):
    def storm(self, damage):
        return Storm(self, PostgreSQL.shared(), "durable", RabbitMQ.shared(), sabotage.prelude(damage))

    def test_without_the_guard_hosts_are_overbooked_and_groups_broken(self):
        storm = self.storm(sabotage.take_out_the_guard)
        (storm.service.home / "go").touch()
        storm.blow(["worker"])
        storm.settle(STALL_SECONDS)
        self.assertLessEqual({"overbooked", "group broken", "audit"}, storm.breaches().keys())

    def test_acknowledging_on_receipt_loses_requests(self):
        storm = self.storm(sabotage.acknowledge_on_receipt)
        storm.blow(["worker"] * 2)
        with storm.queues() as queues:
            wait_until(lambda: not queues.depth("scheduler"), "an empty queue")
        storm.settle(5)
        self.assertIn("no single outcome", storm.breaches())
