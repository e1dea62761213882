"""Print the closing line for a stestr run, and fail unless tests ran and all passed."""

import sys
from collections import Counter
from typing import Any

import subunit
import testtools

statuses: Counter[str] = Counter()


def count(test: dict[str, Any]) -> None:
    statuses[test["status"]] += 1
    if test["status"] == "skip":
        reason = test["details"].get("reason")
        print(f"skipped {test['id']}: {reason.as_text() if reason else 'no reason given'}")


result = testtools.StreamToDict(count)
result.startTestRun()
with open(sys.argv[1], "rb") as stream:
    subunit.ByteStreamToStreamResult(stream, non_subunit_name="stdout").run(result)
result.stopTestRun()
passed, skipped = statuses["success"], statuses["skip"]
failed = statuses.total() - passed - skipped
print(f"{passed} passed, {failed} failed, {skipped} skipped")
sys.exit(bool(failed or not passed))
