"""`scheduler-iallocator`. Ganeti starts it once a request, so most of its time is start-up."""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    # NumPy would start a thread pool for linear algebra, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Frozen, they are not scanned later either.
    gc.disable()
    from scheduler.frontends.ganeti.command import run

    gc.freeze()
    gc.enable()
    status = run()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # Nothing else is open, and taking the interpreter apart would add a tenth to the run.
