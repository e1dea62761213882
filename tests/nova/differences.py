"""Nova's functional tests that pass with its own scheduler and fail with ours, each with its cause."""

PRIVATE = "patches a private method of the stock scheduler"
NOT_COUNTED = {PRIVATE}

LOG_LINES = "expects debug lines from Nova's weight handler, which we replace; `scheduler explain` shows the weights"

# By the end of the test's name, since subclasses inherit tests.
CAUSES = {
    "test_bug_2125935.TestImagePropsWeigher.test_boot": LOG_LINES,
    "test_aggregate_multitenancy_isolation_filter": "spies on HostManager.get_filtered_hosts, which we replace",
    "test_allocation_fails_during_reschedule": "counts calls to Nova's claim function; we make the first ourselves",
    "test_delete_stuck_build_instance_after_claim": PRIVATE,
}


def cause(test):
    return next((cause for ending, cause in CAUSES.items() if test.endswith(f".{ending}")), None)
