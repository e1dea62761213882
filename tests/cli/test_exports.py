"""Other tools' exports import as those tools mean them, or are refused with the cause and its place."""

import ast
import csv
import doctest
import glob
import io
import re
import zipfile
from pathlib import Path
from unittest import mock

import openpyxl
import testscenarios

from scheduler import limits
from scheduler.frontends.cli.files import workbook
from tests.cli.base import CHECKOUT, CommandTestCase
from tests.cli.test_manual import blocks

load_tests = testscenarios.load_tests_apply_scenarios

HYPERVISORS, AGGREGATES, SERVERS, FLAVORS = OPENSTACK = [
    f"examples/openstack/{name}.csv" for name in ("hypervisors", "aggregates", "servers", "flavors")
]
VHOST, VINFO = RVTOOLS = [f"examples/rvtools/RVTools_tab{name}.csv" for name in ("vHost", "vInfo")]
HSCAN = "examples/ganeti/LOCAL.data"
KVM1, KVM2, KVM3 = (f"kvm{number}.example.org" for number in (1, 2, 3))
NO_SIZES = f"ID,Hypervisor Hostname,Hypervisor Type,Host IP,State\n1,{KVM1},QEMU,192.0.2.11,down\n"


def text_of(path):
    return (CHECKOUT / path).read_text()


def rows_of(path):
    return list(csv.reader(io.StringIO(text_of(path))))


class ExportTestCase(CommandTestCase):
    def load(self, *words):
        return self.run_command("host import " + " ".join(words))

    def hosts(self):
        return {host["host"]: host for host in self.data("host list")}

    def free(self):
        return {
            name: [one["capacity"] - one["used"] for one in host["resources"].values()]
            for name, host in self.hosts().items()
        }

    def fleet(self):
        return self.data("host list --definitions"), sorted(self.data("placement list"), key=lambda one: one["id"])

    def start_afresh(self):
        self.configure("[database]\nsqlite_synchronous = false\nconnection = sqlite:///other.sqlite")

    def edited(self, path, old, new):
        self.assertIn(old, text_of(path))
        return self.write(Path(path).name, text_of(path).replace(old, new))


class ThreeCommandsTest(ExportTestCase):
    scenarios = [(name, {"block": number}) for number, name in enumerate(("OpenStack", "RVTools", "Ganeti"))]

    def test_the_manual_goes_from_an_export_to_a_clean_audit_and_a_capacity(self):
        steps = blocks("importing.md", "console")[self.block].split("$ scheduler ")[1:]
        self.assertEqual(["host", "audit", "capacity"], [step.split()[0] for step in steps])
        for step in steps:
            command, _, shown = step.partition("\n")
            printed = self.run_command(re.sub(r"\S*\*\S*", lambda found: " ".join(glob.glob(found[0])), command)).out
            self.assertTrue(doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed)


class StatedUseTest(ExportTestCase):
    own_servers = f"id,host,vcpus,memory_mb\na,{KVM1},12,8192\nb,{KVM1},8,32768\nc,{KVM2},4,8192\n"
    scenarios = [
        ("hypervisors alone", {"later": [], "stand_ins": 3}),
        ("the same again", {"later": [f"host import {HYPERVISORS}"], "stand_ins": 3}),
        ("then servers", {"later": [f"placement import {SERVERS} {FLAVORS}"] * 2, "stand_ins": 0}),
        ("then our own placements", {"later": ["placement import own.csv"] * 2, "stand_ins": 0}),
        ("then some of the servers", {"later": [f"placement import some.csv {FLAVORS}"] * 2, "stand_ins": 2}),
        ("then everything, twice", {"later": ["host import " + " ".join(OPENSTACK)] * 2, "stand_ins": 0}),
        (
            "servers, and hypervisors again",
            {"later": [f"placement import {SERVERS} {FLAVORS}", f"host import {HYPERVISORS}"], "stand_ins": 0},
        ),
    ]

    def test_use_takes_room_exactly_once(self):
        self.write("own.csv", self.own_servers)
        self.write("some.csv", "".join(text_of(SERVERS).splitlines(keepends=True)[:2]))
        self.load("--ratio vcpus=4", HYPERVISORS)
        for command in self.later:
            self.run_command(command)
        self.assertEqual({KVM1: [44, 131072 - 41472], KVM2: [60, 131072 - 8704], KVM3: [64, 131072 - 512]}, self.free())
        self.assertEqual(self.stand_ins, sum(id_.startswith("unlisted:") for id_ in self.hosts_by_id()))
        self.run_command("audit")


class OpenStackTest(ExportTestCase):
    def test_state_and_use_count_whatever_the_name_column_is_called(self):
        rows = '"State","vCPUs Used","vCPUs","Memory MB Used","Memory MB"\n'
        rows += '1,"a","QEMU","up",12,32,24576,131072\n2,"b","QEMU","down",0,32,512,131072\n'
        for title in ("host", "Hypervisor Hostname"):
            self.load("--static" * (title == "host"), self.write("h.csv", f'"ID","{title}","Hypervisor Type",{rows}'))
            self.assertEqual(5, self.data("capacity --vcpus 4 --memory-mb 8192")["count"], title)
            self.start_afresh()

    def test_a_stand_in_is_never_moved(self):
        self.load("--ratio vcpus=4", HYPERVISORS)
        plan = self.data(f"host drain {KVM2}", 1)
        self.assertEqual(([], [f"unlisted:{KVM2}:1"]), (plan["moves"], [one["id"] for one in plan["stuck"]]))

    def test_json_gives_the_same_fleet_as_csv(self):
        def typed(title, cell):
            if title in ("Properties", "Hosts", "Networks"):
                return ast.literal_eval(cell)
            return int(cell) if cell.isdecimal() else None if cell in ("", "None") else cell

        self.load(*OPENSTACK)
        expected, hosts = self.fleet(), self.hosts()
        self.assertEqual({"aggregate:east": "true", "aggregate:fast": "true", "ssd": "true"}, hosts[KVM2]["labels"])
        self.assertEqual([("az1", True), ("az1", True), ("az2", False)], [(h["zone"], h["up"]) for h in hosts.values()])
        self.assertEqual(["shop", "shop", "office", "shop"], [one["project"] for one in expected[1]])
        self.start_afresh()
        names = []
        for number, path in enumerate(reversed(OPENSTACK)):
            titles, *rows = rows_of(path)
            entries = [{title: typed(title, cell) for title, cell in zip(titles, row, strict=True)} for row in rows]
            names.append(self.write(f"list{number}", entries))
        self.load(*names)
        self.assertEqual(expected, self.fleet())

    def test_a_list_without_sizes_takes_them_from_our_own_file_or_from_before(self):
        self.load(self.write("h.csv", NO_SIZES), self.write("sizes.csv", f"host,vcpus,rack\n{KVM1},24,r1"))
        self.assertEqual(({KVM1: [24]}, False), (self.free(), self.hosts()[KVM1]["up"]))
        remarks = self.load(self.write("h.csv", NO_SIZES.replace("down", "up"))).err
        self.assertIn("--os-compute-api-version 2.87", remarks)
        host = self.hosts()[KVM1]
        self.assertEqual(({KVM1: [24]}, True, False, "r1"), (self.free(), host["up"], host["monitored"], host["rack"]))

    def test_a_service_list_disables_hosts(self):
        services = "ID,Binary,Host,Zone,Status,State\n1,nova-conductor,kvm2,internal,disabled,down\n"
        services += "2,nova-compute,kvm1,az9,disabled,up\n3,nova-compute,gone,az9,enabled,up\n"
        self.assertIn("1 service (gone)", self.load(HYPERVISORS, self.write("s.csv", services)).err)
        states = [(host["zone"], host["enabled"]) for host in self.hosts().values()]
        self.assertEqual([("az9", False), ("nova", True), ("nova", True)], states)

    def test_what_is_unclear_in_aggregates_is_named_and_left_out(self):
        aggregates = self.edited(AGGREGATES, """"{}","['kvm1', """, """"{'ssd': 'false', 'rack': 'r1'}","['x', """)
        self.assertRegex(self.load(HYPERVISORS, aggregates).err, r"(?s)1 host \(x\).*1 label \(ssd\)")
        self.assertEqual(("r1", None), (self.hosts()[KVM2]["rack"], self.hosts()[KVM2]["labels"].get("ssd")))

    def test_a_later_export_corrects_servers_and_keeps_what_was_set_here(self):
        self.load(*OPENSTACK)
        self.run_command(f"host set {KVM1} --ratio vcpus=3 --pool gold --label mine=1")
        moved = self.edited(SERVERS, f'"medium","az1","{KVM2}"', f'"large","az1","{KVM3}"')
        changes = self.data(f"placement import {moved} {FLAVORS} --dry-run")["changes"]
        self.assertEqual(
            [("host", KVM2, KVM3), ("resources.vcpus", 4, 8), ("resources.memory_mb", 8192, 16384)],
            [(one["field"], one["old"], one["new"]) for one in changes],
        )
        self.load(HYPERVISORS, moved, FLAVORS)
        host = self.hosts()[KVM1]
        self.assertEqual(
            ("gold", "1", 48), (host["pool"], host["labels"]["mine"], host["resources"]["vcpus"]["capacity"])
        )
        self.assertEqual(KVM3, self.hosts_by_id()["5e7b20c4-0000-4000-8000-000000000004"])

    def test_sync_takes_a_host_out_of_an_aggregate_that_it_left(self):
        self.load(HYPERVISORS, AGGREGATES)
        self.load("--sync --apply", self.edited(AGGREGATES, "'kvm1', ", ""))
        self.assertEqual([False, True, False], ["aggregate:east" in host["labels"] for host in self.hosts().values()])


class RVToolsTest(ExportTestCase):
    def workbook(self, sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save("export")
        return "export"

    def test_a_workbook_gives_the_same_fleet_as_its_tabs(self):
        def typed(cell):
            return int(digits) if (digits := cell.replace(",", "")).isdecimal() else {"True": True}.get(cell, cell)

        other_tab = "VM,Powerstate,CPUs,Host\nerp,poweredOn,12,esx9\n"
        self.assertIn("ignoring cpu.csv", self.load(*RVTOOLS, self.write("cpu.csv", other_tab)).err)
        expected = self.fleet()
        self.assertEqual(
            [("Leeds", "Production", True)] * 2 + [("Leeds", "Test", False)],
            [(host["zone"], host["cell"], host["enabled"]) for host in expected[0]],
        )
        self.assertEqual(
            {"dns": 4096, "erp": 64000, "files": 16384}, {p["id"]: p["resources"]["memory_mb"] for p in expected[1]}
        )
        self.start_afresh()
        tabs = {
            name: [list(map(typed, row)) for row in rows_of(path)]
            for name, path in (("vInfo", VINFO), ("vHost", VHOST))
        }
        self.load(self.workbook({"vCPU": [["VM"]], **tabs}))
        self.assertEqual(expected, self.fleet())

    def test_powered_off_vms_take_room_on_request_and_templates_never(self):
        self.load("--powered-off", VHOST, self.edited(VINFO, "dns,poweredOn,False", "dns,poweredOn,True"))
        self.assertEqual({"erp", "files", "archive", "unlisted:esx2.example.org:1"}, set(self.hosts_by_id()))
        self.assertEqual([16 - 2 - 4, 262144 - 4096 - 8192], self.free()["esx2.example.org"])

    def test_vms_that_share_a_name_are_told_apart(self):
        self.load(VHOST, self.edited(VINFO, "files,", "erp,"))
        self.assertEqual({"erp (vm-101)", "erp (vm-102)", "dns"}, set(self.hosts_by_id()))

    def test_a_fraction_in_our_own_workbook_is_not_taken_for_thousands(self):
        name = self.workbook({"Hosts": [["host", "vcpus"], ["a", 4], [], ["b", 1.125]]})
        self.assert_fails(f"host import {name}", 2, "export, sheet Hosts, row 4: vcpus is '1.1250'")

    def test_a_workbook_past_a_limit_or_damaged_is_refused(self):
        name = self.workbook({"vHost": rows_of(VHOST) * 10})
        with mock.patch.object(workbook, "MAX_UNZIPPED_BYTES", 1000):
            self.assert_fails(f"host import {name}", 2, "unzips to more than the limit")
        with mock.patch.object(workbook, "MAX_BYTES", 1000):
            self.assert_fails(f"host import {name}", 2, "more text than the limit")
        with mock.patch.object(limits, "PLACEMENTS_IN_FILE", 5):
            self.assert_fails(f"host import {name}", 2, "sheet vHost has more rows than the limit of 5")
        self.assert_fails("host import " + self.write("cut.xlsx", Path(name).read_bytes()[:900]), 2, "not a readable")
        with zipfile.ZipFile("other.zip", "w") as archive:
            archive.writestr("a.txt", "a")
        self.assert_fails("host import other.zip", 2, "not a readable .xlsx")
        self.assert_fails("host import " + self.workbook({"vHost": [{2001: "x"}]}), 2, "more columns than the limit")


class GanetiTest(ExportTestCase):
    def test_what_is_free_is_what_ganeti_says_less_the_stopped_instances(self):
        for _ in range(2):
            self.load(HSCAN)
            self.assertEqual(
                {"node1": [24, 47104, 899], "node2": [22, 55296 - 4096, 899], "node3": [0, 0]}, self.free()
            )
        self.assertEqual([True, True, False], [host["up"] for host in self.hosts().values()])

    def test_memory_that_nothing_explains_takes_room(self):
        self.load(self.edited(HSCAN, "|47104|", "|40000|"))
        self.assertEqual(40000, self.free()["node1"][1])

    def test_exclusion_tags_bind(self):
        self.load(self.edited(HSCAN, "|node2||rbd|service", "|node1||rbd|service"))
        self.assertIn("service:ldap", self.run_command("audit", 1).out)

    def test_the_oldest_form_with_empty_sections_is_read(self):
        old = "g|u|unallocable|\n\nn|1024|0|1024|0|0|2|N|u\nlost|?|?|?|?|?|?|N|u\n\n\n\n"
        self.assertIn("1 node (lost)", self.load(self.write("old", old)).err)
        self.assertEqual([(False, True), (False, False)], [(h["enabled"], h["up"]) for h in self.hosts().values()])


def bad(name, path, old, new, words):
    return name, {"path": path, "old": old, "new": new, "words": words}


class BadExportTest(ExportTestCase):
    scenarios = [
        bad("a size in words", HYPERVISORS, ",4,16,", ",4,many,", "hypervisors.csv, row 3: vCPUs is 'many'"),
        bad("no sizes", HYPERVISORS, '"vCPUs"', '"x"', "row 2: no file gives the vCPUs"),
        bad("a host twice", HYPERVISORS, "kvm3", "kvm1", "row 4: host 'kvm1.example.org' is listed twice"),
        bad("a server on no known host", SERVERS, KVM2, "kvm9", "servers.csv, row 5: host 'kvm9' is not registered"),
        bad("a plain server list", SERVERS, '"Host"', '"x"', "no column Host; as an admin, run `openstack server list"),
        bad("a deleted flavor", FLAVORS, '"large"', '"x"', "servers.csv, row 2: Flavor is 'large'; no flavor list has"),
        bad("a flavor of two sizes", FLAVORS, '"medium"', '"large"', "gives it two sizes"),
        bad("a plain aggregate list", AGGREGATES, '"Hosts"', '"x"', "run `openstack aggregate list --long"),
        bad("two zones", AGGREGATES, "['kvm3']", "['kvm1']", "row 3: Availability Zone is 'az2', but kvm1"),
        bad("hosts that are no list", AGGREGATES, "['kvm3']", "[kvm3", "row 3: Hosts is '[kvm3'"),
        bad("a VM's size", VINFO, '"4,096"', "4 GB", "RVTools_tabvInfo.csv, row 4: Memory is '4 GB'"),
        bad("a VM on no known host", VINFO, "esx2", "esx9", "row 4: Host 'esx9.example.org' is unknown"),
        bad("an unknown power state", VINFO, "poweredOff", "off", "row 5: Powerstate is 'off'"),
        bad("a node's size", HSCAN, "node2|65536", "node2|x", "line 4: column 2 (total memory) is 'x'"),
        bad("an instance on no node", HSCAN, "Y|node1", "Y|node9", "line 7: column 7 (primary node) is 'node9'"),
        bad("a lost section", HSCAN, "\n\n", "\n", "has 1 sections, where hscan writes 5"),
    ]

    def test_is_refused_whole_and_the_place_named(self):
        files = next(kind for kind in (OPENSTACK, RVTOOLS, [HSCAN]) if self.path in kind)
        given = [self.edited(path, self.old, self.new) if path == self.path else path for path in files]
        self.assert_fails("host import " + " ".join(given), 2, self.words)
        self.assertEqual([], self.data("host list"))
