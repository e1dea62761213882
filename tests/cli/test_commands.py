"""The commands on the example fleet, on the database and through a running service."""

import threading
import time
from contextlib import closing
from unittest import mock

from scheduler import conf as configuration
from scheduler.frontends.nova.records import DecisionLog, DecisionRecord, Entry
from scheduler.manager import Message, SchedulerManager
from tests.cli.base import CommandTestCase
from tests.servers import Service, wait_until


class FleetTestCase(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.run_command("host import --static examples/hosts.csv")

    def manager(self, **settings):
        conf = configuration.load(["scheduler.conf"])
        return self.enterContext(closing(SchedulerManager.from_config(conf, **settings)))

    def state(self):
        return self.data("host list"), self.data("placement list"), self.data("status")["outbox"]["casts"]


class RequestsTest(FleetTestCase):
    def test_options_become_the_request_spec(self):
        self.run_command("place volume v --gigabytes 5 --zone az1")
        self.run_command(
            "place instance a --vcpus 2 --resource disk_gb=10 --require rack=r1 --require rack=r2 --forbid host=cn01 "
            """--group web:anti-affinity:rack --near volume=v --within rack --project shop --zone az1
            --spec '{"resources": {"vcpus": 9, "memory_mb": 512}, "prefer": {"ssd": true}}'"""
        )
        explanation = self.data("explain instance a")
        expected = {
            "resources": {"vcpus": 2, "memory_mb": 512, "disk_gb": 10},
            "availability_zone": "az1",
            "require": {"rack": ["r1", "r2"]},
            "forbid": {"host": "cn01"},
            "prefer": {"ssd": "true"},
            "groups": [{"name": "web", "policy": "anti-affinity", "scope": "rack"}],
            "near": {"volume": "v", "within": "rack"},
        }
        self.assertEqual((expected, "shop"), (explanation["request_spec"], explanation["project"]))

    def test_numa_nodes_and_devices_are_shown(self):
        host = {
            "host": "g",
            "numa": [{"vcpus": 8}, {"vcpus": 8}],
            "pci": [{"kind": "a100", "count": 2, "numa_node": 1}],
        }
        self.run_command("host import " + self.write("g.json", [host]))
        placed = self.run_command("place instance a --vcpus 2 --numa-nodes 1 --pci a100=2").out
        self.assertIn("on g, NUMA node 1, 2 a100", placed)
        self.assertRegex(self.run_command("host show g").out, r"pci a100 +1 +2 +2")

    def test_a_refusal_exits_1_with_its_causes_and_fixes(self):
        self.run_command("host disable cn04 cn08")
        for flag in ("--dry-run", ""):
            ran = self.run_command(f"place instance a --vcpus 64 --zone az1 {flag}", 1)
            self.assertRegex(ran.out, "(?s)zone +4.*disabled +2.*vcpus +6.*enable cn04")
            self.assertIn("No valid host", ran.err)
        self.assertIn("cn01 needs 64 vcpus", self.run_command("explain instance a --host cn01").out)

    def test_release_frees_and_may_be_repeated(self):
        host = self.data("place instance a --vcpus 2")["host"]
        self.assertIn(f"from {host}", self.run_command("release instance a").out)
        self.assertIn("held nothing", self.run_command("release instance a").out)
        self.assertEqual({}, self.hosts_by_id())
        self.assert_fails("place instance a --vcpus 2", 1, "released")

    def test_unknown_names_exit_1(self):
        for command in (
            "explain instance x",
            "host show x",
            "host remove x",
            "cluster show x",
            "move confirm volume x",
        ):
            self.assert_fails(command, 1, "'x'")

    def test_dry_runs_and_plans_change_nothing(self):
        self.run_command("placement import examples/placements.csv")
        self.run_command("cluster place examples/hadoop.yaml")
        self.run_command("move begin instance wiki")
        self.run_command("host import " + self.write("spare.csv", "host\nspare"))
        before = self.state()
        for command in [
            f"host import {self.write('h.csv', 'host;vcpus' + chr(10) + 'new;4')} --dry-run",
            f"placement import {self.write('p.csv', 'id,host,vcpus' + chr(10) + 'new,cn02,4')} --dry-run",
            "place instance a --vcpus 1 --dry-run",
            "release instance mail --dry-run",
            "host disable cn01 --dry-run",
            "cluster place examples/hadoop.yaml --name other --dry-run",
            "cluster release hadoop --dry-run",
            "move begin instance mail --dry-run",
            "move confirm instance wiki --dry-run",
            "move revert instance wiki --dry-run",
            "db purge --dry-run",
        ]:
            self.assertIn("would", self.run_command(command).out.lower())
        for command in ("host drain cn03", "host remove spare", "rebalance"):
            self.assertIn("--apply", self.run_command(command).out)
        self.assertEqual(before, self.state())

    def test_every_format_works(self):
        self.run_command("cluster place examples/hadoop.yaml")
        self.run_command("move begin instance hadoop-worker-1")
        for command in [
            "host list", "host show cn01", "host enable cn01", "placement list", "cluster show hadoop", "move list",
            "explain instance hadoop-master-1", "status", "audit", "set-aside", "capacity --vcpus 4", "rebalance",
            "host drain cn12", "cluster release hadoop --dry-run",
        ]:  # fmt: skip
            self.data(command)
            self.assertRegex(self.run_command(f"{command} --format csv").out, r"\A[a-z_]+(,[a-z_:]+)+\n")
            self.assertNotEqual("", self.run_command(command).out)

    def test_listings_join_their_pages(self):
        self.run_command("cluster place examples/hadoop.yaml")
        whole = self.state()
        with mock.patch("scheduler.frontends.cli.connection._PAGE", 3):
            self.assertEqual(whole, self.state())

    def test_set_aside_lists_a_bad_cast_until_it_is_purged(self):
        self.manager(clock=lambda: 1e9).handle([Message("run_instanse", {}, {}, is_call=False)])
        self.assertIn("did you mean run_instance", self.run_command("set-aside").out)
        self.assertIn("Deleted 2 rows", self.run_command("db purge").out)  # The other is the pool's hourly sample.
        self.assertEqual([], self.data("set-aside"))


class HostsTest(FleetTestCase):
    def disabled(self):
        return [host["host"] for host in self.data("host list") if not host["enabled"]]

    def test_a_misspelt_name_changes_no_host(self):
        self.assert_fails("host disable cn01 cn99", 1, "cn99")
        self.assertEqual([], self.disabled())
        self.run_command("host disable cn01 store1")
        self.run_command("host enable cn01")
        self.assertEqual(["store1"], self.disabled())

    def test_a_host_is_drained_and_then_removed(self):
        self.run_command("placement import examples/placements.csv")
        self.assert_fails("host remove cn01 --apply", 1, "instance mail")
        self.assertEqual(3, len(self.data("host drain cn01 --apply")["unconfirmed"]))
        self.assertEqual(["cn01"], self.disabled())
        for move in self.data("move list"):
            self.assertEqual(move["dest"], self.data(f"move confirm instance {move['id']}")["host"])
        self.run_command("host remove cn01 --apply")
        self.assertNotIn("cn01", self.run_command("host list").out)
        self.run_command("audit")

    def test_a_drain_that_leaves_something_stuck_exits_1(self):
        self.run_command("place instance pinned --vcpus 1 --require host=cn01")
        self.assertRegex(self.run_command("host drain cn01", 1).out, "pinned +cn01 +stuck")

    def test_a_rack_is_named_in_full_where_names_repeat(self):
        self.run_command("host import " + self.write("h.csv", "host,zone,rack\nfar,az2,r1"))
        self.assert_fails("host drain --rack r1 --apply", 2, "az1/r1, az2/r1")
        self.run_command("host drain --rack az1/r1 --topic compute --apply")
        self.assertEqual(["cn01", "cn02", "cn03", "cn04"], self.disabled())


class PlansTest(CommandTestCase):
    manager = FleetTestCase.manager

    def setUp(self):
        """`big` can leave `a` only once `small` has left `b`."""
        super().setUp()
        self.run_command("host import --static " + self.write("h.csv", "host,vcpus\na,8\nb,8\nc,4"))
        self.run_command("placement import " + self.write("p.csv", "id,host,vcpus\nbig,a,8\nsmall,b,4"))

    def test_moves_that_must_wait_are_left_for_another_run(self):
        self.assertIn("1 must wait", self.run_command("host drain a --apply").out)
        self.run_command("move confirm instance small")
        self.run_command("host drain a --apply")
        self.assertEqual([("big", "b")], [(move["id"], move["dest"]) for move in self.data("move list")])

    def test_wait_begins_later_moves_as_hosts_confirm(self):
        manager = self.manager()

        def confirm():
            for id_ in ("small", "big"):
                wait_until(lambda id_=id_: "moving_to" in manager.call("explain", {"kind": "instance", "id": id_}), id_)
                manager.call("confirm_move", {"kind": "instance", "id": id_})

        (hosts := threading.Thread(target=confirm)).start()
        self.addCleanup(hosts.join)
        self.run_command("host drain a --apply --wait 60")
        self.assertEqual({"big": "b", "small": "c"}, self.hosts_by_id())

    def test_wait_exits_1_when_no_host_confirms(self):
        started = time.monotonic()
        self.run_command("host drain a --apply --wait 1", 1)
        self.assertGreaterEqual(time.monotonic() - started, 1)

    def test_rebalance_makes_room_for_a_request(self):
        self.assertEqual(0, self.data("capacity --vcpus 8")["count"])
        self.run_command("rebalance --vcpus 8 --apply")
        self.run_command("move confirm instance small")
        self.assertEqual("b", self.data("place instance new --vcpus 8")["host"])
        self.run_command("rebalance --vcpus 8", 1)

    def test_an_overbooked_import_fails_the_audit_until_rebalanced(self):
        self.run_command("placement import " + self.write("p.csv", "id,host,vcpus\nextra,a,2"))
        self.assertRegex(self.run_command("audit", 1).out, "capacity +host a")
        self.run_command("rebalance --repair-only --apply")
        self.run_command("move confirm instance extra")
        self.run_command("audit")

    def test_a_resize_is_reverted(self):
        self.run_command("move begin instance small --resize vcpus=6")
        self.assertEqual(6, self.data("host show b")["resources"]["vcpus"]["used"])
        self.run_command("move revert instance small")
        self.assertEqual(4, self.data("host show b")["resources"]["vcpus"]["used"])

    def test_capacity_tries_other_fleets(self):
        more = self.write("more.csv", "host,vcpus\nd,16")
        counts = [
            self.data(f"capacity --vcpus 4 {change}")["count"] for change in ("", "--without c", f"--with {more}")
        ]
        self.assertEqual([2, 1, 6], counts)
        self.assertRegex(self.run_command("capacity --survive host", 1).out, r"a +1 +1 +no")
        self.run_command(f"capacity --survive host --with {more}")
        self.assert_fails("capacity --vcpus 1 --with h.csv", 2, "h.csv, row 2: there is already a host 'a'")


class ClustersTest(FleetTestCase):
    def test_the_hadoop_example_keeps_its_promises(self):
        self.run_command("cluster place examples/hadoop.yaml")
        hosts, rack = self.hosts_by_id(), {host["host"]: host["rack"] for host in self.data("host list")}
        workers = [f"hadoop-worker-{number}" for number in range(1, 9)]
        self.assertEqual(3, len({rack[hosts[f"hadoop-master-{number}"]] for number in (1, 2, 3)}))
        self.assertEqual(8, len({hosts[worker] for worker in workers}))
        self.assertEqual([rack[hosts[one]] for one in workers], [rack[hosts[f"{one}-vol1"]] for one in workers])

    def test_a_cluster_grows_shrinks_and_goes(self):
        def place(count, status=0):
            text = f"cluster: c\nnode_groups: [{{name: n, count: {count}, resources: {{vcpus: 1}}, apart: host}}]"
            self.run_command("cluster place " + self.write("c.yaml", text), status)
            return self.hosts_by_id()

        first, grown = place(2), place(3)
        self.assertEqual(first | {"c-n-3": mock.ANY}, grown)
        self.assertEqual(grown, place(13, status=1))
        self.assert_fails("cluster release c --member c-n-1 --member c-n-9", 1, "c-n-9")
        self.run_command("cluster release c --member c-n-3")
        self.assertEqual(first, self.hosts_by_id())
        self.run_command("cluster release c")
        self.assertEqual({}, self.hosts_by_id())


class NovaModeTest(CommandTestCase):
    def test_explain_reads_novas_records_and_never_its_database(self):
        self.configure(
            f"[DEFAULT]\nstate_path = {self.folder}\n[api_database]\n[database]\nconnection = sqlite:///nova.sqlite"
        )
        nearest = [{"host": "h1", "why_not": "lacks 2 VCPU"}]
        decision = DecisionRecord("a", "refused", "no room", 1, {"VCPU": ["h1"]}, nearest=nearest)
        DecisionLog(self.folder / "constraint-scheduler.sqlite").add([Entry([decision], 0, 0.1)])
        self.assertRegex(self.run_command("explain instance a --host h1").out, "(?s)lacks 2 VCPU.*h1 was refused")
        self.assert_fails("explain instance b", 1, "no decision")
        self.assertFalse((self.folder / "nova.sqlite").exists())


class ThroughTheServiceTest(CommandTestCase):
    def test_commands_reach_a_running_service(self):
        service = self.enterContext(Service(state_path=self.folder))
        url = f"--url http://127.0.0.1:{service.port}"
        self.configure(f"[DEFAULT]\nstate_path = {self.folder}")
        self.run_command(f"{url} host import --static examples/hosts.csv")
        self.run_command(f"place instance a --vcpus 2 --project shop {url}")
        self.run_command(f"{url} place instance b --vcpus 200", 1)
        self.assert_fails(
            f"{url} host import " + self.write("h.json", [{"host": "h", "zone": 1.5}]), 2, "entry 1: zone"
        )
        self.assertEqual(["shop"], [placement["project"] for placement in self.data(f"{url} placement list")])
        self.assertIn("taking requests", self.run_command(f"{url} status").out)
        self.assertFalse((self.folder / "scheduler.sqlite").exists())
        self.configure("[api]\ntoken = wrong")
        self.assert_fails(f"{url} status", 1, "token")
