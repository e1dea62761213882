"""The commands for pools, quotas, corrections and usage."""

import doctest
import json
import time
from contextlib import closing

from scheduler import conf as configuration
from scheduler.manager import SchedulerManager
from tests.cli.base import CommandTestCase
from tests.cli.test_manual import blocks
from tests.web.base import TOKEN, ApiTestCase

DAY = 24 * 3600
HOSTS = "host,vcpus,pool\na,100,\nb,8,gold\n"


class ManualTest(CommandTestCase):
    def follow(self, page):
        steps = "".join(blocks(page, "console")).split("$ scheduler ")[1:]
        self.assertGreater(len(steps), 5)
        for step in steps:
            command, _, shown = step.partition("\n")
            printed = "".join(self.run_command(command, status=int("is over its quota" in shown)))
            self.assertTrue(doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed)

    def test_pools_and_quotas(self):
        self.follow("sharing.md")

    def test_history_and_usage(self):
        self.follow("history.md")


class FleetTestCase(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.run_command("host import --static " + self.write("hosts.csv", HOSTS))


class SettingsTest(FleetTestCase):
    def test_each_setting_of_a_pool_stays_until_it_is_cleared(self):
        for options, expected in [
            ("--projects x y --policy pack --spare-hosts 1", [["x", "y"], "pack", 1]),
            ("--any-project --dry-run", [["x", "y"], "pack", 1]),
            ("--projects --spare-hosts 0", [[], "pack", 0]),
            ("--any-project", [None, "pack", 0]),
            ("--no-policy", [None, None, 0]),
        ]:
            self.run_command(f"pool set gold {options}")
            gold = self.data("pool list")[1]
            self.assertEqual(expected, [gold["projects"], gold["policy"], gold["spare_hosts"]], options)
        self.assertRegex(self.run_command("pool list").out, r"gold +1 +\(any\) +0 +0/8")

    def test_each_setting_of_a_project_stays_until_it_is_cleared(self):
        for options, expected in [
            ("--quota vcpus=4 instances=0 --pool gold", ["gold", {"vcpus": 4, "instances": 0}]),
            ("--quota vcpus=6", ["gold", {"vcpus": 6, "instances": 0}]),
            ("--no-quota instances", ["gold", {"vcpus": 6}]),
            ("--no-pool", [None, {"vcpus": 6}]),
            ("--no-quota", [None, {}]),
        ]:
            project = self.data(f"project set shop {options}")
            self.assertEqual(expected, [project["pool"], project["quota"]], options)

    def test_likely_mistakes_are_named(self):
        self.run_command("place instance x --vcpus 4 --project shop")
        for command, status, words in [
            ("pool set glod --policy pack", 0, "'glod' has no hosts"),
            ("project set shop --quota vcpu=4", 0, "no host has vcpu;"),
            ("project set shop --quota vcpus=2", 0, "already uses more vcpus"),
            ("project set shop --no-quota memory", 2, "--no-quota names memory"),
            ("project set shop --quota vcpus=-1", 2, "--quota vcpus"),
            ("pool set gold", 2, "say what to change"),
            ("placement update instance x", 2, "say what to change"),
            ("placement update instance --pool gold", 2, "name the placements"),
            ("placement update instance x y --pool gold", 1, "'y' is unknown"),
        ]:
            self.assert_fails(command, status, words)
        self.assertEqual("default", self.data("placement list")[0]["pool"])


class PlacementsTest(FleetTestCase):
    def test_options_change_the_current_spec(self):
        self.run_command("place instance x --vcpus 2 --group a:affinity --group b:affinity --prefer ssd=true")
        self.run_command(
            """placement update instance x --no-group a --group b:anti-affinity --spec '{"prefer": null}'"""
        )
        spec = self.data("explain instance x")["request_spec"]
        self.assertEqual(({"resources", "groups"}, {"vcpus": 2}), (set(spec), spec["resources"]))
        self.assertEqual([("b", "anti-affinity")], [(one["name"], one["policy"]) for one in spec["groups"]])

    def test_a_host_is_taken_into_a_pool_with_all_that_it_holds(self):
        self.run_command("placement import " + self.write("p.csv", "id,host,vcpus,project\nx,a,1,shop\ny,a,1,bank\n"))
        self.assert_fails("host set a --pool gold", 0, "placement update")
        self.run_command("audit", 1)
        self.run_command("placement update instance --host a --pool gold")
        self.run_command("audit")
        listed = self.run_command("placement list --project shop --format csv").out
        self.assertEqual(["instance,x,a,shop,gold,1,,,,"], listed.splitlines()[1:])

    def test_a_replay_counts_a_quota_as_a_refusal(self):
        place = {"method": "run_instance", "context": {"project_id": "shop"}}
        lines = [{"method": "set_project", "args": {"project": "shop", "quota": {"instances": 1}}}]
        lines += [place | {"args": {"instance_id": n, "request_spec": {"resources": {"vcpus": 1}}}} for n in (1, 2)]
        ran = self.run_command("replay hosts.csv --format json " + self.write("r", "\n".join(map(json.dumps, lines))))
        self.assertEqual("OverQuota", json.loads(ran.out.splitlines()[-1])["error"]["type"])
        self.assertIn("refused  1 (quota 1)", ran.err)
        self.assertNotIn("errors", ran.err)


class TrendTest(CommandTestCase):
    def test_usage_gives_the_day_on_which_a_pool_runs_out(self):
        now, clock = time.time(), [0]
        conf = configuration.load(["scheduler.conf"])
        with closing(SchedulerManager.from_config(conf, lambda: clock[0], sync_schema=True)) as manager:
            for day in range(-6, 0):
                clock[0] = now + (day - 0.5) * DAY
                manager.call("import_hosts", {"hosts": [{"host": "a", "resources": {"vcpus": 100}}], "static": True})
                manager.call("run_instance", {"instance_id": f"vm{day}", "request_spec": {"resources": {"vcpus": 10}}})
        [trend] = self.data("usage")["pools"][0]["resources"]
        self.assertAlmostEqual(4, (trend["runs_out_at"] - now) / DAY, places=1)
        printed = self.run_command("usage").out
        self.assertRegex(printed, r"default +vcpus +60 +100 +10.0 +\d{4}-\d\d-\d\d\n")
        self.assertNotIn("too little", printed)


class OverHttpTest(ApiTestCase, CommandTestCase):
    def test_a_quota_reaches_a_member_as_409_and_the_metrics_and_null_lifts_it(self):
        url = f"--url {self.client.url}"
        self.configure(f"[api]\ntoken = {TOKEN}")
        self.run_command(f"{url} host import --static " + self.write("hosts.csv", HOSTS))
        self.run_command(f"{url} project set shop --quota vcpus=1 --pool gold")
        self.run_command(f"{url} place instance theirs --vcpus 1 --project bank")
        token = self.data(f"{url} token create ci --role member --project shop")["token"]
        self.configure(f"[api]\ntoken = {token}")
        self.assert_fails(f"{url} place instance x --vcpus 2", 1, "over its quota of vcpus: it uses 0 of 1")
        self.assertEqual(["shop"], [one["project"] for one in self.data(f"{url} usage")["projects"]])
        body = json.dumps({"instance_id": "x", "request_spec": {"resources": {"vcpus": 2}}}).encode()
        self.assertEqual((409, "OverQuota"), self.request("POST", "/v1/run_instance", body).error)
        self.assertRegex(self.request("GET", "/metrics").body.decode(), r'decisions_total\{.*cause="quota".*\} 2')
        self.configure(f"[api]\ntoken = {TOKEN}")
        self.assertIsNone(self.data(f"{url} project set shop --no-pool")["pool"])
