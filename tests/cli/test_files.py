"""Files as people save them give the same result as clean ones, or a message that names the cause."""

import json
import os

from scheduler.frontends.cli.files.source import MAX_BYTES
from tests.cli.base import CommandTestCase

CLEAN = "host,zone,vcpus,memory_mb,resource:VGPU,label:ssd\nh1,zoé,16,32768,2,true\nh2,,8,1024,,\n"
ALIKE = {
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons, announced for Excel": "sep=;\n" + CLEAN.replace(",", ";"),
    "a code fence": f"```csv\n{CLEAN}```\n",
    "tabs": CLEAN.replace(",", "\t"),
    "spaces and quotes": CLEAN.replace(",", " , ").replace("h1 ", '"h1"'),
    "a title above": "Host list, 2024\n\nhost,all\n" + CLEAN,
    "empty rows and a last empty column": CLEAN.replace("\n", ",\n,,,\n  \n"),
    "trailing cells left out": CLEAN.replace("1024,,", "1024"),
    "header in words": CLEAN.replace("host,zone,vcpus,memory_mb", "Host,ZONE,vCPUs,Memory (MB)"),
    "re-cased label and flag": CLEAN.replace("label:ssd", "LABEL:SSD").replace("true", "TRUE"),
    "numbers from a spreadsheet": CLEAN.replace("16", "16.0")
    .replace("32768", "3.2768E+04")
    .replace("1024", "1\xa0024"),
    "commas between thousands": CLEAN.replace("32768", '"32,768"').replace("1024", '"1,024.00"'),
    "points between thousands": CLEAN.replace(",", ";").replace("32768", "32.768").replace("16", "16,0"),
    "the column's own unit": CLEAN.replace("32768", "32768 MB").replace("1024", "1024MiB"),
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "a column of notes": "".join(f"notes,{line}" for line in CLEAN.splitlines(keepends=True)),
}
BAD_HOSTS = [
    ("h.csv", "host,memory_mb\na,1\n\nb,16G", "h.csv, row 4: memory_mb is '16G'; write whole megabytes, such as 16384"),
    *(
        ("h.csv", f"host;vcpus\na;{cell}", "row 2: vcpus is")
        for cell in ("-1", "1.5", "16.000", "1,000", "0.500", "1,23", "1,234.567", "8 MB", "NaN", "1e999999")
    ),
    ("h.csv", 'host,memory_mb\na,"16,000"', "memory_mb is '16,000'; write 16 or 16000, with no point or comma"),
    ("h.csv", "host,memory_mb\na,128 GB", "memory_mb is '128 GB'; write whole megabytes"),
    ("h.csv", "host,vcpus,CPU ratio\na,1,1:4", "row 2: CPU ratio is '1:4'"),
    ("h.csv", "host,CPU ratio\na,4", "row 2: resources.vcpus.total is missing"),
    ("h.csv", "host,vcpus,CPU ratio,vcpus:ratio\na,1,2,2", "vcpus:ratio is there twice"),
    ("h.csv", "host,numa:1:vcpus\na,4", "row 2: numa:0:vcpus is empty"),
    ("h.csv", "host,state\na,up\nb,broken", "row 3: state is 'broken'; write up or down"),
    ("h.csv", "host,vcpus:used,vcpus:capacity\na,0,64", "vcpus:capacity does not say the total"),
    ("h.csv", "host,vcpu\na,1", "unknown column 'vcpu'; did you mean vcpus?"),
    ("h.csv", "host,RAM\na,1", "did you mean memory_mb?"),
    ("h.csv", "host,labels:ssd\na,1", "did you mean label:ssd?"),
    ("h.csv", "host,vcpus,VCPUS\na,1,2", "vcpus is there twice"),
    ("h.csv", "name,vcpus\na,1", "needs a header row with a column called host"),
    ("h.csv", "host,memory_mb\na,16,384", "row 2: it has more cells"),
    ("h.csv", 'host,rack\na,"r1\nb,r2', "row 2: not CSV"),
    ("h.csv", "host,vcpus\na,1\n,2", "row 3: host is empty"),
    ("h.csv", "host,vcpus\na,1\nTotal,1", "row 3: 'Total' looks like a row of totals"),
    ("h.csv", "host,topic\na,\na,Compute", "row 3: host 'a' on topic compute is listed twice, first in row 2"),
    ("h.csv", "host,topic\na,compute\nb,storage", "h.csv, row 3: topic is 'storage'"),
    ("h.csv", "host,enabled\na,maybe", "enabled is 'maybe'"),
    ("h.csv", "host\n" + "a\n" * 250_001, "more rows than the limit"),
    ("h.csv", "host\na\n".encode("utf-16"), "save the file as UTF-8"),
    ("h.csv", "host\n" + "," * 1_000_001, "a line longer than the limit"),
    ("h.csv", "\n", "h.csv is empty"),
    ("h.json", '[\n{"host": "a"},\n]', "h.json: not JSON at line 3, column 1"),
    ("h.json", {"host": "a"}, "must hold an array"),
    ("h.json", [{"host": "a"}, 5], "h.json, entry 2: it is 5"),
    ("h.json", [{"host": ["a"]}], "h.json, entry 1: host is"),
    ("h.json", '[{"host": "a", "resources": {"vcpus": NaN}}]', "entry 1: resources.vcpus is nan"),
    ("h.json", "[" * 100_000, "nested too deeply"),
]
ONE_GROUP = "cluster: c\nnode_groups:\n- {name: n, resources: {vcpus: 1}, %s}\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(40))
BAD_CLUSTERS = [
    (ONE_GROUP % "cuont: 2", "c.yaml, node group 1 (n): it has an unknown field 'cuont'; did you mean count?"),
    (ONE_GROUP % "count: 1.5", "(n): count is 1.5"),
    (ONE_GROUP % "count: ", "count has no value"),
    (ONE_GROUP % "count: 1, count: 2", "line 3: count is there twice"),
    (ONE_GROUP % "apart: room", "apart is 'room'"),
    (ONE_GROUP % "volumes: [{resources: {gigabytes: 1T}}]", "(n): volumes[0].resources.gigabytes is '1T'"),
    (ONE_GROUP % "count: 9999, volumes: [{count: 9999, resources: {gigabytes: 1}}]", "more members than the limit"),
    (ONE_GROUP % "near: {host: nowhere}", "(n): request_spec.near: host 'nowhere' is unknown"),
    (ONE_GROUP % "" + "- {name: n, resources: {vcpus: 2}}", "node group 2 (n): instance c-n-1 is listed twice"),
    ("cluster: c\nnode_groups:\n\t- a", "not YAML at line 3"),
    ("node_groups: []", "cluster is missing"),
    ("# nothing", "give an object"),
    ("cluster: !!python/name:os.getcwd", "not YAML"),
    (ALIASES, "more values than the limit"),
    ("a: &a [*a]", "more values than the limit"),
    ("[" * 100, "nested deeper"),
]


class FilesTest(CommandTestCase):
    def test_other_spellings_of_a_table_give_the_same_hosts(self):
        self.run_command("host import " + self.write("h.csv", CLEAN))
        first, second = clean = self.data("host list")
        self.assertEqual(("zoé", {"ssd": "true"}, "nova"), (first["zone"], first["labels"], second["zone"]))
        sizes = {name: amounts["capacity"] for name, amounts in first["resources"].items()}
        self.assertEqual({"vcpus": 16, "memory_mb": 32768, "VGPU": 2}, sizes)
        for spelling, text in ALIKE.items():
            self.assertEqual(
                {"added": 0, "updated": 2}, self.data("host import " + self.write("h.CSV", text)), spelling
            )
            self.assertEqual(clean, self.data("host list"), spelling)

    def test_what_is_ignored_is_named(self):
        ran = self.run_command("host import " + self.write("h.csv", "Fleet\nhost,gpus\na,2"))
        self.assertRegex(ran.err, "(?s)ignoring the columns.*gpus.*ignoring what is above")

    def test_a_bad_hosts_file_is_refused_whole_and_the_place_named(self):
        for name, content, words in BAD_HOSTS:
            self.assert_fails("host import " + self.write(name, content), 2, words)
        self.assertEqual([], self.data("host list"))

    def test_a_file_past_the_limit_is_refused(self):
        os.truncate(self.write("h.csv", ""), MAX_BYTES + 1)
        self.assert_fails("host import h.csv", 2, "larger than the limit of 256 MiB")

    def test_a_bad_placements_file_is_refused_whole_and_the_place_named(self):
        self.run_command("host import examples/hosts.csv")
        for rows, words in [
            ("b,cn99,1", "p.csv, row 3: host 'cn99' is not registered"),
            ("a,cn02,1", "p.csv, row 3: instance a is listed twice, first in row 2"),
            ("b,cn02,", "p.csv, row 3: request_spec.resources asks for nothing"),
        ]:
            self.assert_fails("placement import " + self.write("p.csv", f"id,host,vcpus\na,cn01,1\n{rows}"), 2, words)
        self.assertEqual({}, self.hosts_by_id())

    def test_listed_placements_can_be_imported_elsewhere(self):
        self.run_command("host import examples/hosts.csv")
        self.run_command("placement import examples/placements.csv")
        listed = self.data("placement list")
        self.write("p.csv", self.run_command("placement list --format csv").out)
        self.configure("[database]\nconnection = sqlite:///other.sqlite")
        self.run_command("host import examples/hosts.csv")
        self.run_command("placement import p.csv")
        self.assertEqual(listed, self.data("placement list"))

    def test_requests_may_be_one_json_array(self):
        lines = (self.folder / "examples/requests.jsonl").read_text().splitlines()
        self.write("r.json", json.dumps([json.loads(line) for line in lines], indent=1))
        command = "replay examples/hosts.csv {} --format json"
        self.assertEqual(
            *(self.run_command(command.format(name)).out for name in ("examples/requests.jsonl", "r.json"))
        )

    def test_a_bad_cluster_file_is_refused_and_the_place_named(self):
        for text, words in BAD_CLUSTERS:
            self.assert_fails("cluster place " + self.write("c.yaml", text), 2, words)

    def test_node_groups_may_share_settings_through_an_anchor(self):
        self.run_command("host import --static examples/hosts.csv")
        text = "cluster: c\nnode_groups:\n- &a {name: a, count: 2, resources: {vcpus: 1}, together: host}\n"
        self.run_command("cluster place " + self.write("c.yaml", text + "- {<<: *a, name: b}"))
        hosts = self.hosts_by_id()
        self.assertEqual((hosts["c-a-1"], hosts["c-b-1"]), (hosts["c-a-2"], hosts["c-b-2"]))
