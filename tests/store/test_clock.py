"""A clock that was wrong for a moment leaves no trace."""

from scheduler.manager import Message
from tests.base import ADMIN, host
from tests.store.base import StoreTestCase


class ClockTest(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(*(host(name) for name in ("live", "silent", "last heard in the jump")))
        self.run_for(50, "live", "last heard in the jump")

    def run_for(self, seconds, *beating):
        for _ in range(seconds):
            self.clock.now += 1
            self.manager.handle([Message("heartbeat", {"host": name}, ADMIN) for name in beating], from_bus=True)

    def up(self):
        return [one["host"] for one in self.call("list_hosts")["hosts"] if one["up"]]

    def assert_hosts_go_down_on_time(self):
        self.run_for(10, "live")
        self.assertEqual(["live", "last heard in the jump"], self.up())
        self.run_for(52, "live")
        self.assertEqual(["live"], self.on(self.new_manager()).up())

    def test_after_two_seconds_an_hour_ahead(self):
        self.clock.now += 3600
        self.run_for(2, "live", "last heard in the jump")
        self.clock.now -= 3600
        self.assert_hosts_go_down_on_time()

    def test_after_it_is_set_back_an_hour_for_good(self):
        self.clock.now -= 3600
        self.run_for(2, "live", "last heard in the jump")
        self.assert_hosts_go_down_on_time()

    def test_a_cast_committed_in_the_jump_does_not_wait_for_the_hour(self):
        self.clock.now += 3600
        self.run_for(1, "live")
        self.place("x")
        self.clock.now -= 3600
        self.assertEqual(1, len(self.casts()))
