"""Real hail as the peer, and the brute-force checker as the judge of both."""

import json
import os
import sys
from collections import Counter

import testtools

from tests.ganeti import checker, clusters
from tests.ganeti.programs import done, ganeti_requests, hail, ours, run_hail, run_ours
from tests.ganeti.snapshot import LVM, ClusterSnapshot

CLUSTERS = int(os.environ.get("SCHEDULER_TEST_GANETI_CLUSTERS", 504))
# hail looks for one greedy way to restart a failed node's instances. The checker has by then found another.
HAIL_MISSES_RESCUE = "hail refuses our nodes, missing an N+1 rescue that exists"
HAIL_SEES_BREACH = "hail refuses our nodes, for a breach of N+1 that stood already or that other storage seems to cause"
FLAG_SETS = [(), ("--no-capacity-checks",), ("--ignore-soft-errors",)]


def is_redundant(snapshot):
    guests = snapshot.guests
    return all(
        snapshot.can_restart(node, [name for name in guests if guests[name]["nodes"][0] == node])
        for node in snapshot.nodes
    )


class GanetisOwnRequests(testtools.TestCase):
    def test_the_verdict_is_hails(self):
        for file in ganeti_requests():
            data = file.read_bytes()
            for flags in FLAG_SETS:
                case = f"{file.name} {flags}"
                theirs, (status, output, _) = run_hail(data, *flags), run_ours(data, *flags)
                self.assertEqual(theirs.returncode, status, case)
                if status == 0:
                    message, answer = json.loads(data), json.loads(output)
                    expected = json.loads(theirs.stdout)
                    if answer["success"] and not is_redundant(ClusterSnapshot(message)):
                        expected = hail(message, *flags, "--no-capacity-checks")
                    self.assertEqual(expected["success"], answer["success"], case)
                    self.assertEqual(done(message, expected), done(message, answer), case)
                    checker.check(message, answer, flags)

    def test_exclusive_storage_and_desired_locations_lead_to_hails_nodes(self):
        for file in ganeti_requests():
            if "dedicated" in file.name or "desired" in file.name:
                message = json.loads(file.read_bytes())
                self.assertEqual(hail(message)["result"], ours(message)["result"], file.name)


class RandomClusters(testtools.TestCase):
    def test_we_succeed_wherever_hail_does_within_the_rules(self):
        tally = Counter()
        for seed in range(CLUSTERS):
            try:
                tally[self.compare(*clusters.random_case(seed))] += 1
            except AssertionError as error:
                raise AssertionError(f"seed {seed}: {error}") from error
        if "SCHEDULER_TEST_GANETI_CLUSTERS" in os.environ:
            print(*(f"{count} {outcome}" for outcome, count in sorted(tally.items())), sep="\n", file=sys.stderr)
        self.assertGreater(min(tally["both place as many"], tally["both refuse"]), CLUSTERS // 5)
        self.assertLessEqual(tally[HAIL_MISSES_RESCUE], CLUSTERS // 1000)

    def compare(self, message, flags):
        theirs, answer = hail(message, *flags), ours(message, *flags)
        checker.check(message, answer, flags)
        if message["request"]["type"] == "allocate" and answer["success"]:
            others = [flag for flag in flags if not flag.startswith("--restrict")]
            others.append("--restrict-allocation-to=" + ",".join(answer["result"]))
            if not hail(message, *others)["success"]:
                before = ClusterSnapshot(message, flags)
                self.assertTrue(hail(message, *others, "--no-capacity-checks")["success"])
                return HAIL_MISSES_RESCUE if is_redundant(before) and before.measured == LVM else HAIL_SEES_BREACH
        lead = done(message, answer) - done(message, theirs)
        if lead >= 0:
            return "we place more" if lead else "both place as many" if done(message, answer) else "both refuse"
        # hail may be ahead only by an answer that Ganeti would reject, or that loses N+1.
        broken = self.assertRaises(checker.Broken, checker.check, message, theirs, flags)
        self.assertIn(
            broken.args[0], ["node out of service", "N+1", *["disk"] * (ClusterSnapshot(message).measured != LVM)]
        )
        return f"hail places more, and breaks a rule: {broken.args[0]}"
