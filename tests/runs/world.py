"""What really runs where, kept in one log by the agents' hook, the fence command and the maintenance command.

As a program: `world.py LOG hook HOST`, `world.py LOG fence HOST` or `world.py LOG patch HOST`.
"""

import contextlib
import fcntl
import json
import sys
import time
import zlib

WORK_SECONDS = 0.2
PATIENCE = 200


class World:
    def __init__(self, events):
        self.running = {}  # The host of each guest.
        self.moving = {}  # By guest and dest, the mode.
        self.dead, self.fenced, self.in_maintenance = set(), set(), set()
        self.patched, self.failed, self.restarted, self.faults = [], [], [], []
        self.most_live_moves = self.most_in_maintenance = 0
        for what, host, *more in events:
            getattr(self, f"_{what}")(host, *more)
            busy = {*self.running.values(), *(dest for _, dest in self.moving)}
            self.faults += [f"{name} has a guest during its maintenance" for name in busy & self.in_maintenance]
            self.most_live_moves = max(self.most_live_moves, [*self.moving.values()].count("live"))
            self.most_in_maintenance = max(self.most_in_maintenance, len(self.in_maintenance))

    def _built(self, host, guest):
        if guest in self.running:
            self.faults.append(f"{guest} was started on {host} while on {self.running[guest]}")
        self.running[guest] = host

    def _began(self, host, guest, mode):
        self.moving[guest, host] = mode

    def _failed(self, host, guest):
        del self.moving[guest, host]
        self.failed.append(guest)

    def _arrived(self, host, guest):
        if self.moving.pop((guest, host)) == "live":
            self.running[guest] = host
        elif self.running.get(guest) != host:
            self.restarted.append(guest)
            self._built(host, guest)

    def _died(self, host):
        """Its guests may run on, for all that anybody knows, until it is fenced."""
        self.dead.add(host)
        self.moving = {key: mode for key, mode in self.moving.items() if key[1] != host}

    def _fenced(self, host):
        if host in self.fenced or host not in self.dead:
            self.faults.append(f"{host} was fenced twice, or alive")
        self.fenced.add(host)
        self.running = {guest: where for guest, where in self.running.items() if where != host}

    def _patching(self, host):
        self.in_maintenance.add(host)

    def _patched(self, host):
        self.in_maintenance.discard(host)
        self.patched.append(host)


@contextlib.contextmanager
def opened(path):
    """The world as it is, and a function that adds an event. Nobody else does meanwhile."""
    with open(path, "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        yield World(map(json.loads, file.readlines())), lambda *event: print(json.dumps(event), file=file)


def record(path, *event):
    with opened(path) as (_, add):
        add(*event)


def hook(path, host):
    cast = json.load(sys.stdin)
    args, guest = cast["args"], cast["args"]["placement"]["id"]
    if cast["method"] != "move":
        return record(path, "built", host, guest)
    record(path, "began", host, guest, args["mode"])
    source, deadline = args["source"], time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        time.sleep(WORK_SECONDS)
        with opened(path) as (world, add):
            is_unlucky = zlib.crc32(guest.encode()) % 3 == 0 and guest not in world.failed
            if is_unlucky or (args["mode"] == "live" and source in world.fenced):
                break
            # A migration hangs on a dead source, and waits for a guest that is still being built.
            if args["mode"] == "restart" or (source not in world.dead and world.running.get(guest) == source):
                return add("arrived", host, guest)
    record(path, "failed", host, guest)
    return "the migration failed"


def fence(path, host):
    record(path, "fenced", host)


def patch(path, host):
    record(path, "patching", host)
    time.sleep(3 * WORK_SECONDS)
    record(path, "patched", host)


if __name__ == "__main__":
    log, role, name = sys.argv[1:]
    sys.exit({"hook": hook, "fence": fence, "patch": patch}[role](log, name))
