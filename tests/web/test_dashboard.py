"""The Fleet page and a host's page: finding hosts, and keeping the reader's place."""

import csv
import re

from playwright.sync_api import expect

from tests.base import host
from tests.web import fleets
from tests.web.browser import ConsoleTestCase
from tests.web.fleets import guest

_IS_UNCOVERED = """(element) => {
    const {left, top, width, height} = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + width / 2, top + height - 1));
}"""


class FleetTestCase(ConsoleTestCase):
    def expect_hosts(self, *names):
        expect(self.column("hosts", "Host").get_by_role("link")).to_have_text(names)
        expect(self.main.locator(".square")).to_have_count(len(names))

    def add_racks(self, count):
        self.add_hosts(*(host(f"n{n:04}", zone=f"z{n // 400}", rack=f"r{n // 40}") for n in range(count)))


class FindingTest(FleetTestCase):
    def test_labels_and_racks_match_exactly(self):
        self.add_hosts(
            host("a", rack="r1", labels={"gpu": "a10", "gen": "1"}),
            host("b", rack="r10", labels={"gpu": "a100", "gen": "10"}),
            host("in-r19", rack="r19", labels={"vgpu": "a10"}),
            host("other-zone", zone="far", rack="r1"),
        )
        self.sign_in()
        for text, names in [
            ("gpu=a10", ["a"]),
            ("gen=10", ["b"]),
            ("GEN=1", ["a"]),
            ("r1", ["a", "other-zone"]),
            ("r1, gen=1", ["a"]),
            ("in-", ["in-r19"]),
        ]:
            self.submit("Find", text)
            self.expect_hosts(*names)
        self.open("host?host=a")
        self.follow("r1", "Fleet")
        self.expect_hosts("a")
        self.follow("Fleet", "Fleet")
        self.main.locator(".zone", has_text="far").get_by_role("link", name="r1", exact=True).click()
        self.expect_hosts("other-zone")

    def test_among_10_000_hosts_find_a_zone_s_fullest_and_copy_those_that_are_down(self):
        self.sign_in()
        expect(self.main).to_contain_text("No host is registered yet")
        down = {f"n{n}" for n in range(10_000, 0, -68)[:146]}
        names = [f"n{n}" for n in range(10_001)]  # More than one page of the listing.
        self.add_hosts(*(host(one, zone=f"z{n % 3}", rack=n // 120, up=one not in down) for n, one in enumerate(names)))
        self.add_guests(guest("a", "n7", 5), guest("b", "n9001", 7), guest("c", "n9", 8))
        self.button("Refresh").click()
        expect(self.main.locator(".square")).to_have_count(10_001)
        self.page.locator("select[name=zone]").select_option("z1")
        self.main.locator("th button", has_text="Fullest resource").click()
        expect(self.column("hosts", "Host").first).to_have_text("n9001")
        expect(self.column("hosts", "Host").nth(1)).to_have_text("n7")
        self.main.locator(".tile a", has_text="146 down").click()
        expect(self.main.locator(".square")).to_have_count(146)
        self.button("Copy table").click()
        rows = list(csv.DictReader(self.clipboard().splitlines(), delimiter="\t"))
        self.assertEqual(
            {(name, "down", "8") for name in down}, {(r["host"], r["state"], r["vcpus capacity"]) for r in rows}
        )

    def test_a_host_whose_gpus_are_all_taken_is_full(self):
        self.add_hosts(*(host(name, pci=[{"kind": "a100", "count": 2}]) for name in ("shared", "whole")))
        self.place("a", pci=[{"kind": "a100", "count": 2}], require={"host": "whole"})
        self.place("b", pci=[{"kind": "a100", "share": 500}])
        self.sign_in()
        expect(self.column("hosts", "Fullest resource")).to_have_text(["25%a100", "100%a100"])
        expect(self.main.get_by_role("link", name="whole, 100%")).to_be_visible()

    def test_every_topic_is_counted_and_changing_the_topic_keeps_the_filters(self):
        others = [{"host": topic, "topic": topic, "zone": "east", "up": False} for topic in ("volume", "network")]
        self.add_hosts(host("up", zone="east"), {"host": "disks", "topic": "volume", "zone": "west"}, *others)
        self.sign_in()
        expect(self.main.locator(".tile").first).to_contain_text("2 of 4Down: 1 volume, 1 network")
        self.follow("2 down", "Fleet")
        self.expect_hosts("network", "volume")
        self.field("Zone").select_option("east")
        self.field("Topic").select_option("volume")
        self.expect_hosts("volume")
        expect(self.field("State")).to_have_value("down")
        expect(self.field("Zone")).to_have_value("east")

    def test_a_bookmark_of_a_zone_that_is_gone_says_so(self):
        self.add_hosts(host("a"))
        self.sign_in("fleet?zone=gone")
        expect(self.main).to_contain_text("No host has the zone “gone”")
        self.expect_hosts()
        self.follow("Show every host", "Fleet")
        self.expect_hosts("a")

    def test_only_hosts_with_agents_are_suspected_of_not_running_them(self):
        self.add_hosts(host("static"))
        self.place("a")
        self.park_casts()
        self.clock.now += 600
        self.sign_in()
        self.expect_hosts("static")
        expect(self.main).not_to_contain_text("agents")
        self.call("register_host", host=host("live"))
        self.place("b", require={"host": "live"})
        self.park_casts()
        self.clock.now += 600
        self.button("Refresh").click()
        expect(self.main).to_contain_text("1 host left work untaken for over a minuteAre their agents running?")


class PlaceTest(FleetTestCase):
    def top(self):
        return self.page.evaluate("scrollY")

    def test_it_refreshes_by_itself_and_keeps_the_scroll_the_focus_and_the_selection(self):
        self.add_racks(400)
        self.browse(self.url, timezone_id="UTC")  # A context of its own, as a false clock cannot be taken out again.
        self.page.clock.install()
        self.sign_in("fleet?hosts-sort=-Fullest+resource")
        box = self.main.get_by_label("Select n0020")
        box.check()
        top = self.top()
        self.assertGreater(top, 0)
        self.add_guests(guest("a", "n0020", 8))
        self.page.clock.fast_forward(30_000)
        expect(self.column("hosts", "Host").first).to_have_text("n0020")
        expect(box).to_be_checked()
        expect(box).to_be_focused()
        self.assertEqual(top, self.top())
        self.page.get_by_label("Live").uncheck()
        self.page.clock.fast_forward(125_000)
        expect(self.page.get_by_role("banner")).to_contain_text("Updated 2 min ago")

    def test_back_returns_to_the_same_place(self):
        self.add_racks(400)
        for number in range(80):
            self.place(f"i{number}")
        self.sign_in("fleet?zone=z0")
        for page, title in (("fleet?zone=z0&hosts-page=2", "Fleet"), ("decisions", "Decisions")):
            self.open(page)
            link = self.main.locator("tbody tr").nth(22).get_by_role("link")
            link.scroll_into_view_if_needed()
            top, name = self.top(), link.inner_text()
            self.assertGreater(top, 0)
            link.click()
            self.expect_title(name)
            self.assertEqual(0, self.top())
            self.page.go_back()
            self.expect_title(title)
            expect(link).to_be_focused()
            self.assertEqual((top, name), (self.top(), link.inner_text()))

    def test_a_filter_that_changes_during_a_refresh_stays(self):
        fleets.populate(self.call)
        self.sign_in()
        held = []
        self.page.route("**/v1/list_hosts", lambda route: held.append(route), times=1)
        self.call("set_host_enabled", host="node-04", enabled=False)
        with self.page.expect_request("**/v1/list_hosts"):
            self.button("Refresh").click()
        self.field("State").select_option("disabled")
        self.field("Find").fill("node-0")
        expect(self.page).to_have_url(re.compile("find=node-0"))
        self.expect_hosts("node-02")
        held[0].continue_()
        self.expect_hosts("node-02", "node-04")
        expect(self.field("Find")).to_have_value("node-0")
        expect(self.field("Find")).to_be_focused()


class KeyboardTest(FleetTestCase):
    def test_nothing_covers_a_host_at_the_bottom_of_the_window(self):
        self.add_racks(1200)
        self.sign_in()
        self.main.locator(".square").first.focus()
        for rack in range(1, 24):
            self.page.keyboard.press("PageDown")
            focused = self.page.locator(":focus")
            expect(focused).to_have_attribute("aria-label", f"n{40 * rack:04}, 0%")
            self.assertTrue(focused.evaluate(_IS_UNCOVERED), rack)
        square = self.main.get_by_label("n0700, 0%")
        square.evaluate("(one) => scrollBy(0, one.getBoundingClientRect().bottom - innerHeight + 4)")
        box = square.bounding_box()
        self.assertGreater(box["y"], 800 - 30)
        self.page.mouse.click(box["x"] + 4, box["y"] + 4)
        self.expect_title("n0700")

    def test_sort_open_disable_and_search_with_keys_alone(self):
        fleets.populate(self.call)
        self.sign_in()
        keyboard = self.page.keyboard

        def tab_to(target):
            for _ in range(80):
                keyboard.press("Tab")
                if target.evaluate("(one) => one === document.activeElement"):
                    return
            self.fail(f"Tab does not reach {target}")

        tab_to(self.button("Host"))
        keyboard.press("Enter")
        expect(self.column("hosts", "Host").first).to_have_text("node-12")
        tab_to(self.main.get_by_label("node-01, "))
        for key in ("ArrowRight", "ArrowRight"):
            keyboard.press(key)
        expect(self.page.get_by_role("tooltip")).to_contain_text("node-03 · down")
        for key in ("PageDown", "Enter"):
            keyboard.press(key)
        self.expect_title("node-04")
        tab_to(self.button("Disable"))
        keyboard.down("Enter")
        expect(self.field("Reason, for the history")).to_be_focused()
        keyboard.down("Enter")  # It repeats, as it is still held.
        keyboard.up("Enter")
        keyboard.press("Escape")
        expect(self.dialog).to_have_count(0)
        expect(self.button("Disable")).to_be_focused()
        self.assertTrue(self.call("show_host_resources", host="node-04")["enabled"])
        keyboard.press("Enter")
        expect(self.dialog).to_be_visible()
        keyboard.press("Enter")
        expect(self.main.locator(".heading .badge")).to_have_text("disabled")
        keyboard.type("/node-09\n")
        self.expect_title("Search for “node-09”")


class HostTest(FleetTestCase):
    def test_450_volumes_have_a_total_and_pages_both_ways(self):
        self.add_hosts({"host": "filer", "topic": "volume"})
        disk = {"kind": "volume", "host": "filer", "request_spec": {"resources": {"gigabytes": 1}}}
        self.add_guests(*(disk | {"id": f"v{number}"} for number in range(450)))
        self.sign_in("host?host=filer")
        expect(self.main.get_by_role("heading", name="Placements")).to_contain_text("450")
        for step, shown, first in [("Next", "51–100", 50), ("Next", "101–150", 100), ("Previous", "51–100", 50)]:  # noqa: RUF001
            self.button(step).click()
            expect(self.main.locator(".pager")).to_contain_text(f"{shown} of 450")
            expect(self.column("placements", "Id").first).to_have_text(f"v{first}")
        self.open("host?host=filer&placements-page=9")
        expect(self.column("placements", "Id").last).to_have_text("v449")

    def test_what_is_arriving_and_from_where(self):
        self.add_hosts(host("a"), host("b"))
        self.add_guests(guest("vm", "a"))
        self.call("fence_host", host="a")
        self.call("begin_move", kind="instance", id="vm", dest="b")
        self.sign_in("host?host=b")
        expect(self.column("placements", "Notes")).to_have_text("arriving from a")
        self.follow("a", "a")
        expect(self.main.locator(".badge")).to_have_text("fenced")
