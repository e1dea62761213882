"""`scheduler replay`."""

import csv
import io
import json
import os
import pty
import signal
from contextlib import suppress
from pathlib import Path

from tests.cli.base import CommandTestCase

HOSTS = [{"host": "a", "resources": {"vcpus": 8}}, {"host": "b", "resources": {"vcpus": 8}}]


def instance(id_, vcpus=1, **line):
    args = {"instance_id": id_, "request_spec": {"resources": {"vcpus": vcpus}}}
    return {"method": "schedule_run_instance", "args": args, **line}


class ReplayTest(CommandTestCase):
    def files(self, lines, hosts=HOSTS):
        text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        return f"{self.write('hosts.json', hosts)} {self.write('requests.jsonl', text)}"

    def answers(self, arguments):
        return [json.loads(line) for line in self.run_command(f"replay {arguments} --format json").out.splitlines()]

    def outcomes(self, lines, options="", hosts=HOSTS):
        """Each line's host, or else its error's type, or else None."""
        return [
            answer["error"]["type"] if "error" in answer else (answer["result"] or {}).get("host")
            for answer in self.answers(f"{self.files(lines, hosts)} {options}")
        ]

    def test_answers_have_the_contracts_shape(self):
        release = {"method": "release", "args": {"kind": "instance", "id": 7}}
        placed, refused, released = self.answers(self.files([instance(7), instance(8, 9), release]))
        placement = {"kind": "instance", "id": "7", "host": "a", "generation": 1, "numa_nodes": [], "pci": []}
        self.assertEqual(({"result": placement}, {"result": None}), (placed, released))
        self.assertEqual(["type", "message"], list(refused["error"]))

    def test_a_bad_line_gets_its_error_and_the_run_goes_on(self):
        bad = [
            "[1]", "{oops", "null", "[" * 100_000, "9" * 5000, {}, {"method": ["x"]}, {"method": "no_such"},
            {"method": "release", "args": []}, instance("x", -1), instance("x", float("nan")), instance("\ud800"),
            instance("x", context=7), instance("x", contxt={}),
        ]  # fmt: skip
        self.assertEqual(["InvalidRequest"] * len(bad) + ["a"], self.outcomes([*bad, "", "  ", instance("ok")]))
        self.assertIn("requests.jsonl, line 2: not JSON", self.run_command("replay hosts.json requests.jsonl").err)

    def test_a_bad_row_gets_its_error_and_the_run_goes_on(self):
        rows = "id,kind,memory_mb\nx,,16G\ny,server,1\n,,1\nz,,1"
        answers = self.answers("examples/hosts.csv " + self.write("r.csv", rows))
        self.assertIn("r.csv, row 2: memory_mb is '16G'; write whole megabytes", answers[0]["error"]["message"])
        self.assertEqual([["error"]] * 3 + [["result"]], [list(answer) for answer in answers])

    def test_only_an_unreadable_file_or_option_exits_2(self):
        files = self.files([instance(1)])
        for arguments, words in [
            ("hosts.json absent.jsonl", "absent.jsonl"),
            ("hosts.json " + self.write("binary.jsonl", b"{}\n\xff"), "line 2: this is not UTF-8"),
            ("hosts.json " + self.write("prose.jsonl", "no JSON\nhere"), "is not JSON Lines"),
            (self.write("bad.json", [{"host": "a", "zome": "z"}]) + " requests.jsonl", "did you mean zone"),
            (f"{files} --driver simpel", "did you mean simple"),
        ]:
            ran = self.run_command(f"replay {arguments} --format json", 2)
            self.assertEqual("", ran.out)
            self.assertIn(words, ran.err)

    def test_no_hosts_or_no_requests_are_no_error(self):
        self.assertEqual(["NoValidHost"], self.outcomes([instance(1)], hosts=[]))
        self.assertEqual([], self.outcomes([]))

    def test_a_line_may_have_its_own_context(self):
        disable = {"method": "set_host_enabled", "args": {"host": "a", "enabled": False}}
        lines = [disable | {"context": {"project_id": "p"}}, disable | {"context": {}}, disable, instance(1)]
        self.assertEqual(["Forbidden", "Forbidden", None, "b"], self.outcomes(lines))

    def test_hosts_are_up_however_long_the_run_unless_they_say_not(self):
        self.configure("[DEFAULT]\nservice_down_time = 1")
        hosts = [{"host": "a", "up": False}, {"host": "b", "resources": {"vcpus": 2500}}]
        lines = [*map(instance, range(2501)), {"method": "heartbeat", "args": {"host": "a"}}, instance("last")]
        self.assertEqual(["b"] * 2500 + ["NoValidHost", None, "a"], self.outcomes(lines, hosts=hosts))

    def test_the_configuration_is_honoured_but_not_its_database_or_bus(self):
        self.configure(
            "[DEFAULT]\nmax_cores = 1\ntransport_url = rabbit://127.0.0.1:1/\n[constraint]\npolicy = pack\n"
            "[database]\nconnection = sqlite:///real.sqlite"
        )
        self.assertEqual(["a", "NoValidHost"], self.outcomes([instance(1), instance(2)], hosts=[{"host": "a"}]))
        self.assertEqual(["a", "a"], self.outcomes([instance(1), instance(2)]))
        self.assertEqual(["a", "b"], self.outcomes([instance(1), instance(2)], "--policy spread"))
        self.assertEqual(["a", "b"], self.outcomes([instance(1), instance(2)], "--driver simple"))
        self.assertEqual([], [*self.folder.rglob("*.sqlite"), *self.scratch.iterdir()])

    def test_every_run_gives_the_same_answers(self):
        failure = {"method": "report_failure", "args": {"kind": "instance", "id": 1, "host": "a"}}
        explain = {"method": "explain", "args": {"kind": "instance", "id": 1}}
        files = self.files([instance(1), failure, *map(instance, range(2, 40)), explain])
        self.assertEqual(self.answers(files), self.answers(files))

    def test_a_hosts_failure_fades_as_requests_pass(self):
        self.configure("[DEFAULT]\nfailure_half_life = 5")
        lines = [instance(0), {"method": "report_failure", "args": {"kind": "instance", "id": 0, "host": "a"}}]
        lines += [{"method": "release", "args": {"kind": "instance", "id": 0}}] * 100
        self.assertEqual("a", self.outcomes([*lines, instance(1)])[-1])

    def test_the_summary_is_kept_out_of_json_and_csv(self):
        files = self.files([instance(1, 8), instance("=2", 4), instance(3, 5), "{}"])
        summary = r"(?s)placed +2\nrefused +1 \(vcpus 1\)\nerrors +1.*vcpus +12 +16 .* 75.0%"
        self.assertRegex(self.run_command(f"replay {files}").out, summary)
        ran = self.run_command(f"replay {files} --format csv")
        self.assertRegex(ran.err, summary)
        self.assertEqual(
            [("1", "a", ""), ("'=2", "b", ""), ("3", "", "NoValidHost"), ("", "", "InvalidRequest")],
            [(row["id"], row["host"], row["error"]) for row in csv.DictReader(io.StringIO(ran.out))],
        )

    def test_compare_runs_each_contender_on_an_empty_fleet(self):
        files = self.files([instance(1, 4), instance(2, 4), instance(3, 8)])
        placed = {(one["driver"], one["policy"]): one["placed"] for one in self.data(f"replay {files} --compare")}
        self.assertIn(placed.pop(("zone", None)), (2, 3))
        packed = {("constraint", "pack"): 3, ("constraint", "consolidate"): 3}
        self.assertEqual({("simple", None): 2, ("constraint", "spread"): 2, **packed}, placed)
        self.assertRegex(self.run_command(f"replay {files} --compare").out, "constraint, pack +3 +█{30}")

    def test_a_terminal_gets_a_progress_bar_and_a_pipe_the_answers(self):
        self.files([instance(1)])
        filter, terminal = pty.openpty()
        self.addCleanup(os.close, filter)
        with open("requests.jsonl") as piped:
            environment = os.environ | {"TERM": "xterm"}
            process = self.start("replay hosts.json - --format json", stdin=piped, stderr=terminal, env=environment)
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(filter, 4096):
                shown += chunk
        self.assertIn(b"100%", shown)
        self.assertEqual("a", json.load(process.stdout)["result"]["host"])

    def test_a_run_that_is_cut_short_ends_quietly_and_leaves_nothing(self):
        files = self.files(map(instance, range(20_000)))
        for number in (signal.SIGPIPE, signal.SIGTERM):
            process = self.start(f"replay {files} --format json")
            process.stdout.readline()
            if number == signal.SIGPIPE:
                process.stdout.close()
            else:
                process.send_signal(number)
                process.stdout.read()
            self.assertEqual(("", 128 + number), (process.stderr.read(), process.wait()))
            self.assertEqual([], list(self.scratch.iterdir()))

    def test_the_huawei_trace_overbooks_nothing_under_any_driver(self):
        folder = Path(os.environ.get("SCHEDULER_TEST_DATA", "absent"), "huawei")
        if not folder.is_dir():
            self.skipTest("needs the Huawei trace in $SCHEDULER_TEST_DATA/huawei")
        hosts, requests = (
            list(csv.DictReader((folder / name).read_text().split())) for name in ("hosts.csv", "C1.csv")
        )
        for driver in ("constraint", "simple", "zone"):
            answers = self.answers(f"{folder}/hosts.csv {folder}/C1.csv --driver {driver}")
            placed = [(one["result"], asked) for one, asked in zip(answers, requests, strict=True) if "result" in one]
            self.assertGreater(len(placed), 3000)
            for resource in ("vcpus", "memory_mb"):
                free = {host["host"]: int(host[resource]) for host in hosts}
                for placement, request in placed:
                    self.assertEqual(request["id"], placement["id"])
                    free[placement["host"]] -= int(request[resource])
                self.assertGreaterEqual(min(free.values()), 0)


class TimedReplayTest(CommandTestCase):
    def replay(self, name, text, options=""):
        return self.run_command(f"replay {self.write('hosts.json', HOSTS)} {self.write(name, text)} {options}")

    def test_lines_run_in_order_of_time_and_departures_come_first(self):
        lines = [
            instance("late", 8, at=5),
            instance("x", 8, at=0, lifetime=5),
            instance("y", 8),
            instance("z", 8, at=4.5),
        ]
        printed = self.replay("r.jsonl", "\n".join(map(json.dumps, lines)), "--format csv").out
        rows = [(row["id"], row["host"] or row["error"]) for row in csv.DictReader(io.StringIO(printed))]
        self.assertEqual([("x", "a"), ("y", "b"), ("z", "NoValidHost"), ("late", "a")], rows)

    def test_whatever_a_method_places_leaves_after_its_lifetime(self):
        spec = {"resources": {"vcpus": 8}, "require": {"host": "a"}}
        for method, args in [
            ("schedule_run_instance", {"instance_id": "x", "request_spec": spec}),
            ("run_instance", {"instance_id": "x", "request_spec": spec}),
            ("schedule_cluster", {"cluster_id": "c", "members": [{"id": "x", "request_spec": spec}]}),
        ]:
            lines = [{"method": method, "args": args, "at": 0, "lifetime": 1}, instance("y", 8, at=2), instance("z", 8)]
            self.assertIn("placed   3", self.replay("r.jsonl", "\n".join(map(json.dumps, lines))).out, method)

    def test_a_comparison_has_busy_hosts_and_refusals_over_time(self):
        rows = "Tick;Lifetime;vCPUs\n0;120;2\n0;120;2\n60;1;9\n240;;2"
        summaries = json.loads(self.replay("r.csv", rows, "--compare --format json").out)
        by_policy = {one["policy"]: one for one in summaries}
        self.assertEqual([2, 1], [by_policy[policy]["peak_busy_hosts"] for policy in ("spread", "consolidate")])
        timeline = {one["at"]: (one["busy_hosts"], one["refused"]) for one in by_policy["spread"]["timeline"]}
        self.assertEqual([(2, 0), (2, 1), (0, 1), (1, 1)], [timeline[at] for at in (59, 60, 120, 240)])
        charts = self.replay("r.csv", rows, "--compare").out
        self.assertRegex(charts, "constraint, consolidate +0.5  ▄{29}▃·{29}▁\n")
        self.assertRegex(charts, "constraint, consolidate +1  ·{14}█·{45}\n")

    def test_a_bad_time_fails_its_own_line(self):
        lines = [
            instance("x", at="noon"),
            instance("y", lifetime=3),
            instance("z", at=1, lifetime=-1),
            instance(0, at=1),
        ]
        printed = self.replay("r.jsonl", "\n".join(map(json.dumps, lines)))
        for words in ("line 1: at is 'noon'", "line 2: lifetime needs at", "line 3: lifetime is -1"):
            self.assertIn(words, printed.err)
        self.assertIn("placed   1", printed.out)
