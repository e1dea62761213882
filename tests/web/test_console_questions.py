"""The console's questions: plans, capacity, whether a request would fit, and why one did not."""

import json
import re
from contextlib import suppress

from playwright.sync_api import expect

from scheduler.exception import NoValidHost, OverQuota
from tests.base import host
from tests.web import fleets
from tests.web.browser import ConsoleTestCase
from tests.web.fleets import guest


class PlanTest(ConsoleTestCase):
    def every_page(self, table, *titles):
        rows = []
        while True:
            rows += zip(*(self.column(table, title).all_inner_texts() for title in titles), strict=True)
            step = self.main.locator(f".table:has([aria-label={table}])").get_by_role("button", name="Next")
            if step.get_attribute("aria-disabled") == "true":
                return rows
            step.click()

    def test_a_rack_s_drain_is_the_command_s_plan_with_all_its_moves(self):
        self.add_hosts(*(host(f"h{n}", 64, zone="az1", rack=f"r{n // 2 + 1}") for n in range(6)))
        self.add_guests(*(guest(f"i{n}", f"h{2 + n % 2}") for n in range(45)))
        self.sign_in("drain?hosts=r2")
        expect(self.main).to_contain_text("Everything can leave45 moves")
        self.add_hosts(host("far", zone="az2", rack="r2"))
        self.button("Preview").click()
        expect(self.page.get_by_role("alert")).to_contain_text("several racks “r2”. Give one of az1/r2, az2/r2")
        self.submit("Hosts, racks or zones", "az1/r2")
        expect(self.main.locator(".command pre")).to_have_text("scheduler host drain --rack az1/r2 --apply")
        self.button("Copy").click()
        printed = json.loads(self.shell(self.clipboard().replace("--apply", "--format json")))
        moves = [(move["id"], move["source"], move["dest"]) for move in printed["moves"]]
        self.assertEqual((45, moves), (len(moves), self.every_page("moves", "Id", "From", "To")))
        self.assertEqual([], self.call("list_moves")["moves"])

    def test_a_maintenance_shows_its_waves_their_loads_and_what_is_stuck(self):
        self.add_hosts(host("a"), host("b"), host("c"))
        self.add_guests(guest("x", "a", 4), guest("y", "b", 2), guest("pinned", "c", 8, movable=False))
        self.sign_in("plan?goal=maintenance")
        self.button("Preview").click()
        expect(self.main.locator(".banner.bad")).to_contain_text("In no wave: c. 2 hosts can be maintained in 2 waves")
        expect(self.column("stuck", "What")).to_have_text("pinned")
        plan = self.call("plan_maintenance", hosts=["a", "b", "c"])
        expect(self.column("stuck", "Why")).to_have_text(plan["stuck"][0]["reason"])
        [first], [second] = (wave["hosts"] for wave in plan["waves"])
        expect(self.main.locator(".wave .chip")).to_have_text([first, second])
        self.main.get_by_role("button", name="Wave 2").click()
        expect(self.column("loads", "Host")).to_have_text([second, first])
        expect(self.column("loads", "Before")).to_have_text(["75%", "0%"])
        expect(self.column("loads", "After")).to_have_text(["0%", "75%"])
        self.field("Most hosts in a wave").fill("1")
        expect(self.button("Start the maintenance")).to_have_count(0)

    def test_each_goal_s_command_is_real(self):
        self.add_hosts(host("a"), host("b"), host("-dead, really"))
        self.add_guests(guest("x", "a", 2), guest("y", "a", 2), guest("z", "b"), guest("lost", "-dead, really"))
        self.call("fence_host", host="-dead, really")
        self.sign_in("host?host=-dead,+really")
        self.follow("Plan a recovery", "Plan")
        commands = [self.main.locator(".command pre").inner_text()]
        verdicts = {"rebalance": "from 50% to 38%", "consolidate": "Empty afterwards: b.", "maintenance": "wave"}
        for goal, verdict in verdicts.items():
            self.open(f"plan?goal={goal}&ask=yes")
            expect(self.main.locator(".banner").first).to_contain_text(verdict)
            commands.append(self.main.locator(".command pre").inner_text())
        printed = self.shell("\n".join(command.replace(" start ", " start --dry-run ") for command in commands))
        self.assertEqual(["recover", "rebalance", "consolidate", "maintenance"], re.findall(r"\((\w+)\)", printed))

    def test_what_remains_and_what_is_at_risk(self):
        self.add_hosts(*({"host": f"h{n}", "topic": topic} for n in range(3) for topic in ("compute", "volume")))
        disk = {"kind": "volume", "id": "disk", "host": "h0", "request_spec": {"resources": {"gigabytes": 20}}}
        self.add_guests(disk, guest("i1", "h1", 8), guest("i2", "h2", 8))
        self.sign_in("drain?hosts=h0&topic=compute")
        expect(self.main).to_contain_text("It covers compute. h0 keeps 20 GiB on volume.")
        expect(self.main).not_to_contain_text("Empty already")
        self.submit("Hosts, racks or zones", "h0, h1")
        expect(self.main).to_contain_text("N+1 would not hold")


class CapacityTest(ConsoleTestCase):
    def test_eleven_zones_are_counted_and_a_shape_s_link_keeps_the_hosts_out(self):
        self.add_hosts(*(host(f"h{n}", n, zone=f"z{n}") for n in range(1, 12)))
        self.add_hosts(host("reserved", 22, zone="z1", pool="gold"))
        self.sign_in("capacity?shapes=2x0.5,11X1&pool=gold")
        expect(self.column("shapes", "Room for")).to_have_text(["11", "2"])
        self.submit("Pool", "")
        expect(self.column("shapes", "Room for")).to_have_text(["30", "1"])
        expect(self.column("zones", "2x0.5")).to_have_text([str(n // 2) for n in range(1, 12)])
        self.submit("Without these hosts", "h11")
        expect(self.column("shapes", "Room for")).to_have_text(["25", "0"])
        self.follow("11 vCPUs · 1 GiB", "Would it fit?")
        expect(self.main.locator(".banner")).to_contain_text("It does not fitWithout h11.")
        expect(self.field("vCPUs")).to_have_value("11")
        self.submit("Without these hosts", "")
        expect(self.main.locator(".banner")).to_contain_text("It fits, with room for 1 in all")


class FitTest(ConsoleTestCase):
    def test_labels_groups_and_gpus_have_fields(self):
        gpus = {"pci": [{"kind": "a100", "count": 2}], "labels": {"ssd": "true"}}
        self.add_hosts(host("taken", **gpus), host("right", **gpus), host("no-gpu", labels={"ssd": "true"}))
        self.add_hosts(host("no-ssd", pci=gpus["pci"]))
        self.add_guests(guest("web-1", "taken", project="shop", groups=[{"name": "web", "policy": "anti-affinity"}]))
        self.sign_in("fit")
        values = {"Required labels": "ssd=true", "Group name": "web", "Project": "shop", "GPU or device kind": "a100"}
        for label, value in values.items():
            self.field(label).fill(value)
        self.submit("How many", "2")
        expect(self.main.locator(".banner")).to_contain_text("on right, the only valid host of 4")
        self.submit("How many", "3")
        expect(self.main.locator(".banner")).to_contain_text("It does not fit")
        self.follow("Try it", "Would it fit?")
        expect(self.main.locator(".banner")).to_contain_text("It fits")
        for label, value in (values | {"How many": "2"}).items():
            expect(self.field(label)).to_have_value(value)
        self.assertEqual([], self.call("status")["decisions"])

    def test_no_answer_stays_under_an_error(self):
        self.add_hosts(host("a"))
        self.sign_in("fit")
        self.main.get_by_text("More").click()
        for label, text, complaint in [
            ("Required labels", "ssd", "Write name=value"),
            ("Other rules, in JSON", "{", "not valid JSON"),
            ("Other rules, in JSON", '{"requir": {}}', "did you mean require?"),
        ]:
            self.submit("vCPUs", "2")
            expect(self.main.locator(".banner")).to_contain_text("It fits")
            self.main.locator("details").evaluate("(details) => details.open = true")
            self.field(label).fill(text)
            expect(self.main.locator(".banner")).to_have_count(0)
            self.button("Check").click()
            expect(self.main.locator(".banner")).to_contain_text(complaint)
            expect(self.field(label)).to_have_value(text)
            self.field(label).fill("")


class RefusalTest(ConsoleTestCase):
    def apply_fix(self, words):
        self.main.locator(".fixes > li", has_text=words).get_by_role("button", name="Copy").click()
        return self.shell(self.clipboard())

    def test_find_a_refusal_read_its_cause_and_run_its_fix(self):
        fleets.populate(self.call)
        self.sign_in("decisions")
        self.field("Outcome").select_option("refused")
        expect(self.column("decisions", "Id")).to_have_text([fleets.REFUSED_ID])
        self.follow(fleets.REFUSED_ID, fleets.REFUSED_ID)
        stages = self.main.locator(".funnel li")
        expect(stages.nth(1)).to_have_text(re.compile(r"In another zone.*6 left"))
        expect(stages.last).to_have_text(re.compile(r"Too little memory free.*0 left"))
        self.submit("Host", "node-03")
        expect(self.main.locator(".verdict")).to_contain_text(re.compile("node-03.*down"))
        self.assertIn(f"Placed instance {fleets.REFUSED_ID} on node-02", self.apply_fix("enable node-02"))

    def test_the_fixes_for_a_quota_and_for_spare_hosts_are_commands_too(self):
        self.add_hosts(host("a"), host("b"))
        self.call("set_project", project="it's capped", quota={"vcpus": 0, "instances": 5})
        self.call("set_pool", pool="default", spare_hosts=1)
        with suppress(OverQuota):
            self.place("$(over)", {"vcpus": 8}, context={"project_id": "it's capped"})
        self.sign_in("decision?kind=instance&id=$(over)")
        expect(self.main).to_contain_text("over its quota of vcpus")
        self.assertIn("Placed instance $(over)", self.apply_fix("raise the quota of project it's capped to 8 vcpus"))
        self.assertRaises(NoValidHost, self.place, "-second")
        self.open("decision?kind=instance&id=-second")
        self.assertIn("Placed instance -second", self.apply_fix("lower spare_hosts"))
