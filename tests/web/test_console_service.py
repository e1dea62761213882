"""The console on a real `scheduler serve`: with agents, through outages, and behind a proxy."""

import shutil
import unittest

from playwright.sync_api import expect

from scheduler.frontends.web.client import HttpClient
from tests.agent.processes import Agent
from tests.base import host
from tests.servers import PostgreSQL, Service, wait_until
from tests.web.base import TOKEN
from tests.web.browser import CHROMIUM, Browsing
from tests.web.fleets import guest
from tests.web.tls_proxy import tls_proxy


@unittest.skipUnless(CHROMIUM, "needs the chromium package")
class ServiceTest(Browsing, unittest.TestCase):
    def serve(self, **options):
        self.service = self.enterContext(Service(api={"token": TOKEN}, **options))
        self.client = HttpClient(f"http://127.0.0.1:{self.service.port}", TOKEN)

    def call(self, method, **args):
        return self.client.call(method, args)

    def test_a_maintenance_with_real_agents_from_start_to_finish(self):
        self.serve()
        size = self.service.home / "size.json"
        size.write_text('{"rack": "r1", "resources": {"vcpus": 8}}')
        configuration = f"[api]\nurl = {self.client.url}\ntoken = {TOKEN}\n"
        agents = {name: self.enterContext(Agent.noting(configuration, name, "--host-file", size)) for name in "ab"}
        self.browse(self.client.url)
        wait_until(lambda: self.call("status")["topics"]["compute"]["up"] == 2, "the hosts to register")
        self.call("import_placements", placements=[guest(f"on-{name}", name, 2) for name in agents])
        for agent in agents.values():
            agent.switch("hold", True)
        state, ready = self.main.locator(".heading .badge"), self.main.get_by_role("region", name="Ready for you")

        self.sign_in("plan?goal=maintenance&hosts=r1")
        expect(self.main).to_contain_text("2 hosts can be maintained in 2 waves")
        self.act("Start the maintenance", "a wave at a time", "Start", reason="new kernel")
        self.expect_title("Run 1: maintenance")
        first = self.column("moves", "From").inner_text()
        [second] = agents.keys() - {first}
        expect(self.main.get_by_role("region", name="Being emptied")).to_contain_text(f"{first}25%")
        self.act("Pause", "begin no more moves")
        expect(state).to_have_text("paused")
        for agent in agents.values():
            agent.switch("hold", False)
        expect(self.main.locator(".counts")).to_contain_text("1 done")
        expect(ready.get_by_role("link")).to_have_count(0)
        self.act("Resume", "begin moves again")
        for done, name in enumerate((first, second)):
            expect(ready.get_by_role("link")).to_have_text([name])
            expect(self.main.get_by_role("progressbar")).to_have_attribute("aria-valuenow", str(done))
            self.assertEqual([], self.call("list_placements", host=name)["placements"])
            self.act(f"Finish {name}", "the maintenance is done", "Finish")
        expect(state).to_have_text("done")
        expect(self.main).to_contain_text("2 of 2 hosts finished")
        self.assertEqual([("move", f"on-{first}")], agents[second].work())
        self.assertEqual([("move", "on-a"), ("move", "on-b")], sorted(agents[first].work()))
        self.assertEqual([True, True], [one["enabled"] for one in self.call("list_hosts")["hosts"]])
        self.assertEqual("new kernel", self.call("list_events", kind="run", id=1)["events"][0]["reason"])

    def test_a_database_outage_is_shown_over_the_old_data_and_ends_by_itself(self):
        database = self.enterContext(PostgreSQL())
        self.serve(database={"connection": database.fresh_url()})
        self.call("import_hosts", hosts=[host("old")], static=True)
        self.browse(self.client.url)
        self.sign_in()
        database.stop()
        self.button("Refresh").click()
        expect(self.main.get_by_role("alert")).to_contain_text("Out of date")
        expect(self.main.get_by_role("alert")).to_contain_text("database")
        expect(self.column("hosts", "Host")).to_have_text(["old"])
        database.start()
        expect(self.main.get_by_role("alert")).to_have_count(0)
        self.call("import_hosts", hosts=[host("new")], static=True)
        self.button("Refresh").click()
        expect(self.column("hosts", "Host")).to_have_text(["new", "old"])

    def test_a_paused_service_gives_an_error_in_place_of_the_old_page(self):
        self.serve()
        self.call("import_hosts", hosts=[host("a")], static=True)
        self.browse(self.client.url)
        self.sign_in()
        with self.service.frozen():
            self.follow("Capacity", "This page cannot be shown")
            expect(self.main.get_by_role("alert")).to_contain_text("The scheduler does not answer")
        self.expect_title("Capacity")

    @unittest.skipUnless(shutil.which("openssl"), "needs the openssl package")
    def test_behind_a_tls_proxy_under_a_path(self):
        self.serve()
        self.call("import_hosts", hosts=[host("a")], static=True)
        url = self.enterContext(tls_proxy(self.service.port, "/tools/scheduler", self.service.home))
        self.browse(url, ignore_https_errors=True)
        self.sign_in()
        self.follow("a", "a")
        self.act("Disable", "Disable a?")
        self.assertFalse(self.call("show_host_resources", host="a")["enabled"])
        self.page.reload()
        expect(self.main.locator(".badge")).to_have_text("disabled")
        expect(self.page.get_by_role("banner")).to_have_css("background-color", "rgb(18, 35, 59)")
        self.service.kill()
        self.button("Refresh").click()
        expect(self.main.get_by_role("alert")).to_contain_text("The scheduler does not answer")
