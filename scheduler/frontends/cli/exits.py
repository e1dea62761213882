"""How a command ends: with a documented exit status and, on failure, one line that says why."""

import contextlib
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator

from scheduler.exception import InvalidRequest, SchedulerError, Unavailable
from scheduler.frontends.cli.terminal import note

DONE, REFUSED, BAD_INPUT, UNREACHABLE = range(4)
_STATUS_OF: dict[type, int] = {InvalidRequest: BAD_INPUT, Unavailable: UNREACHABLE}
_BY_SIGNAL = 128  # Plus its number, as shells report it.


class ExitStatus:
    code = DONE


@contextlib.contextmanager
def reporting(debug: bool) -> Iterator[ExitStatus]:
    exit_status = ExitStatus()
    try:
        yield exit_status
        sys.stdout.flush()
    except KeyboardInterrupt:
        exit_status.code = _BY_SIGNAL + signal.SIGINT
    except BrokenPipeError:
        _drop_output()
        exit_status.code = _BY_SIGNAL + signal.SIGPIPE
    except Exception as error:
        if debug:
            raise
        exit_status.code = _STATUS_OF.get(type(error), REFUSED)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        expected = isinstance(error, SchedulerError | OSError)
        note(str(error) if expected else f"unexpected {type(error).__name__}: {error}; --debug shows where")


@contextlib.contextmanager
def short_lived(debug: bool) -> Iterator[None]:
    """Sets up logging and signals for a command. The long-running services set up their own."""
    if debug:
        logging.basicConfig(level=logging.DEBUG)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwinding removes temporary files, which the default action would leave.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_BY_SIGNAL + number))
    logging.disable(logging.NOTSET if debug else logging.CRITICAL)
    try:
        with warnings.catch_warnings(action=None if debug else "ignore"):  # Libraries' warnings are not for operators.
            yield
    finally:
        logging.disable(logging.NOTSET)
        signal.signal(signal.SIGTERM, previous)


def _drop_output() -> None:
    """Python flushes once more at exit, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
