"""Print the closing line from stestr's results and tox's, and fail unless tests ran and all passed.

A tox environment whose failure stestr did not see counts as one failed test.
"""

import json
import sys
from collections import Counter
from pathlib import Path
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
environments = json.loads(Path(sys.argv[2]).read_text())["testenvs"]
broken = [name for name, ran in environments.items() if "result" in ran and not ran["result"]["success"]]
for name in broken:
    print(f"the tox environment {name} failed")
failed += sum(name != "py" or not failed for name in broken)
print(f"{passed} passed, {failed} failed, {skipped} skipped")
sys.exit(bool(failed or not passed))
