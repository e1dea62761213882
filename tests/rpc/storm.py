"""More requests than fit, sent in waves with a fault in each, and a check of every promise afterwards.

SCHEDULER_TEST_FULL=1 sends 20,000 casts in place of 2,000, and SCHEDULER_TEST_SEED picks other requests and faults.
"""

import collections
import contextlib
import json
import os
import random
import time

import psutil
import sqlalchemy

from tests.servers import Service, wait_until
from tests.servers.queues import QUEUE_OPTIONS, Queues, envelope, full_context

FULL = bool(os.environ.get("SCHEDULER_TEST_FULL"))
SEED = int(os.environ.get("SCHEDULER_TEST_SEED", "1"))
CASTS = 20_000 if FULL else 2_000
ROUNDS = 3 if FULL else 1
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

    def __init__(self, test, database_urls, queue_kind, broker, prelude="", workers=1, rabbit_options=None):
        """Starts a service with that many workers on each of `database_urls`, which all lead to one database."""
        self._test = test
        self.chance = random.Random(SEED)
        self.broker, self.queue_kind = broker, queue_kind
        self.bus_url = broker.fresh_url()
        self.engine = sqlalchemy.create_engine(database_urls[0], poolclass=sqlalchemy.NullPool)
        self.hosts = {}
        for _, topic, resource, count, room in KINDS.values():
            host = {"topic": topic, "resources": {resource: room * CASTS // 1000}}
            self.hosts |= {f"{topic}-{index}": {**host, "rack": f"r{index % RACKS}"} for index in range(count)}
        self.asked = dict(self._request(index) for index in range(CASTS * 95 // 100))
        rabbit = QUEUE_OPTIONS[queue_kind] | {"rabbit_interval_max": 2} | (rabbit_options or {})
        options = {"transport_url": self.bus_url, "workers": workers, "batch_size": 25, "oslo_messaging_rabbit": rabbit}
        self.services = [
            test.enterContext(Service(prelude, database={"connection": url}, **options)) for url in database_urls
        ]
        self._sent = set()
        hosts = [{"host": name, "monitored": False, **host} for name, host in self.hosts.items()]
        with self.queues() as queues:
            for name, host in self.hosts.items():
                queues.declare(f"{host['topic']}.{name}")
            queues.send(envelope("register_host", {"host": host}, {"is_admin": True}) for host in hosts)
        wait_until(lambda: self.query("SELECT count(*) FROM services") == [(len(hosts),)], "the fleet")

    def _request(self, index):
        kind = self.chance.choices(list(KINDS), [7, 2, 1])[0]
        spec = {"resources": {KINDS[kind][2]: 1 if kind == "network" else self.chance.randint(1, 4)}}
        # Members that come close together race, and those that come far apart meet a worker's cached group.
        groups = {0: f"close{index // (6 * GROUP_SIZE)}", 2: f"apart{index // 4 % (CASTS // (6 * GROUP_SIZE))}"}
        if kind == "instance" and index % 4 in groups:
            spec["groups"] = [{"name": groups[index % 4], "policy": "anti-affinity", "scope": "rack"}]
        return (kind, str(index)), spec

    def queues(self):
        return Queues(self.bus_url, self.queue_kind)

    def query(self, text):
        def attempt():
            with contextlib.suppress(sqlalchemy.exc.OperationalError), self.engine.connect() as connection:
                return [connection.exec_driver_sql(text).all()]
            return None

        return wait_until(attempt, f"a database that answers {text!r}", STALL_SECONDS, 0.2)[0]

    def blow(self, faults):
        """Each fault is called with the storm, while the workers are busy with a wave."""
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
                part = slice(wave * CASTS // len(faults), (wave + 1) * CASTS // len(faults))
                queues.send(casts[part])
                self._sent.update(keys[part])
            wait_until(lambda: self.query("SELECT count(*) FROM placements") > decided, "work", interval=0.005)  # noqa: B023
            fault(self)

    def wait_for_outcomes(self):
        """Of all that was sent so far. A fault calls it to show that work goes on while a server is down."""
        wanted = [(len(self._sent),)]
        try:
            wait_until(lambda: self.query("SELECT count(*) FROM placements") == wanted, "outcomes", STALL_SECONDS, 0.2)
        except TimeoutError:
            self._test.fail(f"Requests got no outcome.\n{self.log}")

    @property
    def log(self):
        return "\n".join(service.log[-3000:] for service in self.services)

    def assert_every_promise_holds(self):
        self.settle(STALL_SECONDS)
        self._test.assertEqual({}, self.breaches(), self.log)
        self._test.assertTrue(CASTS / 2 < self.placed < len(self.asked) * 0.9, self.placed)
        self._test.assertEqual({0}, {service.stop() for service in self.services})

    @contextlib.contextmanager
    def _workers_paused(self):
        count = sum(service.workers for service in self.services)
        wait_until(lambda: len(self.workers()) == count, "the supervisor to replace the dead")
        workers = self.workers()
        for worker in workers:
            worker.suspend()
        yield
        for worker in workers:
            worker.resume()

    def workers(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            processes = [one for service in self.services for one in service.worker_processes()]
            return [one for one in processes if one.status() != psutil.STATUS_ZOMBIE]
        return []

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
        found["dead letters"] = self.query("SELECT body FROM dead_letters")
        if (audit := self.services[0].cli("audit")).returncode:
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
