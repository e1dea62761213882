"""What the mirror says of a real cloud, which it leaves alone."""

import json
import re
from collections import Counter

from scheduler.frontends.cli import parser
from tests.openstack.base import FILTERS, HOST, CloudTestCase, only_in_full
from tests.servers import MariaDB, PostgreSQL, wait_until
from tests.servers.openstack.client import PASSWORD


class CapacityTest(CloudTestCase):
    def setUp(self):
        super().setUp()
        self.add_aggregate("east", ["host1", "host2"], availability_zone="east")
        self.add_aggregate("fast", ["host2", "host3"], ssd="true", generation="5")
        self.add_aggregate("lab's", ["host4"], filter_tenant_id=self.lab.project)
        self.add_aggregate("licensed", ["host5"], **{"trait:CUSTOM_LICENSED": "required"})
        self.add_trait("CUSTOM_LICENSED", ["host3", "host5"])
        self.add_flavor("tiny")
        self.add_flavor("large", vcpus=4, ram=7000)
        self.add_flavor("roomy", disk=150, swap=1500, **{"OS-FLV-EXT-DATA:ephemeral": 15})
        self.add_flavor("licensed", ram=6000, extra_specs={"trait:CUSTOM_LICENSED": "required"})
        self.add_flavor("unlicensed", ram=7000, extra_specs={"trait:CUSTOM_LICENSED": "forbidden"})
        self.add_flavor("fast", ram=5000, extra_specs={"aggregate_instance_extra_specs:generation": ">= 4"})
        self.add_flavor("ssd", ram=7000, extra_specs={"ssd": "true", "resources:VCPU": "16"})
        self.boot_on("host1", "old", "large")
        self.leak("host2", MEMORY_MB=3000, VCPU=1)
        self.change_service("host6", status="disabled")

    def assert_capacity_is_what_boots(self, flavor, client, expected, *words, **fields):
        """`expected` shows that the case is the one that it is meant to be. Nova is the judge."""
        self.sync()
        project = "lab" if client is self.lab else "shop"
        counted = self.ask("capacity", "--flavor", flavor, "--project", project, *words)
        booted = []
        while not booted or booted[-1]["status"] == "ACTIVE":
            booted.append(self.boot(f"{flavor}-{len(booted)}", flavor, client, **fields))
        self.assertIn("No valid host", booted[-1]["fault"]["message"])
        zones = Counter(server["OS-EXT-AZ:availability_zone"] for server in booted[:-1])
        self.assertEqual((len(booted) - 1, True), (counted["count"], counted["exact"]), (flavor, words))
        self.assertEqual(expected, counted["count"], (flavor, words))
        if "group" not in fields:
            self.assertEqual(zones, +Counter(counted["by_zone"]))
        self.sync()
        self.assertEqual(0, self.ask("capacity", "--flavor", flavor, "--project", project, *words)["count"])
        self.delete([server["id"] for server in booted])

    def test_it_is_the_number_that_then_boot(self):
        web = self.add_group(self.shop, "web", "anti-affinity", max_server_per_host=2)
        self.assert_capacity_is_what_boots("large", self.shop, 4)
        self.assert_capacity_is_what_boots("large", self.lab, 6)
        self.assert_capacity_is_what_boots("large", self.shop, 2, "--zone", "east", availability_zone="east")
        self.assert_capacity_is_what_boots("licensed", self.shop, 4)
        self.assert_capacity_is_what_boots("fast", self.shop, 5)
        self.assert_capacity_is_what_boots("tiny", self.shop, 6, "--server-group", "web", group=web)

    @only_in_full
    def test_so_it_is_with_the_filters_stated(self):
        self.configure(enabled_filters=FILTERS, enable_isolated_aggregate_filtering=True)
        self.add_aggregate("for large", ["host1"], instance_type="large, roomy")
        pair = self.add_group(self.shop, "pair", "affinity")
        self.assert_capacity_is_what_boots("roomy", self.shop, 6)
        self.assert_capacity_is_what_boots("unlicensed", self.lab, 3)
        self.assert_capacity_is_what_boots("ssd", self.shop, 3)
        first = self.boot("first", "fast", group=pair)
        room = 2 if first[HOST] == "host3" else 1
        self.assert_capacity_is_what_boots("fast", self.shop, room, "--server-group", pair, group=pair)

    def test_a_refusal_names_novas_reasons(self):
        self.add_flavor("giant", ram=15000)
        self.boot_on("host3", "other", "large")
        self.sync()
        why = self.ask("explain", "flavor", "giant", "--project", "shop")
        self.assertEqual(
            {"disabled": 1, "tenant_isolation": 1, "isolated_aggregate": 1, "memory_mb": 3}, why["refused_by"]
        )
        self.assertIn("enable host6", [fix["summary"] for fix in why["fixes"]])
        self.assertIn("would fit: on host4", self.scheduler("explain", "flavor", "giant", "--project", "lab"))
        self.assertIn("did you mean giant?", self.scheduler("capacity", "--flavor", "gaint", status=1))


class MirroringTest(CloudTestCase):
    def setUp(self):
        super().setUp()
        self.add_flavor("tiny")

    def test_with_execute_off_every_command_only_reads(self):
        self.boot_on("host1", "web")
        (self.laptop / "hosts.csv").write_text("host,vcpus\nnew,8\n")
        (self.laptop / "running.csv").write_text("id,host,vcpus\nvm,host1,1\n")
        (self.laptop / "cluster.yaml").write_text("{cluster: c, node_groups: [{name: a, resources: {vcpus: 1}}]}")
        answered = """openstack sync; openstack sync --full; openstack status; openstack flavors; capacity --flavor tiny
            capacity --survive host; explain instance web; explain flavor tiny; host list; host show host1
            host drain host1; placement list; move list; rebalance; consolidate; load show; run list; usage; history
            maintain --all --dry-run; pool list; pool set default --spare-hosts 1; status; audit; set-aside; db purge
            token create viewer --role reader; token list; token revoke viewer; completion bash
            place instance new --vcpus 1 --dry-run; move revert instance web; search web; whoami"""
        needs_execute = """host disable host1; host fence host1; host unfence host1; host drain host1 --apply
            move begin instance web; rebalance --apply; consolidate --apply; run start drain host1
            run resume 1; run cancel 1; maintain --all -- true"""
        refused = """place instance new --vcpus 1; release instance web; host import hosts.csv
            host remove host2 --apply; host set host1 --label a=b; placement import running.csv
            placement update instance web --project lab
            cluster place cluster.yaml; move confirm instance web; project set shop --pool gold"""
        seen = set()
        for commands, words in [(answered, None), (needs_execute, "execute = true"), (refused, "this is the mirror")]:
            for command in map(str.split, re.split("[;\n]", commands)):
                seen.add(command[0])
                printed = self.scheduler(*command, status=None if words else 0)
                self.assertIn(words or "", printed, command)
        self.assertEqual({"demo", "replay"}, parser.COMMANDS.keys() - seen, "these have throw-away databases")
        service = self.serve()
        began = json.loads(service.http("/v1/mirror")[1])["mirror"]["synced_at"]
        self.assertEqual(403, service.http("/v1/start_run", {"goal": "maintenance"})[0])
        self.assertEqual(403, service.http("/v1/finish_host", {"id": "1", "host": "host1"})[0])
        wait_until(lambda: json.loads(service.http("/v1/mirror")[1])["mirror"]["synced_at"] > began, "a sync")
        requests = self.cloud.take_requests()
        self.assertEqual({"identity", "compute", "placement"}, {service for service, *_ in requests})
        self.assertEqual(
            {("identity", "POST", "/v3/auth/tokens")}, {tuple(one[:3]) for one in requests if one[1] != "GET"}
        )

    def test_it_follows_what_others_do(self):
        self.configure(page_size=2)
        self.add_flavor("double", vcpus=2, ram=1024)
        kept, deleted, resized, moved, shelved = (self.boot_on("host1", f"vm{number}") for number in range(5))
        self.assert_mirror_equals_cloud()
        self.delete([deleted])
        self.admin("PUT", f"/servers/{kept}", {"server": {"name": "renamed"}})
        self.change_service("host3", status="disabled")
        self.add_aggregate("west", ["host5"], availability_zone="west")
        self.act(shelved, "shelve")
        self.act(resized, "resize", {"flavorRef": "double"})
        with self.cloud.live_migrations_held():
            self.admin(
                "POST", f"/servers/{moved}/action", {"os-migrateLive": {"host": "host2", "block_migration": "auto"}}
            )
            wait_until(lambda: self.migrations(moved)[-1]["status"] == "running", "the migration", interval=0.2)
            self.sync()
            self.assertEqual(
                {("vm2", "host1", self.show(resized)[HOST]), ("vm3", "host1", "host2")},
                {(move["name"], move["source"], move["dest"]) for move in self.ask("move", "list")},
            )
            self.assertEqual([], self.ask("audit")["breaches"])
        self.settled(moved)
        self.act(resized, "confirmResize")
        wait_until(lambda: self.sync() and not self.ask("move", "list"), "the moves to end")
        self.assert_mirror_equals_cloud()
        actions = [event["action"] for event in self.ask("history", "instance", "vm3")]
        self.assertEqual(["imported", "moved", "confirmed"], actions)

    def test_an_unchanged_cloud_costs_the_same_few_requests_for_any_number_of_hosts(self):
        self.boot_on("host1", "web")
        self.sync()
        self.cloud.take_requests()
        self.sync()
        paths = [path for _, _, path, _ in self.cloud.take_requests()]
        self.assertEqual([], [path for path in paths if "/resource_providers/" in path or "hypervisors" in path])
        self.assertEqual([True], ["changes-since" in path for path in paths if "/servers" in path])

    def test_the_audit_finds_leaks_overcommitment_and_broken_groups(self):
        group = self.add_group(self.admin, "web", "anti-affinity")
        first, second = self.boot_on("host1", "a", group=group), self.boot_on("host2", "b", group=group)
        self.cloud.database.execute(f"UPDATE nova_cell1.instances SET host = 'host1' WHERE uuid = '{second}'")
        leak = self.leak("host3", MEMORY_MB=15000)
        path = f"/resource_providers/{self.provider('host3')}/inventories/MEMORY_MB"
        inventory = self.placement("GET", path)
        self.placement("PUT", path, inventory | {"reserved": 8000})
        self.addCleanup(lambda: self.placement("PUT", path, self.placement("GET", path) | {"reserved": 512}))
        self.sync()
        found = {(one["check"], one["subject"]): one["detail"] for one in self.ask("audit")["breaches"]}
        self.assertEqual(
            {
                ("group", f"group web of project {self.admin.project} (admin)"),
                ("leak", f"allocation {leak}@host3"),
                ("leak", f"allocation {second}@host2"),
                ("allocation", f"instance {second} (b)"),
                ("capacity", "host host3"),
            },
            set(found),
        )
        self.assertIn(f"{first} (a) on host1", " ".join(found.values()))
        for command in ("rebalance", "consolidate", "capacity --survive host", "maintain --all --dry-run"):
            self.assertNotIn("unexpected", self.scheduler(*command.split(), status=None).lower())
        self.assertIn("has no allocation", self.scheduler("host", "drain", "host1", status=1))
        self.cloud.database.execute(f"UPDATE nova_cell1.instances SET host = 'host2' WHERE uuid = '{second}'")
        self.free(leak)
        self.sync("--full")
        self.assertEqual([], self.ask("audit")["breaches"])

    def test_neither_a_failed_page_nor_a_down_cell_looks_like_deleted_servers(self):
        self.configure(page_size=2)
        servers = {self.boot_on("host1", f"vm{number}") for number in range(3)}
        self.sync()
        before = self.ask("placement", "list")
        self.assertEqual(servers, {one["id"] for one in before})
        for pattern in ("servers/detail.*marker", "/allocations"):
            with self.cloud.spoiling(pattern, status=500):
                self.assertIn("with 500", self.scheduler("openstack", "sync", "--full", status=3))
            self.assertEqual(before, self.ask("placement", "list"))
        self.assertIn("the last sync met an error", self.scheduler("usage"))
        with self.cloud.cell_down():
            for depth in ([], ["--full"]):
                self.assertIn("their cell does not answer", self.sync(*depth))
                self.assertEqual(before, self.ask("placement", "list"))
            self.assertEqual(0, self.ask("capacity", "--flavor", "tiny")["count"])
            self.assertEqual([], self.ask("audit")["breaches"])
        self.assert_mirror_equals_cloud()
        self.assertEqual({"imported"}, {one["action"] for one in self.ask("history") if one["kind"] == "instance"})

    def test_the_service_keeps_it_fresh_past_the_end_of_its_token(self):
        service = self.serve()

        def names():
            status, body = service.http("/v1/placements")
            return status == 200 and [one["name"] for one in json.loads(body)["placements"]]

        self.boot("first", "tiny")
        wait_until(lambda: names() == ["first"], "the first server")
        self.cloud.take_requests()
        with self.cloud.spoiling("compute GET /v2.1/os-services", environ={"HTTP_X_AUTH_TOKEN": "expired"}):
            wait_until(lambda: "identity" in {one[0] for one in self.cloud.take_requests() if one[1] == "POST"}, "it")
        self.boot("second", "tiny")
        wait_until(lambda: names() == ["first", "second"], "the second server")
        metrics = service.http("/metrics")[1].decode()
        self.assertIn('scheduler_resource_used{resource="vcpus",topic="compute"} 2.0', metrics)
        self.assertRegex(metrics, r"scheduler_mirror_age_seconds \d")

    def test_no_secret_reaches_the_log_or_the_database(self):
        self.boot("web", "tiny", user_data="c2VjcmV0LXVzZXItZGF0YQ==", metadata={"key": "secret-metadata"})
        kept = self.sync("--debug").encode() + b"".join(path.read_bytes() for path in self.laptop.glob("*.sqlite*"))
        self.assertIn(b"web", kept)
        for secret in (PASSWORD.encode(), b"gAAAAA", b"c2VjcmV0LXVzZXItZGF0YQ", b"secret-metadata"):
            self.assertNotIn(secret, kept)

    @only_in_full
    def test_it_can_live_in_a_database_server(self):
        self.boot("wéb \N{SNOWMAN}", "tiny")
        for server in (MariaDB, PostgreSQL):
            service = self.serve(database={"connection": server.shared().fresh_url()})
            question = {"kind": "instance", "id": "wéb \N{SNOWMAN}"}
            wait_until(lambda: service.http("/v1/explain", question)[0] == 200, "the first sync")  # noqa: B023
