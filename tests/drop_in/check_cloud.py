"""A real cloud with ours in place of nova-scheduler, installed beside Nova as the manual says."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.openstack.base import HOST, IMAGE, CloudTestCase
from tests.servers import wait_until
from tests.servers.openstack.cloud import OURS

NOVAS_SENTENCE = "No valid host was found. There are not enough hosts available."


class DropInTest(CloudTestCase):
    cloud_scheduler = OURS

    def setUp(self):
        super().setUp()
        self.add_flavor("tiny")

    def ours(self, *words):
        return self.cloud.run("scheduler", "--config-file", "nova.conf", *words)

    def explain(self, server):
        return json.loads(self.ours("explain", "instance", server, "--format", "json"))

    def assert_rests_on_its_own_claim(self, server):
        shown = self.settled(server)
        self.assertEqual(
            [self.provider(shown[HOST])], list(self.placement("GET", f"/allocations/{server}")["allocations"])
        )
        return shown[HOST]

    def log(self):
        return (self.cloud.home / "scheduler.log").read_text()

    def test_check_passes(self):
        self.assertIn("Supported.", self.ours("nova", "check"))

    def test_a_server_boots_is_resized_migrates_and_is_evacuated(self):
        self.add_flavor("double", vcpus=2, ram=1024)
        server = self.boot("web", "tiny")["id"]
        hosts = [self.assert_rests_on_its_own_claim(server)]
        self.assertEqual(hosts[0], self.explain(server)["placed_on"])
        self.assertEqual("VERIFY_RESIZE", self.act(server, "resize", {"flavorRef": "double"})["status"])
        self.act(server, "confirmResize")
        wait_until(lambda: self.show(server)["status"] == "ACTIVE", "the confirmation", interval=0.2)
        hosts.append(self.assert_rests_on_its_own_claim(server))
        self.act(server, "os-migrateLive", {"host": None, "block_migration": "auto"})
        hosts.append(dead := self.assert_rests_on_its_own_claim(server))
        self.assertEqual([True, True], [hosts[0] != hosts[1], hosts[1] != hosts[2]])
        self.cloud.kill_compute(dead)
        self.addCleanup(self.revive, dead)
        self.change_service(dead, forced_down=True)
        self.act(server, "evacuate", {})
        wait_until(lambda: self.show(server)[HOST] != dead, "the evacuation", interval=0.2)
        shown = self.settled(server)
        self.assertEqual(("ACTIVE", self.explain(server)["placed_on"]), (shown["status"], shown[HOST]))

    def test_a_multi_create(self):
        server = {"name": "many", "flavorRef": "tiny", "imageRef": IMAGE, "networks": "none", "min_count": 12}
        self.shop("POST", "/servers", {"server": server})
        wait_until(lambda: [one["status"] for one in self.servers()] == ["ACTIVE"] * 12, "twelve servers", interval=0.5)
        self.assertEqual(
            set(self.cloud.hosts), {self.assert_rests_on_its_own_claim(one["id"]) for one in self.servers()}
        )

    def test_anti_affinity_holds_between_concurrent_boots(self):
        group = self.add_group(self.shop, "web", "anti-affinity")
        with ThreadPoolExecutor(8) as pool:
            servers = list(pool.map(lambda number: self.boot(f"web{number}", "tiny", group=group), range(8)))
        self.assertEqual(self.cloud.hosts, sorted(one[HOST] for one in servers if one["status"] == "ACTIVE"))
        refused = next(one["id"] for one in servers if one["status"] == "ERROR")
        self.assertEqual({"group": 6}, self.explain(refused)["refused_by"])

    def test_the_owner_reads_only_novas_sentence_whoever_asked(self):
        group = self.add_group(self.shop, "pair", "affinity")
        server, _ = (self.boot(name, "tiny", group=group) for name in ("one", "other"))
        self.cloud.kill_compute(dead := server[HOST])
        self.addCleanup(self.revive, dead)
        self.change_service(dead, forced_down=True)
        self.act(server["id"], "evacuate", {})
        fault = wait_until(lambda: self.shop("GET", f"/servers/{server['id']}")["server"].get("fault"), "a fault")
        self.assertEqual((NOVAS_SENTENCE, None), (fault["message"], fault.get("details")))
        self.assertIn("Hosts refused, by cause", self.show(server["id"])["fault"]["details"])

    def test_no_request_is_lost_on_sighup_or_sigterm(self):
        self.boot("first", "tiny")
        logged, servers, has_ended = len(self.log()), [], threading.Event()
        request = {"server": {"name": "vm", "flavorRef": "tiny", "imageRef": IMAGE, "networks": "none"}}

        def boot_one_after_another():
            while len(servers) < 40 and not has_ended.wait(0.3):
                servers.append(self.shop("POST", "/servers", request)["server"]["id"])

        with ThreadPoolExecutor(1) as pool:
            booting = pool.submit(boot_one_after_another)
            for count, number in ((3, signal.SIGHUP), (14, signal.SIGHUP), (25, signal.SIGTERM)):
                wait_until(lambda count=count: len(servers) >= count or booting.done(), "more requests")
                self.cloud.scheduler_process.send_signal(number)
            self.assertEqual(0, self.cloud.scheduler_process.wait(60))
            has_ended.set()
            booting.result()
        self.cloud.start_scheduler(OURS)
        self.assertEqual({"ACTIVE"}, {self.settled(server)["status"] for server in servers})
        self.assertNotIn("Traceback", self.log()[logged:])
