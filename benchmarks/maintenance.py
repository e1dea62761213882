"""Maintenance, consolidation and rebalancing of a busy cloud, with Ganeti's hroller beside us.

Each plan comes from a real manager on a SQLite file, and is then carried out on a model that shares no code with it.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from benchmarks import busy_cloud
from benchmarks.planning import cloud, timed
from scheduler.model import Json


class BrokenPlan(Exception):
    pass


class Model:
    """Room and anti-affinity, which are the only rules of a busy cloud."""

    def __init__(self, hosts: list[Json], placements: list[Json]) -> None:
        self.specs = {one["id"]: one["request_spec"] for one in placements}
        self.where = {one["id"]: one["host"] for one in placements}
        self.used: Counter[tuple[str, str]] = Counter()
        self.limits = {}
        for host in hosts:
            self.limits[host["host"], "vcpus"] = host["resources"]["vcpus"]["total"] * busy_cloud.CPU_RATIO
            self.limits[host["host"], "memory_mb"] = host["resources"]["memory_mb"]
        for id_, host in self.where.items():
            self._hold(id_, host, 1)

    def carry_out(self, moves: list[Json], closed: Collection[str] = ()) -> None:
        """Each move begins as soon as its `after` allows, and those under way are confirmed in a random order."""
        rng, waits = random.Random(0), [len(move["after"]) for move in moves]
        followers: list[list[int]] = [[] for _ in moves]
        for position, move in enumerate(moves):
            for earlier in move["after"]:
                followers[earlier].append(position)
        under_way = [self._begin(moves, position, closed) for position, count in enumerate(waits) if not count]
        while under_way:
            position = under_way.pop(rng.randrange(len(under_way)))
            self._hold(moves[position]["id"], moves[position]["source"], -1)
            self.where[moves[position]["id"]] = moves[position]["dest"]
            for later in followers[position]:
                waits[later] -= 1
                if not waits[later]:
                    under_way.append(self._begin(moves, later, closed))
        if any(waits) or not set(closed).isdisjoint(self.where.values()):
            raise BrokenPlan("a move never begins, or a host is not emptied")

    def _begin(self, moves: list[Json], position: int, closed: Collection[str]) -> int:
        move = moves[position]
        if self.where[move["id"]] != move["source"] or move["dest"] in closed:
            raise BrokenPlan(f"{move['id']} cannot go from {move['source']} to {move['dest']}")
        self.where[move["id"]] = "moving"
        self._hold(move["id"], move["dest"], 1)
        return position

    def _hold(self, id_: str, host: str, sign: int) -> None:
        spec = self.specs[id_]
        for name, amount in [*spec["resources"].items(), *((group["name"], 1) for group in spec.get("groups", ()))]:
            self.used[host, name] += sign * amount
            if self.used[host, name] > self.limits.get((host, name), 1):
                raise BrokenPlan(f"{id_} on {host} breaks the limit of {name}")


def hroller(hosts: list[Json], placements: list[Json]) -> str:
    """It moves each guest out, and back after its wave, so every wave starts from the cloud as it was."""
    if not shutil.which("hroller"):
        return "hroller is not installed"
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "htools.data")
        data.write_text(busy_cloud.as_htools_text(hosts, placements))
        started = time.perf_counter()
        command = ["hroller", "--no-headers", "--print-moves", "-t", str(data)]
        try:
            lines = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout.splitlines()
        except subprocess.TimeoutExpired:
            return "hroller had not finished after 60 s"
        seconds = time.perf_counter() - started
    where = {one["id"]: one["host"] for one in placements}
    waves: list[tuple[list[str], list[Json]]] = []
    for line in filter(str.strip, lines):
        if line.startswith(" "):
            id_, dest = line.split()
            waves[-1][1].append({"id": id_, "source": where[id_], "dest": dest, "after": []})
        else:
            waves.append((line.split(","), []))
    faults = 0
    for names, moves in waves:
        try:
            Model(hosts, placements).carry_out(moves, names)
        except BrokenPlan:
            faults += 1
    each = 2 * sum(len(moves) for _, moves in waves) / len(placements)
    return f"hroller: {len(waves)} waves ({faults} break a rule), {each:.2f} moves a guest, {seconds:.1f} s"


def plans(options: argparse.Namespace, fill: float, *calls: tuple[str, Json]) -> Iterator[tuple[Any, ...]]:
    """For each seed and call: the seed, the cloud, the plan and its time."""
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        hosts, placements = busy_cloud.cloud(options.hosts, options.fill or fill, seed)
        with cloud(hosts, "spread") as manager:
            manager.call("import_placements", {"placements": placements})
            for method, args in calls:
                yield seed, hosts, placements, args, *timed(manager, method, **args)


def maintenance(options: argparse.Namespace) -> None:
    everyone = [f"h{number}" for number in range(options.hosts)]
    calls = [("plan_maintenance", {"hosts": everyone, "max_hosts": most}) for most in (None, 5)]
    for seed, hosts, placements, args, plan, seconds in plans(options, 0.8, *calls):
        model, waves, most = Model(hosts, placements), plan["waves"], args["max_hosts"]
        for wave in waves:
            model.carry_out(wave["moves"], wave["hosts"])
        if sorted(name for wave in waves for name in wave["hosts"]) != sorted(everyone):
            raise BrokenPlan("not every host is in one wave")
        if most and max(len(wave["hosts"]) for wave in waves) > most:
            raise BrokenPlan("a wave is too large")
        each = sum(len(wave["moves"]) for wave in waves) / len(placements)
        beside = f"{most} hosts at a time" if most else hroller(hosts, placements)
        print(f"seed {seed}: {len(waves)} waves, {each:.3f} moves a guest, {seconds:.1f} s; {beside}")


def consolidation(options: argparse.Namespace) -> None:
    for seed, hosts, placements, _, plan, seconds in plans(options, 0.5, ("plan_consolidation", {})):
        Model(hosts, placements).carry_out(plan["moves"], plan["emptied"])
        print(
            f"seed {seed}: {len(hosts) - len(plan['emptied'])} hosts left, where the bound is "
            f"{busy_cloud.fewest_hosts(hosts, placements)}; {len(plan['moves']):,} moves, {seconds:.1f} s"
        )


def rebalancing(options: argparse.Namespace) -> None:
    for seed, hosts, placements, _, plan, seconds in plans(options, 0.8, ("plan_rebalance", {"max_moves": 10_000})):
        model = Model(hosts, placements)
        model.carry_out(plan["moves"])
        peak = max(model.used[key] / limit for key, limit in model.limits.items())
        with cloud(hosts, "spread") as manager:
            moved = [one | {"host": model.where[one["id"]]} for one in placements]
            manager.call("import_placements", {"placements": moved})
            again = manager.call("plan_rebalance", {"max_moves": 10_000})
        print(
            f"seed {seed}: the fullest host goes from {plan['peak_load']['before']:.0%} to {peak:.0%} in "
            f"{len(plan['moves']):,} moves, {seconds:.1f} s, {'complete' if plan['complete'] else 'cut short'}; "
            f"the next plan has {len(again['moves']):,}"
        )


CASES = {"maintenance": maintenance, "consolidation": consolidation, "rebalancing": rebalancing}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES)
    parser.add_argument("--hosts", type=int, default=100)
    parser.add_argument("--fill", type=float, help="the share of memory in use; by default 0.8, or 0.5 to consolidate")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    for name in [options.only] if options.only else CASES:
        print(f"{name}, {options.hosts:,} hosts")
        try:
            CASES[name](options)
        except BrokenPlan as error:
            sys.exit(f"the plan is wrong: {error}")


if __name__ == "__main__":
    main()
