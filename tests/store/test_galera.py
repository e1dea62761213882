"""Workers that write to different nodes of a Galera cluster, whose locks each bind one node only."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from scheduler.db import schema
from scheduler.exception import NoValidHost
from scheduler.manager import Message
from tests.base import ADMIN, host
from tests.formats.released import load_released
from tests.servers import GaleraCluster
from tests.store.base import StoreTestCase


class GaleraTest(StoreTestCase):
    def test_a_database_upgrades_and_then_no_race_is_lost_and_no_read_is_stale(self):
        urls = self.enterContext(GaleraCluster()).fresh_urls()
        load_released(urls[0], "0001")
        workers = [self.new_worker(url) for url in urls]
        self.assertEqual([(schema.LATEST,)], self.query("SELECT version_num FROM alembic_version"))
        self.on(workers[0]).add_hosts(*(host(f"h{number}", 50, zone="new") for number in range(10)))
        spec = {"resources": {"vcpus": 1}, "availability_zone": "new"}

        def work(number):
            placed, worker, other = 0, workers[number], workers[number - 1]
            for batch in range(10):
                ids = [f"{number}-{batch}-{index}" for index in range(20)]
                messages = [Message("run_instance", {"instance_id": id_, "request_spec": spec}, ADMIN) for id_ in ids]
                handled = worker.handle(messages, from_bus=True)
                self.assertLessEqual({type(one.error) for one in handled.outcomes}, {type(None), NoValidHost})
                placed += sum(one.error is None for one in handled.outcomes)
                other.call("explain", {"kind": "instance", "id": ids[-1]})
                if handled.outbox_batch:
                    worker.outbox.settle([handled.outbox_batch.id])
                with contextlib.suppress(NoValidHost):
                    members = [{"id": f"member-{ids[0]}", "request_spec": spec}]
                    worker.call("schedule_cluster", {"cluster_id": ids[0], "members": members})
                    placed += 1
            return placed

        with ThreadPoolExecutor(3) as pool:
            self.assertEqual(500, sum(pool.map(work, range(3))))
        self.assert_audit_is_clean()

    def new_worker(self, url):
        self.connection = url
        return self.new_manager()
