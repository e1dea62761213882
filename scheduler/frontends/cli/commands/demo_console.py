"""`scheduler demo --serve`: the web console on a made-up cloud."""

import contextlib
import signal
import sys
import time
from collections.abc import Iterator

from scheduler import conf as configuration
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.scratch import scratch_conf
from scheduler.frontends.demo import cloud
from scheduler.frontends.demo.service import Demo, serving

_STEP_SECONDS = 0.2


def serve(output: Output, port: int) -> None:
    output.say("Building a made-up cloud, with a month of history.")
    sys.stdout.flush()
    # An option in the environment could name a real cloud, a real fence command or a public address.
    defaults = configuration.defaults(use_env=False)
    with _catching_signals() as caught, scratch_conf(defaults) as conf, serving(conf, port) as demo:
        _welcome(output, demo)
        while not caught:
            demo.simulation.step()
            time.sleep(_STEP_SECONDS)


@contextlib.contextmanager
def _catching_signals() -> Iterator[list[int]]:
    """Collect the signals that ask to stop. An exception from a second Ctrl-C would cut the cleaning up short."""
    caught: list[int] = []
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            previous = signal.signal(number, lambda received, _: caught.append(received))
            stack.callback(signal.signal, number, previous)
        yield caught


def _welcome(output: Output, demo: Demo) -> None:
    if output.format != "table":
        output.report({"url": demo.url, "token": demo.token, "reader_token": demo.reader_token}, "")
    for line in (
        "",
        f"Open {demo.url} and sign in with one of these tokens:",
        "",
        f"  admin   {demo.token}",
        f"  reader  {demo.reader_token}",
        "",
        "Start a maintenance run on a host or a rack. The simulated hosts do their part by themselves.",
        f"{cloud.DOWN_HOST} is down: fence it and recover its instances. It comes back if you drain or maintain it.",
        "Press Ctrl-C to stop. Nothing is kept.",
    ):
        output.say(line)
    sys.stdout.flush()
