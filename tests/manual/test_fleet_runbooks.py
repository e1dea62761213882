"""The runbooks for patching, a dead host and a full cloud, with a real agent for each host."""

import os
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

from tests.manual.base import HOSTS, TOKEN, RunbookTestCase
from tests.servers import wait_until

# In place of ssh. It notes how many instances a host holds when it is upgraded. The first upgrade of h3 fails.
SSH = """#!{python} -S
import json, os, sys, urllib.request

host, command = sys.argv[1], " ".join(sys.argv[2:])
if "upgrade" in command:
    if host == "h3" and not os.path.exists("failed"):
        os.mkdir("failed")
        print("E: No space left on device", file=sys.stderr)
        sys.exit(100)
    request = urllib.request.Request("{url}/v1/placements?host=" + host, headers=dict(Authorization="Bearer {token}"))
    answer = json.load(urllib.request.build_opener(urllib.request.ProxyHandler(dict())).open(request))
    with open("upgraded", "a") as file:
        print(host, "holding", len(answer["placements"]), file=file)
"""


class FleetRunbookTest(RunbookTestCase):
    def setUp(self):
        super().setUp()
        self.start_service()
        self.agents = self.start_agents(*HOSTS)

    def hosts_in_service(self):
        return sorted(host["host"] for host in self.call("list_hosts")["hosts"] if host["up"] and host["enabled"])

    def test_patching_and_then_a_dead_host(self):
        """One test, since the page numbers its runs straight through both."""
        self.add_instances(HOSTS)
        self.patch_every_host()
        self.recover_h2()

    def patch_every_host(self):
        self.open_runbook("Patch every host")
        self.write_program("patch", self.steps.pop(0).text)
        self.write_program("bin/ssh", SSH.format(python=sys.executable, url=self.url, token=TOKEN))
        with mock.patch.dict(os.environ, PATH=str(self.folder / "bin")):  # The real ssh is out of reach.
            self.follow_to("./patch")
            self.assertNotIn("h3", self.hosts_in_service())
            self.assertNotIn("h3", self.hosts_by_id().values())
            self.follow_to("./patch")
        self.assertEqual([f"{name} holding 0" for name in HOSTS], sorted(Path("upgraded").read_text().splitlines()))
        self.assertEqual([*HOSTS], self.hosts_in_service())
        self.follow_to("rebalance")
        self.assertEqual(dict.fromkeys(HOSTS, 3), Counter(self.hosts_by_id().values()))

    def recover_h2(self):
        lost = sorted(id_ for id_, host in self.hosts_by_id().items() if host == "h2")
        self.agents["h2"].kill()
        self.open_runbook("A host has died")
        listed = self.follow_to("placement list")
        self.assertEqual(lost, sorted(line.split()[1] for line in listed.splitlines()[1:]))
        self.follow_to("recover")
        self.assertEqual(["h1", "h3", "h4"], self.hosts_in_service())
        self.assertNotIn("h2", self.hosts_by_id().values())
        moves = [cast["args"] for agent in self.agents.values() for cast in agent.casts()]
        self.assertEqual(lost, sorted(move["id"] for move in moves if move["mode"] == "restart"))
        self.agents["h2"].start()
        self.follow_to("audit")
        wait_until(lambda: "h2" in self.hosts_in_service(), "h2 to come back")

    def test_each_step_for_a_full_cloud_makes_room(self):
        """Each of three hosts has 5 of its 8 vCPUs free, and the fourth is empty but disabled."""

        def room():
            return self.data("capacity --vcpus 8")["count"]

        self.add_instances(HOSTS[:3])
        self.run_command("host disable h4")
        self.run_command("place instance big --vcpus 8", status=1)
        self.write("new-hosts.csv", "host,vcpus\nh5,64\n")
        self.open_runbook("The cloud is full")

        self.assertRegex(self.follow_to("status"), r"refused +instance +\w+ +1\n")
        self.assertRegex(self.follow_to("explain"), r"fix +enable h4")
        self.assertIn("0 more would fit", self.follow_to("capacity"))

        self.follow_to("move list")
        self.assertEqual(1, room())
        self.run_command("place instance big --vcpus 8")

        self.follow_to("rebalance")
        self.assertEqual(0, room())
        self.follow_to("--apply")
        self.assertEqual(1, room())

        self.follow_to("--ratio")
        overcommitted = room()
        self.assertGreater(overcommitted, 3)

        self.assertIn(f"{overcommitted + 8} more would fit", self.follow_to("--with"))
        self.assertEqual("Clean: 10 placements on 4 hosts.\n", self.run_command("audit").out)
