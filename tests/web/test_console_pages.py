"""Search, projects, pools, history and the audit; and what must hold on every page."""

import csv
import datetime
from contextlib import suppress
from urllib.parse import urlencode

from playwright.sync_api import expect

from scheduler.exception import NoValidHost
from scheduler.manager import Message
from tests.base import ALICE, host
from tests.web import fleets
from tests.web.browser import ConsoleTestCase
from tests.web.fleets import guest

DAY = 24 * 3600
MARKUP = "=<script>document.title='ran'</script><img src=x onerror=alert(1)> #?&%,'\""
LONG_NAME = "overcloud-novacompute-{}.localdomain"


class ReportsTest(ConsoleTestCase):
    def test_search_leads_to_an_instance_a_host_and_a_project(self):
        self.add_hosts(host("shop-host"))
        self.add_guests(guest("shop-db", "shop-host", project="webshop"), guest("other", "shop-host"))
        self.sign_in()
        for name in ("shop-db", "shop-host", "webshop"):
            self.page.get_by_role("searchbox", name="Search").fill("SHOP")
            self.page.keyboard.press("Enter")
            expect(self.column("placements", "Id")).to_have_text(["shop-db"])
            self.expect_title("Search for “SHOP”")
            self.follow(name, name)

    def test_the_project_nearest_its_quota_comes_first(self):
        self.add_hosts(host("a", 64))
        self.add_guests(*(guest(name, "a", 6, name) for name in ("free", "roomy", "tight")))
        self.call("set_project", project="roomy", quota={"vcpus": 60})
        self.call("set_project", project="tight", quota={"vcpus": 8, "instances": 10})
        self.sign_in("projects")
        expect(self.column("projects", "Nearest limit")).to_have_text(["75%vCPUs", "10%vCPUs", "no quota"])
        expect(self.column("projects", "vCPUs")).to_have_text(["6 of 8", "6 of 60", "6"])
        self.follow("tight", "tight")
        expect(self.main.locator(".tile")).to_have_text(["Instances1Quota: 10", "vCPUs6Quota: 8"])

    def test_a_pool_shows_its_trend_and_the_day_that_it_runs_out(self):
        self.add_hosts(host("a", 100))
        for day in range(5):
            self.place(f"i{day}", {"vcpus": 10})
            self.clock.now += DAY
        self.add_hosts(host("g", pool="new"))
        self.sign_in("pools")
        end = datetime.datetime.fromtimestamp(self.clock.now + 5 * DAY)
        vcpus = self.main.locator(".trends section").first
        expect(vcpus).to_contain_text(f"Runs out {end.day} {end:%b %Y}")
        expect(vcpus).to_contain_text("50 of 100 · +10 a day")
        expect(vcpus.get_by_role("img", name="From 0 to 50 in 5 days")).to_be_visible()
        expect(self.main).to_contain_text("A trend needs 3 days of history, and this pool has 0")

    def test_the_history_is_newest_first_and_pages_and_filters(self):
        self.add_hosts(host("a", 64))
        for number in range(60):
            self.place(f"i{number}", context=ALICE)
        self.call("release", kind="instance", id="i3", reason="unpaid")
        self.sign_in("history")
        what = self.column("events", "What")
        expect(what.first).to_have_text("instance i3 released")
        self.follow("Older", "History")
        expect(what.last).to_have_text("host a added")
        self.follow("Newer", "History")
        expect(what).to_have_count(50)
        self.submit("With the id or name", "i3")
        expect(self.column("events", "Why")).to_have_text(["unpaid", ""])

    def test_the_audit_s_findings_link_to_their_subjects(self):
        self.add_hosts(host("a"))
        self.sign_in("audit")
        expect(self.main).to_contain_text("All is well")
        self.add_guests(guest("big", "a", 12))
        self.manager.handle([Message("relase", {}, ALICE, is_call=False)])
        self.button("Refresh").click()
        expect(self.column("findings", "Finding")).to_have_text(
            [one["detail"] for one in self.call("audit")["breaches"]]
        )
        expect(self.column("messages", "Method")).to_have_text("relase")
        self.follow("a", "a")


class EveryPageTest(ConsoleTestCase):
    def test_users_text_stays_text(self):
        odd = dict.fromkeys(("host", "zone", "rack", "pool"), MARKUP) | {"labels": {MARKUP: MARKUP}}
        self.add_hosts(odd | {"resources": {MARKUP: 1}})
        spec = {"resources": {MARKUP: 1}, "pool": MARKUP}
        self.call("run_instance", {"project_id": MARKUP, "user_id": MARKUP}, instance_id=MARKUP, request_spec=spec)
        with suppress(NoValidHost):
            self.call("run_instance", instance_id="second", request_spec=spec)
        self.sign_in()
        self.main.locator(".square").hover()
        expect(self.page.get_by_role("tooltip")).to_contain_text(MARKUP)
        self.button("Copy table").click()
        [row] = csv.DictReader(self.clipboard().splitlines(), delimiter="\t")
        self.assertEqual(f"'{MARKUP}", row["host"])
        self.main.locator(".square").click()
        self.act("Disable", f"Disable {MARKUP}?", reason=MARKUP)
        self.follow("Plan a drain", "Plan")
        expect(self.column("stuck", "On")).to_have_text(MARKUP)
        self.act("Start the drain", MARKUP, "Start", reason=MARKUP)
        self.expect_title("Run 1: drain")
        for page, query in [
            *((name, {}) for name in ("fleet", "decisions", "projects", "pools", "history")),
            ("run", {"id": 1}),
            ("host", {"host": MARKUP}),
            ("project", {"project": MARKUP}),
            ("search", {"text": MARKUP}),
            ("decision", {"kind": "instance", "id": "second"}),
            ("decision", {"kind": "instance", "id": MARKUP}),
            ("fleet", {"zone": f"{MARKUP}!"}),
        ]:
            self.open(f"{page}?{urlencode(query)}")
            expect(self.main).to_contain_text(MARKUP)
            expect(self.main).not_to_contain_text("cannot be shown")
            expect(self.main.locator("script, img")).to_have_count(0)

    def test_long_names_are_whole_at_375_px_and_in_large_text(self):
        fleets.populate(self.call, LONG_NAME)
        first, rack = LONG_NAME.format(1), "west/r3"
        self.call("start_run", goal="maintenance", hosts=[LONG_NAME.format(2), LONG_NAME.format(10)])
        self.sign_in()
        expect(self.main.locator(".square span")).to_have_text([LONG_NAME.format(n + 1) for n in range(12)])
        for address in [
            *("runs", "run?id=1", "capacity", "fit?ask=yes&vcpus=99", "decisions", "projects", "pools", "history"),
            *("audit", "fleet", "search?text=o", "project?project=shop", f"host?host={first}"),
            *(f"plan?goal={goal}&hosts={rack}" for goal in ("drain", "maintenance")),
            f"decision?kind=instance&id={fleets.REFUSED_ID}",
        ]:
            self.open(address)
            expect(self.main).not_to_contain_text("cannot be shown")
            for width, text_size in [(375, "100%"), (375, "200%"), (768, "100%"), (1200, "100%"), (1360, "200%")]:
                self.page.set_viewport_size({"width": width, "height": 800})
                self.page.evaluate("(size) => document.documentElement.style.fontSize = size", text_size)
                self.assert_nothing_is_cut(f"{address} at {width} px and {text_size}")
