"""Requests at the limits cost work and memory in proportion to their size, and get the right answers."""

import gc
import itertools
import random
import sys
import tracemalloc

from scheduler import limits
from scheduler.exception import NoValidHost
from tests.base import ALICE, ManagerTestCase, host

LABELS = [f"label-{number}" for number in range(limits.LABELS)]


def calls_made_by(function):
    """A measure of work that, unlike time, is the same on every machine."""
    calls = itertools.count()
    sys.setprofile(lambda *_: next(calls))
    try:
        function()
    finally:
        sys.setprofile(None)
    return next(calls)


class ManyLabelsTest(ManagerTestCase):
    def add_labelled_hosts(self, count):
        labels = itertools.cycle(LABELS)
        self.add_hosts(*(host(f"h{n}", labels=dict.fromkeys(itertools.islice(labels, 4), "yes")) for n in range(count)))

    def explain(self, **spec):
        return self.call("explain_request", request_spec={"resources": {"vcpus": 1}, **spec})

    def test_the_most_labels_are_explained_without_a_pass_over_the_hosts_for_each(self):
        self.add_labelled_hosts(4000)
        self.explain()
        spec = {"require": dict.fromkeys(LABELS, "yes"), "forbid": dict.fromkeys(LABELS, "no")}
        answers = []
        self.assertLess(calls_made_by(lambda: answers.append(self.explain(**spec))), 4000 * len(LABELS) / 4)
        self.assertEqual({"require": 4000}, answers[0]["refused_by"])

    def test_work_grows_no_faster_than_the_number_of_labels(self):
        self.add_labelled_hosts(1000)
        self.explain(require=dict.fromkeys(LABELS, "warm"))
        work = [
            calls_made_by(lambda count=count: self.explain(require=dict.fromkeys(LABELS[:count], "yes")))
            for count in (128, 256, 512, 1024)
        ]
        for smaller, larger in itertools.pairwise(work):
            self.assertLess(larger, 2.1 * smaller)

    def test_labels_without_a_column_match_as_the_others_do_while_hosts_change(self):
        rng, names, labels = random.Random(1), LABELS[:40], {}
        for step in range(300):
            name = f"h{rng.randrange(6)}"
            labels[name] = {label: rng.choice("ab") for label in rng.sample(names, 20)}
            self.add_hosts(host(name, labels=labels[name]))
            label, values = rng.choice(names), rng.sample("abc", 2)
            refused = sum(own.get(label) not in values for own in labels.values())
            self.assertEqual(refused, self.explain(require={label: values})["refused_by"].get("require", 0), step)

    def test_the_most_preferences_choose_the_best_match_without_an_array_for_each(self):
        self.add_labelled_hosts(4000)
        self.add_hosts(host("best", labels=dict.fromkeys(LABELS[-5:], "yes")))
        self.place("warm", prefer=dict.fromkeys(LABELS, "no"))
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        self.assertEqual("best", self.place("vm", prefer=dict.fromkeys(LABELS, "yes"))["host"])
        self.assertLess(tracemalloc.get_traced_memory()[1], 8 * 4000 * len(LABELS) / 4)

    def test_new_long_values_are_not_kept(self):
        self.add_hosts(host("h1", labels={"rack-row": "1"}), host("h2", 1))

        def dry_run(number):
            values = [f"{number}-{index:0200}" for index in range(limits.LABEL_VALUES)]
            spec = {"resources": {"vcpus": 1}, "prefer": {"rack-row": values}}
            self.call("run_instance", ALICE, instance_id="vm", request_spec=spec, options={"dry_run": True})
            self.assertRaises(NoValidHost, self.place, "vm", context=ALICE, require={"rack-row": values})

        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        held = []
        for number in range(10):
            dry_run(number)
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
        one_request = 200 * limits.LABEL_VALUES
        self.assertLess(held[-1] - held[1], one_request / 2)
