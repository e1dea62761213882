"""How many requests of the Huawei Cloud trace each policy places: `python -m benchmarks.packing FOLDER`.

The trace is github.com/mdl1104/Dataset-for-topology-aware-VM-placement (CC0). docs/benchmarks.md describes the folder.
"""

import argparse
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import mean

from benchmarks.packing_bound import upper_bound
from benchmarks.packing_rivals import CONTENDERS, placed_before_refusal, refusals
from benchmarks.traces import rows_of
from scheduler.model import NUMA_RESOURCES, Host, Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec

SEQUENCES = ("C1", "C2", "C3", "C4", "C5")
FORMS = ("flat", "numa", "groups")
BOUND = "upper bound"


def load(folder: Path, form: str) -> tuple[list[Host], list[list[Request]]]:
    """The fleet, and the requests of each of the five runs."""
    if form == "flat":
        given = [
            {"host": row["host"], "rack": row["rack"], "resources": _resources(row)}
            for row in rows_of(folder / "hosts.csv")
        ]
        sequences = [list(_flat_requests(folder / f"{name}.csv")) for name in SEQUENCES]
    else:
        given = json.loads((folder / "hosts.json").read_text())
        sequences = [list(_full_requests(folder / f"{name}.jsonl", form == "groups")) for name in SEQUENCES]
    if form != "groups":
        sequences = [first + second for first, second in zip(sequences, sequences[1:] + sequences[:1], strict=True)]
    return [parse_host(host) for host in given], sequences


def measure(contender: str, form: str, hosts: list[Host], requests: list[Request]) -> int:
    if contender == BOUND:
        return upper_bound(hosts, requests)
    return (refusals if form == "groups" else placed_before_refusal)(CONTENDERS[contender](), hosts, requests)


def _resources(row: Mapping[str, str]) -> dict[str, int]:
    return {name: int(row[name]) for name in NUMA_RESOURCES}


def _flat_requests(path: Path) -> Iterator[Request]:
    for row in rows_of(path):
        yield Request("instance", row["id"], parse_spec({"resources": _resources(row)}))


def _full_requests(path: Path, with_groups: bool) -> Iterator[Request]:
    for line in path.read_text().splitlines():
        arguments = json.loads(line)["args"]
        if not with_groups:
            arguments["request_spec"].pop("groups", None)
        yield Request("instance", arguments["instance_id"], parse_spec(arguments["request_spec"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds hosts.csv, hosts.json, and C1 to C5 as .csv and .jsonl")
    parser.add_argument("--form", choices=FORMS, action="append", help="run only this form of the trace")
    parser.add_argument("--policy", choices=[*CONTENDERS, BOUND], action="append", help="print only this row")
    options = parser.parse_args()
    for form in options.form or FORMS:
        try:
            hosts, runs = load(options.folder, form)
        except OSError as error:
            parser.error(f"cannot read {error.filename}: {error.strerror}")
        print(f"{form}: {'refusals' if form == 'groups' else 'placed before the first refusal'}, mean and each run")
        for contender in options.policy or [*CONTENDERS, BOUND]:
            if (contender, form) != (BOUND, "groups"):
                counts = [measure(contender, form, hosts, requests) for requests in runs]
                print(f"  {contender:<16}{mean(counts):>9,.1f}  ", *(f"{count:>6}" for count in counts), flush=True)


if __name__ == "__main__":
    main()
