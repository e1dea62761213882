"""What the console changes, and who may."""

from playwright.sync_api import expect

from tests.base import host
from tests.web.base import TOKEN
from tests.web.browser import ConsoleTestCase
from tests.web.fleets import guest


class HostActionsTest(ConsoleTestCase):
    def states(self, field):
        return {(one["host"], one["topic"]): one[field] for one in self.call("list_hosts")["hosts"]}

    def test_disabling_asks_first_covers_every_topic_and_records_the_reason(self):
        self.add_hosts(host("a"), {"host": "a", "topic": "volume"}, host("b"), host("c"))
        self.sign_in("fleet?topic=compute")
        for name in "ab":
            self.main.get_by_label(f"Select {name}", exact=True).check()
        self.button("Disable").click()
        expect(self.dialog).to_contain_text("Disable 2 hosts?a, bNothing new will be placed there")
        self.button("Go back").click()
        self.assertEqual({True}, set(self.states("enabled").values()))
        self.act("Disable", "covers the topics compute and volume", reason="a noisy fan")
        self.assertEqual([("c", "compute")], [key for key, enabled in self.states("enabled").items() if enabled])
        self.follow("b", "b")
        expect(self.main.locator(".timeline li").first).to_contain_text("disabled a noisy fan")
        self.act("Enable", "Enable b?")
        expect(self.main.locator(".heading .badge")).to_have_text("up")

    def test_fencing_needs_a_promise_and_leads_to_a_recovery(self):
        self.add_hosts(host("spare"))
        self.call("register_host", host=host("dying"))
        self.add_guests(guest("vm", "dying"))
        self.sign_in("host?host=dying")
        self.button("Fence").click()
        expect(self.dialog).to_contain_text("Still sending heartbeats: dying")
        self.dialog.get_by_role("button", name="Fence").click()
        expect(self.dialog.get_by_role("checkbox")).to_be_focused()
        self.assertFalse(self.states("fenced")["dying", "compute"])
        self.dialog.get_by_role("checkbox").check()
        self.dialog.get_by_role("button", name="Fence").click()
        self.follow("Plan a recovery", "Plan")
        self.act("Start the recovery", "This plan has 1 move", "Start")
        expect(self.column("moves", "To")).to_have_text("spare")
        self.call("confirm_move", kind="instance", id="vm")
        expect(self.main.locator(".heading .badge")).to_have_text("done")
        self.follow("dying", "dying")
        self.act("Unfence", "no longer runs the instances")
        expect(self.main.locator(".heading .badge")).to_have_text("up")

    def test_a_change_that_fails_midway_says_how_far_it_got(self):
        self.add_hosts(host("a"), host("b"))
        self.sign_in()
        self.main.get_by_label("Select every host that matches").check()
        self.button("Disable").click()
        expect(self.dialog).to_be_visible()
        self.call("remove_host", host="b")
        self.dialog.get_by_role("button", name="Disable").click()
        expect(self.dialog.get_by_role("alert")).to_contain_text("It stopped after 1 of 2 changeshost 'b' is not")


class RunControlTest(ConsoleTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("a"), host("b"), host("empty"))
        self.add_guests(guest("vm", "a"))

    def test_a_second_run_is_refused_in_its_dialog_and_cancelling_warns_of_ready_hosts(self):
        self.call("start_run", goal="maintenance", hosts=["empty"])
        self.sign_in("plan?goal=drain&hosts=empty")
        self.button("Start the drain").click()
        self.button("Start").click()
        expect(self.dialog.get_by_role("alert")).to_contain_text("Nothing was changedrun 1 (maintenance) is running")
        self.button("Go back").click()
        self.follow("Runs", "Runs")
        self.follow("Run 1", "Run 1: maintenance")
        self.act("Cancel", "may be in maintenance now: empty", "Cancel the run")
        expect(self.main.locator(".heading .badge")).to_have_text("cancelled")
        expect(self.main.get_by_role("button")).to_have_count(0)
        self.assertTrue(self.call("show_host_resources", host="empty")["enabled"])

    def test_a_maintenance_that_awaits_a_host_can_be_resumed_without_it(self):
        for name in "xy":
            self.call("register_host", host=host(name))
        self.call("start_run", goal="maintenance", hosts=["x", "y"], max_hosts=1)
        [first] = self.call("show_run", id=1)["ready"]
        self.sign_in("run?id=1")
        expect(self.button("Resume")).to_have_count(0)
        for _ in range(8):
            self.clock.now += 20
            self.manager.handle([], from_bus=True)
        self.act(f"Finish {first}", "the maintenance is done", "Finish")
        expect(self.main.get_by_role("region", name="Finished").get_by_role("listitem")).to_have_text(f"{first}down")
        self.act("Resume", f"Still down after maintenance: {first}.")
        expect(self.main.get_by_role("region", name="Ready for you").get_by_role("link")).to_have_count(1)
        expect(self.button("Resume")).to_have_count(0)

    def test_a_reader_sees_no_controls_and_the_server_refuses_them_anyway(self):
        self.call("start_run", goal="maintenance", hosts=["empty"])
        reader = self.bearer("watcher", "reader")
        controls = self.main.locator("button:text-matches('^(Disable|Enable|Fence|Start|Pause|Cancel|Finish)')")

        def count_controls():
            self.main.get_by_label("Select a", exact=True).check()
            counts = [controls.count()]
            for address in ("host?host=a", "plan?hosts=a", "run?id=1"):
                self.open(address)
                counts.append(controls.count())
            self.button("Sign out").click()
            return counts

        self.sign_in("fleet")
        self.assertEqual([2, 2, 1, 3], count_controls())
        self.sign_in("fleet", reader["Authorization"].split()[1])
        self.assertEqual([0, 0, 0, 0], count_controls())
        for method, args in {
            "set_host_enabled": {"host": "a", "enabled": False},
            "start_run": {"goal": "drain", "hosts": ["a"]},
            "finish_host": {"id": 1, "host": "empty"},
            **{f"{verb}_host": {"host": "a"} for verb in ("fence", "unfence")},
            **{f"{verb}_run": {"id": 1} for verb in ("pause", "resume", "cancel")},
        }.items():
            self.assertEqual((403, "Forbidden"), self.request("POST", f"/v1/{method}", args, reader).error)


class SigningInTest(ConsoleTestCase):
    def test_a_new_tab_needs_no_token_and_signing_out_ends_every_tab(self):
        self.add_hosts(host("a"))
        self.sign_in(token="wrong")
        expect(self.page.get_by_role("alert")).to_contain_text("refused")
        self.submit("API token", TOKEN)
        self.expect_title("Fleet")
        other = self.context.new_page()
        other.goto(f"{self.url}/#/host?host=a")
        expect(other.get_by_role("heading", level=1)).to_have_text("a")
        self.assertEqual([], self.context.storage_state()["origins"] + self.context.cookies())
        other.get_by_role("button", name="Sign out").click()
        self.expect_title("Sign in")
        self.page.reload()
        self.expect_title("Sign in")

    def test_a_member_is_told_which_token_it_takes(self):
        self.sign_in(token=self.bearer("ci", "member", "shop")["Authorization"].split()[1])
        expect(self.main).to_contain_text("needs an admin's token, or a reader's that has no project")
