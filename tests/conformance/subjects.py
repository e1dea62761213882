"""The rules that the suite runs over: every registered one, the manual's, and some that are awkward on purpose."""

import importlib
import re
import types
from pathlib import Path
from typing import NamedTuple

from scheduler.engine import registry
from scheduler.rules import Reads, Rule

ROOT = Path(__file__).parents[2]
GENERATIONS = {
    "hosts": [{"labels": {"gen": gen}} for gen in "456"],
    "request_specs": [{"hints": {"min_gen": gen}} for gen in "56"],
}


class Subject(NamedTuple):
    source: object
    examples: dict


class OwnHostsOnly(Rule):
    """Its source reads the request's project."""

    project: str
    reads = Reads.HOST

    def admits(self, hosts):
        return hosts.matches("owner", [self.project])


class FillsAtMost(Rule):
    """Requests state different shares, so the order in which they are placed matters."""

    percent: int
    vcpus: int
    reads = Reads.USAGE

    def admits(self, hosts):
        return 100 * (hosts.used("vcpus") + self.vcpus) <= self.percent * hosts.capacity("vcpus")


class RackPowerCap(Rule):
    """It compares hosts, and declares nothing."""

    vcpus: int

    def admits(self, hosts):
        in_rack = hosts.matches("rack", ["r1"])
        return ~in_rack | (hosts.used("vcpus")[in_rack].sum() + self.vcpus <= 9)


def own_hosts_only(request, fleet):
    return [OwnHostsOnly(request.project)]


def fills_at_most(request, fleet):
    percent = request.spec.hints.get("percent")
    return [FillsAtMost(int(percent), request.spec.resources["vcpus"])] if percent else []


def rack_power_cap(request, fleet):
    return [RackPowerCap(request.spec.resources["vcpus"])]


def module_from(code):
    module = types.ModuleType("example")
    exec(code, vars(module))
    return module


def from_manual(page, file_name):
    """The module in the page's example that begins with a comment naming this file."""
    text = (ROOT / "docs" / page).read_text()
    return module_from(re.search(rf"```python\n(# {re.escape(file_name)}\n.*?)```", text, re.DOTALL)[1])


def _find_subjects():
    modules = {name: importlib.import_module(f"scheduler.engine.{name}") for name in registry.MODULES}
    modules = {name: module for name, module in modules.items() if name.startswith("rules.")}
    modules["the contributing guide's"] = from_manual("contributing.md", "scheduler/engine/rules/encrypted.py")
    released = module_from((ROOT / "tests/surface/releases/0.1.0/newer.py").read_text())
    return {
        **{name: Subject(module.for_request, getattr(module, "EXAMPLES", {})) for name, module in modules.items()},
        "the manual's plug-in": Subject(from_manual("extending.md", "newer.py").for_request, GENERATIONS),
        "the first release's plug-in": Subject(released.for_request, GENERATIONS),
        "one that reads the project": Subject(own_hosts_only, {"hosts": [{"labels": {"owner": one}} for one in "ppq"]}),
        "one that reads usage": Subject(
            fills_at_most, {"request_specs": [{"hints": {"percent": n}} for n in (50, 75)]}
        ),
        "one that compares hosts": Subject(rack_power_cap, {"hosts": [{"rack": "r1"}]}),
    }


SUBJECTS = _find_subjects()
