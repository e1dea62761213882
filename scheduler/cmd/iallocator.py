"""`scheduler-iallocator`. Ganeti starts it once a request, so most of its time is start-up."""

import gc
import os


def main() -> int:
    # NumPy would start a thread pool for linear algebra, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Frozen, they are not scanned later or at exit either.
    gc.disable()
    from scheduler.frontends.ganeti.command import run

    gc.freeze()
    gc.enable()
    return run()
