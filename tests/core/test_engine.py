"""What the engine keeps between decisions never changes an answer."""

import random
from unittest import mock

import numpy as np
import testtools

from scheduler.engine import ranking
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.hosts import Hosts
from scheduler.model import Claim, HeldDevices, Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec
from tests.core import random_clouds


def compute_hosts(rng, count):
    hosts = (host for host in random_clouds.random_hosts(rng, count) if "topic" not in host)
    return [parse_host({name: value for name, value in host.items() if name != "up"}) for host in hosts]


class KeptAnswersTest(testtools.TestCase):
    def test_with_room_to_keep_everything(self):
        self.agree_with_a_fresh_engine(seed=1)

    def test_when_everything_kept_is_soon_dropped(self):
        for name, limit in [
            ("columns.MAX_CELLS", 12 * 4096),
            ("pipeline.MAX_CACHED_BYTES", 3 * 16384),
            ("queries.MAX_CACHED_SPEC_BYTES", 100),
            ("queries.MAX_SHAPES", 2),
            ("room_index.MAX_AMOUNTS", 2),
            ("criteria.ScoresSingly.max_scored_singly", 1),
        ]:
            with mock.patch(f"scheduler.engine.{name}", limit):
                self.agree_with_a_fresh_engine(seed=name)

    def agree_with_a_fresh_engine(self, seed):
        rng = random.Random(seed)
        fleet, groups, claims = Fleet(compute_hosts(rng, 12)), random_clouds.random_groups(rng), []
        engine = Engine(fleet)
        specs = [random_clouds.random_spec(rng, "instance", groups, [{"host": "h0"}]) for _ in range(12)]
        for step in range(200):
            chance = rng.random()
            if chance < 0.05:
                fleet.put(rng.choice(compute_hosts(rng, 30)))
            elif chance < 0.1:
                fleet.set_up(np.array([rng.random() < 0.8 for _ in range(fleet.size)]))
            elif chance < 0.12:
                fleet.set_penalties(np.array([rng.choice([0, 0, 1]) for _ in range(fleet.size)]))
            elif chance < 0.5 and claims:
                fleet.give_back(claims.pop(rng.randrange(len(claims))))
            request = Request("instance", str(step), parse_spec(rng.choice(specs)), near_host="h0")
            choice = engine.choose(request)
            self.assertEqual(Engine(fleet.copy()).choose(request), choice, (seed, step))
            if choice.claim:
                fleet.take(choice.claim)
                claims.append(choice.claim)


class RankingTest(testtools.TestCase):
    def test_the_best_rows_are_the_first_of_all_rows_on_any_scale(self):
        rng = np.random.default_rng(0)
        for _ in range(500):
            scale = rng.choice([1, 10**6, 10**9])
            scores = [(rng.integers(0, 3, 9) * scale + rng.integers(0, 2, 9)) * 1.0 for _ in range(rng.integers(0, 4))]
            eligible = rng.random(9) < 0.7
            if count := min(3, int(eligible.sum())):
                expected = ranking.all_rows(scores, eligible)[:count].tolist()
                self.assertEqual(expected, ranking.best_rows(scores, eligible, count))


class DeviceCountTest(testtools.TestCase):
    def test_an_overbooked_pool_hides_no_free_device_of_another(self):
        pools = [{"kind": "gpu", "count": 2, "numa_node": node} for node in (0, 1)]
        fleet = Fleet([parse_host({"host": "two pools", "pci": pools}), parse_host({"host": "none"})])
        fleet.take(Claim("instance", "imported", "two pools", {}, pci=(HeldDevices("gpu", 5, 0),)))
        hosts = Hosts(fleet)
        self.assertEqual([2, 0], hosts.free_devices("gpu").tolist())
        self.assertEqual([4, 0], hosts.installed_devices("gpu").tolist())

    def test_the_shortcut_for_wishes_gives_the_same_rows_or_none(self):
        rng, taken = np.random.default_rng(0), 0
        for _ in range(2000):
            score, eligible = rng.integers(-1, 6, 9) * 1.0, rng.random(9) < 0.8
            wishes = [(rng.random(9) < 0.8) * rng.choice([-5.0, 0, 3, 5, 5, 10]) for _ in range(rng.integers(1, 3))]
            count = int(rng.integers(1, 4))
            if rows := ranking.best_granting_all(score, wishes, eligible, count):
                self.assertEqual(ranking.all_rows([score, *wishes], eligible)[:count].tolist(), rows)
                taken += 1
        self.assertGreater(taken, 500)
