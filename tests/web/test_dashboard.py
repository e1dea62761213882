"""The dashboard in real Chromium, against a live `scheduler serve`."""

import re
import shlex
import shutil
import unittest
from contextlib import suppress

from playwright.sync_api import expect, sync_playwright

from scheduler.exception import NoValidHost, OverQuota
from scheduler.frontends.web.client import HttpClient
from tests.servers import Service
from tests.web import fleets
from tests.web.base import TOKEN

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000
MARKUP = "<script>document.title='ran'</script><img src=x onerror=alert(1)> #?&%'\""


@unittest.skipUnless(CHROMIUM, "needs the chromium package")
class BrowserTestCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.service = cls.enterClassContext(Service(api={"token": TOKEN}))
        cls.client = HttpClient(f"http://127.0.0.1:{cls.service.port}", TOKEN)
        cls.browser = cls.enterClassContext(sync_playwright()).chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        cls.addClassCleanup(cls.browser.close)
        expect.set_options(timeout=PATIENCE_MS)

    def setUp(self):
        self.page = self.enterContext(self.browser.new_context()).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.main = self.page.get_by_role("main")
        faults = []
        self.page.on("pageerror", faults.append)
        # The browser also logs each answer that is not a 200, such as a refusal.
        self.page.on("console", lambda line: "status of 4" in line.text or faults.append(line.text))
        self.page.on("request", lambda request: request.url.startswith(self.client.url) or faults.append(request.url))
        self.addCleanup(lambda: self.assertEqual([], faults))

    def open(self, address="", token=TOKEN):
        self.page.goto(f"{self.client.url}/#/{address}")
        self.page.get_by_label("API token").fill(token)
        self.page.keyboard.press("Enter")

    def follow(self, name, title):
        self.page.get_by_role("link", name=name, exact=True).first.click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)

    def submit(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)
        self.page.get_by_label(label, exact=True).press("Enter")


class SmallFleetTest(BrowserTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        fleets.populate(cls.client.call)
        with suppress(NoValidHost):
            cls.client.call("run_instance", {"instance_id": fleets.REFUSED_ID, "request_spec": fleets.REFUSED_SPEC})
        odd = dict.fromkeys(("host", "zone", "rack"), MARKUP) | {"labels": {MARKUP: MARKUP}, "monitored": False}
        cls.client.call("register_host", {"host": odd | {"topic": "volume", "resources": {MARKUP: 1}}})
        cls.client.call("create_volume", {"volume_id": MARKUP, "request_spec": {"resources": {MARKUP: 1}}})
        with suppress(NoValidHost):
            cls.client.call("create_volume", {"volume_id": "second", "request_spec": {"resources": {MARKUP: 1}}})

    def test_find_a_refusal_read_its_cause_and_try_a_fix(self):
        self.open()
        self.follow("Decisions", "Decisions")
        self.submit("Id", fleets.REFUSED_ID)
        expect(self.main.locator("tbody tr")).to_have_count(1)
        self.follow(fleets.REFUSED_ID, fleets.REFUSED_ID)
        stages = self.main.locator(".funnel li")
        expect(stages.nth(1)).to_have_text(re.compile(r"In another zone.*6 left"))
        expect(stages.last).to_have_text(re.compile(r"Too little memory free.*0 left"))
        expect(self.main.locator(".fixes")).to_contain_text("enable node-02")
        self.submit("Host", "node-03")
        expect(self.main.locator(".verdict")).to_contain_text(re.compile("node-03.*down"))
        self.follow("Try it", "Would it fit?")
        expect(self.main).to_contain_text("It fits")

    def test_a_refusal_by_quota_shows_its_cause_and_its_fix(self):
        self.client.call("set_project", {"project": "capped", "quota": {"vcpus": 0}})
        with suppress(OverQuota):
            args = {"instance_id": "over", "request_spec": {"resources": {"vcpus": 1}}}
            self.client.call("run_instance", args, {"project_id": "capped"})
        self.open("decisions")
        self.follow("over", "over")
        expect(self.main).to_contain_text("over its quota of vcpus")
        expect(self.main.locator(".fixes")).to_contain_text("raise the quota of project capped to 1 vcpus")

    def test_markup_in_names_and_labels_shows_as_text(self):
        def assert_is_text(selector):
            expect(self.main.locator(selector).first).to_contain_text(MARKUP)
            expect(self.main.locator("script, img")).to_have_count(0)

        self.open("fleet?topic=volume")
        self.main.locator(".square").hover()
        for selector in (".square", ".rack-name", ".zone h2", ".tip"):
            assert_is_text(selector)
        self.main.locator(".square").click()
        assert_is_text("section:has(h2:text('Labels')) dd")
        self.follow("Preview a drain", "Drain")
        assert_is_text("tbody")
        self.follow("Decisions", "Decisions")
        assert_is_text("tbody")
        self.follow("second", "second")
        assert_is_text(".funnel")
        self.follow(MARKUP, MARKUP)

    def test_a_wrong_token_shows_no_data_and_signing_out_forgets_the_right_one(self):
        self.open(token="wrong")
        expect(self.page.get_by_role("alert")).to_contain_text("refused")
        self.submit("API token", TOKEN)
        expect(self.main.locator(".square")).to_have_count(12)
        self.page.get_by_role("button", name="Sign out").click()
        self.page.reload()
        expect(self.page.get_by_label("API token")).to_be_visible()

    def test_the_map_filters_and_works_by_keyboard(self):
        self.open()
        self.submit("Find", "SSD=false")
        expect(self.main.locator(".square span")).to_have_text(["node-05", "node-11"])
        self.submit("Find", "")
        expect(self.main.locator(".square")).to_have_count(12)
        for key in ["Tab"] * 5 + ["ArrowRight", "ArrowRight"]:
            self.page.keyboard.press(key)
        expect(self.page.get_by_role("link", name="node-03, down")).to_be_focused()
        for key in ("PageDown", "Enter"):
            self.page.keyboard.press(key)
        expect(self.page.get_by_role("heading", level=1)).to_have_text("node-04")
        placed = self.client.call("list_placements", {"host": "node-04"})["placements"]
        expect(self.main.locator("tbody td:first-child")).to_have_text([one["id"] for one in placed])

    def test_would_it_fit_claims_nothing_and_keeps_the_form_on_an_error(self):
        before = self.client.call("status")["decisions"]
        self.open("fit")
        self.submit("vCPUs", "65")
        expect(self.main).to_contain_text("It does not fit")
        for rules, complaint in [("{", "not valid JSON"), ('{"requir": {}}', "did you mean require?")]:
            self.page.get_by_label("Other rules").fill(rules)
            self.submit("vCPUs", "2")
            expect(self.page.get_by_role("alert")).to_contain_text(complaint)
            expect(self.page.get_by_label("vCPUs")).to_have_value("2")
        self.assertEqual(before, self.client.call("status")["decisions"])

    def test_capacity_is_the_scheduler_s_own_count(self):
        self.open("capacity")
        self.submit("Shapes, as vCPUs x GiB", "2x0.5, 64X256")
        count = self.client.call("capacity", {"request_spec": {"resources": {"vcpus": 2, "memory_mb": 512}}})["count"]
        expect(self.main.locator("tbody strong")).to_have_text([str(count), "0"])

    def test_a_drain_is_only_previewed_and_its_command_is_real(self):
        self.open("host?host=node-07")
        self.follow("Preview a drain", "Drain")
        moves = self.client.call("plan_evacuation", {"hosts": ["node-07"]})["moves"]
        expect(self.main.locator("tbody td:last-child")).to_have_text([move["dest"] for move in moves])
        self.assertEqual([], self.client.call("list_moves")["moves"])
        words = shlex.split(self.main.locator("pre").inner_text())
        words.remove("--apply")
        self.assertIn(moves[0]["id"], self.service.cli(*words[1:]).stdout)


class MovingTest(BrowserTestCase):
    def test_what_remains_what_is_at_risk_and_what_is_arriving(self):
        hosts = [{"host": f"h{n}", "topic": topic} for n in range(3) for topic in ("compute", "volume")]
        self.client.call("import_hosts", {"hosts": hosts, "static": True})
        disk = {"kind": "volume", "id": "disk", "host": "h0", "request_spec": {"resources": {"gigabytes": 20}}}
        guests = [{"id": f"i{n}", "host": f"h{n}", "request_spec": {"resources": {"vcpus": 8}}} for n in (1, 2)]
        self.client.call("import_placements", {"placements": [disk, *guests]})
        self.open("drain?hosts=h0&topic=compute")
        expect(self.main).to_contain_text("It covers compute. h0 keeps 20 GiB on volume.")
        expect(self.main).not_to_contain_text("Empty already")
        self.submit("Hosts", "h0, h1")
        expect(self.main.locator(".banner.bad")).to_contain_text("N+1 would not hold")
        self.client.call("fence_host", {"host": "h1"})
        self.client.call("begin_move", {"kind": "instance", "id": "i1", "dest": "h0"})
        self.page.goto(f"{self.client.url}/#/host?host=h0&topic=compute")
        expect(self.main.locator("tbody")).to_contain_text("arriving from h1")
        self.follow("h1", "h1")
        expect(self.main.locator(".badge")).to_have_text("fenced")


class LargeFleetTest(BrowserTestCase):
    def test_from_no_hosts_to_more_than_a_page_of_them(self):
        self.open()
        expect(self.main).to_contain_text("No host is registered yet")
        hosts = [{"host": f"n{n}", "zone": f"z{n % 3}", "rack": n // 120, "up": n != 10_000} for n in range(10_001)]
        self.client.call("import_hosts", {"hosts": hosts, "static": True})
        self.page.get_by_role("button", name="Refresh").click()
        expect(self.main.locator(".square")).to_have_count(10_001)
        self.page.locator("select[name=state]").select_option("down")
        expect(self.main.locator(".square")).to_have_count(1)
        self.follow("n10000, down", "n10000")
