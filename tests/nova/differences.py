"""Nova's functional tests that pass with its own scheduler and fail with ours, each with its cause."""

PRIVATE = "patches a private method of the stock scheduler"
NOT_COUNTED = {PRIVATE}

CAUSES = {}


def cause(test):
    return CAUSES.get(test.rpartition(".")[2])
