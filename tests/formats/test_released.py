"""What each release stored opens whole, and can be worked with."""

import json

import testscenarios

from scheduler.db import schema
from scheduler.exception import NoValidHost, WillNotSchedule
from tests.base import ALICE
from tests.formats.released import load_released
from tests.formats.write import HERE
from tests.store.base import DATABASES, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios


VERSIONS = sorted({schema.LATEST, *(one.stem for one in HERE.glob("*.sql"))})


class ReleasedFormatTest(StoreTestCase):
    scenarios = testscenarios.multiply_scenarios([(version, {"version": version}) for version in VERSIONS], DATABASES)

    def fresh_database(self):
        url = super().fresh_database()
        load_released(url, self.version)
        return url

    def assert_holds(self, expected, found):
        """A later release may add fields."""
        if isinstance(expected, dict):
            for name, value in expected.items():
                self.assert_holds(value, found[name])
        elif isinstance(expected, list):
            for pair in zip(expected, found, strict=True):
                self.assert_holds(*pair)
        else:
            self.assertEqual(expected, found)

    def test_gives_the_answers_that_it_gave(self):
        for method, answer in json.loads((HERE / f"{self.version}.json").read_text()).items():
            self.assert_holds(answer, self.call(method))
        self.assert_audit_is_clean()

    def test_its_ids_groups_moves_and_casts_still_work(self):
        self.assertEqual(7, len(self.casts()))
        self.assertRaises(WillNotSchedule, self.place, "released", context=ALICE)
        spec = {"groups": [{"name": "web", "policy": "anti-affinity", "scope": "rack"}], "availability_zone": "z"}
        self.place("third", context=ALICE, **spec)
        self.assertRaises(NoValidHost, self.place, "fourth", context=ALICE, **spec)
        self.call("confirm_move", kind="instance", id="moving")
        self.place("fourth", context=ALICE, **spec)
        self.assertEqual(1, len(self.call("release_cluster", cluster_id="cluster")["released"]))
        self.assert_audit_is_clean()
