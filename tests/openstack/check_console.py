"""The console in Chromium, on the mirror of a real cloud."""

import re

from playwright.sync_api import expect

from tests.openstack.base import HOST, CloudTestCase
from tests.servers import wait_until
from tests.web.base import TOKEN
from tests.web.browser import Browsing


class ConsoleTest(Browsing, CloudTestCase):
    """`act` is the browser's here, not the cloud's."""

    def setUp(self):
        super().setUp()
        self.add_flavor("tiny")

    def open_console(self, address=""):
        self.sync()
        self.browse(f"http://127.0.0.1:{self.serve(api={'token': TOKEN}).port}")
        self.sign_in(address)

    def test_it_shows_names_flavors_and_the_mirror_s_age(self):
        self.add_flavor("very large", ram=99999)
        host = self.boot("<b>web</b>", "tiny")[HOST]
        self.open_console()
        expect(self.page.get_by_role("note")).to_contain_text(re.compile("cloud prod, read .* execute is off"))
        expect(self.main).to_contain_text("cells: all hosts are taken to share one")
        self.follow("Capacity", "Capacity")
        expect(self.main.get_by_role("row").filter(has_text="tiny")).to_contain_text("185")
        self.follow("very large", "Would it fit?")
        expect(self.main).to_contain_text("It does not fit")
        self.open(f"host?host={host}")
        self.follow("<b>web</b>", "<b>web</b>")
        expect(self.main).to_contain_text("of project shop")

    def test_a_maintenance_is_followed_through_nova_from_start_to_finish(self):
        self.configure(execute=True)
        server = self.boot_on("host1", "web")
        self.open_console("plan?goal=maintenance&hosts=host1")
        with self.cloud.live_migrations_held():
            self.act("Start the maintenance", "Nova will carry the moves out, in the cloud prod", "Start")
            self.expect_title("Run 1: maintenance")
            expect(self.column("moves", "Id")).to_have_text("web")
            dest = self.column("moves", "To").inner_text()
        expect(self.main.get_by_role("region", name="Ready for you").get_by_role("link")).to_have_text("host1")
        self.assertEqual((dest, "disabled"), (self.show(server)[HOST], self.services()["host1"]["status"]))
        self.assertEqual(
            [("live-migration", "host1", dest)],
            [(one["migration_type"], one["source_compute"], one["dest_compute"]) for one in self.migrations(server)],
        )
        self.act("Finish host1", "the maintenance is done", "Finish")
        expect(self.main.locator(".heading .badge")).to_have_text("done")
        wait_until(lambda: self.services()["host1"]["status"] == "enabled", "Nova to enable it", interval=0.2)
        self.open(f"host?host={dest}")
        expect(self.column("placements", "Id")).to_have_text("web")
