"""A flavor as a request spec: what Nova would claim for it, and the rules that it would enforce."""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec.structs import replace
from oslo_config import cfg
from oslo_utils import specs_matcher, strutils

from scheduler.datastore.mirrored import Cloud, Flavor, FlavorTerms
from scheduler.engine.rules.isolation import FLAVOR_HINT, TRAIT_PREFIX
from scheduler.mirror import allocations, hosts, settings
from scheduler.model import Host, RequestSpec

_PLACEMENT_KEY = re.compile(r"(resources|trait)[a-zA-Z0-9_-]{0,64}:(.+)")
_AGGREGATE_SCOPE = "aggregate_instance_extra_specs"
_TRUE: tuple[str, ...] = ("true",)
# The extra specs and values that Nova turns into traits.
_IMPLIED_TRAITS = {
    ("hw:cpu_thread_policy", "isolate"): ("HW_CPU_HYPERTHREADING", "forbidden"),
    ("hw:cpu_thread_policy", "require"): ("HW_CPU_HYPERTHREADING", "required"),
    ("os:secure_boot", "required"): ("COMPUTE_SECURITY_UEFI_SECURE_BOOT", "required"),
    ("hw:tpm_version", "1.2"): ("COMPUTE_SECURITY_TPM_1_2", "required"),
    ("hw:tpm_version", "2.0"): ("COMPUTE_SECURITY_TPM_2_0", "required"),
    ("hw:maxphysaddr_mode", "emulate"): ("COMPUTE_ADDRESS_SPACE_EMULATED", "required"),
    ("hw:maxphysaddr_mode", "passthrough"): ("COMPUTE_ADDRESS_SPACE_PASSTHROUGH", "required"),
    ("hw:pci_numa_affinity_policy", "socket"): ("COMPUTE_SOCKET_PCI_NUMA_AFFINITY", "required"),
}
# By the start of an extra spec's key, what the APIs do not show of a host.
_UNSEEN = {
    "pci_passthrough:": "free PCI devices",
    "capabilities:": "hosts' capabilities",
    "accel:": "free accelerators",
    "hw:mem_page_size": "free huge pages",
    "hw:pmem": "free persistent memory",
    "hw:cpu_dedicated_mask": "which of its CPUs are pinned",
}


class FlavorRules:
    def __init__(self, options: cfg.ConfigOpts, cloud: Cloud, fleet: Iterable[Host]) -> None:
        self._options = options
        self._shared = allocations.shared_resources(cloud)
        self._label_values: defaultdict[str, set[str]] = defaultdict(set)
        for host in fleet:
            for label, value in host.labels.items():
                self._label_values[label].add(value)
        self._specs: dict[object, RequestSpec] = {}

    def translated(self, flavor: Flavor) -> Flavor:
        return replace(flavor, spec=self.spec_of(flavor.terms), unknown=tuple(_unknowns(flavor.terms)))

    def spec_of(self, terms: FlavorTerms) -> RequestSpec:
        key = (terms.name, terms.vcpus, terms.memory_mb, terms.disk_gb, *terms.extra_specs.items())
        if key not in self._specs:
            self._specs[key] = self._translate(terms)
        return self._specs[key]

    def _translate(self, terms: FlavorTerms) -> RequestSpec:
        amounts = {name: amount for name, amount in _resources(terms).items() if name not in self._shared}
        amounts = counted(self._options, amounts)
        traits = dict(_traits(terms.extra_specs))
        require, forbid = (
            {TRAIT_PREFIX + trait: _TRUE for trait in sorted(traits) if traits[trait] == wanted}
            for wanted in ("required", "forbidden")
        )
        require |= self._on_metadata(terms.extra_specs)
        if (nodes := _numa_nodes(terms.extra_specs)) and self._options.numa_nodes:
            require[hosts.NUMA_SHAPE] = self._values(hosts.NUMA_SHAPE, lambda shape: _fits(amounts, nodes, shape))
        hints = {FLAVOR_HINT: terms.name}
        return RequestSpec(amounts, require=dict(sorted(require.items())), forbid=forbid, hints=hints)

    def _on_metadata(self, extra_specs: Mapping[str, str]) -> Iterator[tuple[str, tuple[str, ...]]]:
        """The filter also binds keys with no scope. Unless it is known to be on, only those that an aggregate has."""
        if not settings.may_be_enabled(self._options, settings.EXTRA_SPECS_FILTER):
            return
        for key, wanted in extra_specs.items():
            label = hosts.METADATA_PREFIX + key.removeprefix(f"{_AGGREGATE_SCOPE}:")
            is_bound = label in self._label_values or self._options.enabled_filters is not None
            if key.startswith(f"{_AGGREGATE_SCOPE}:") or (":" not in key and is_bound):
                yield label, self._values(label, functools.partial(_any_matches, wanted)) or (wanted,)

    def _values(self, label: str, test: Callable[[list[str]], bool]) -> tuple[str, ...]:
        return tuple(sorted(value for value in self._label_values.get(label, ()) if test(value.split(","))))


def counted(options: cfg.ConfigOpts, amounts: Mapping[str, int]) -> dict[str, int]:
    """A server's resources, in the order of a parsed spec, and with its place in a host's count if there is one."""
    amounts = {**amounts, hosts.SERVERS: 1} if amounts and hosts.counts_servers(options) else amounts
    return {name: amounts[name] for name in ("vcpus", "memory_mb", *sorted(amounts)) if amounts.get(name)}


def _resources(terms: FlavorTerms) -> Counter[str]:
    extra_specs, amounts = terms.extra_specs, Counter[str]()
    for kind, name, value in _for_placement(extra_specs):
        if kind == "resources" and value.isdecimal():
            amounts[allocations.resource_name(name)] += int(value)
    if extra_specs.get("hw:cpu_policy") == "dedicated":
        amounts["pcpus"] += terms.vcpus + (extra_specs.get("hw:emulator_threads_policy") == "isolate")
    if "vcpus" not in amounts and "pcpus" not in amounts:
        amounts["vcpus"] = terms.vcpus
    amounts.setdefault("memory_mb", terms.memory_mb)
    amounts.setdefault("disk_gb", terms.disk_gb)
    if strutils.bool_from_string(extra_specs.get("hw:mem_encryption")):
        amounts["mem_encryption_context"] += 1
    return amounts


def _traits(extra_specs: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    yield from (_IMPLIED_TRAITS[pair] for pair in extra_specs.items() if pair in _IMPLIED_TRAITS)
    yield from ((name, value) for kind, name, value in _for_placement(extra_specs) if kind == "trait")


def _for_placement(extra_specs: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Numbered request groups are merged, as a host's providers are."""
    for key, value in extra_specs.items():
        if match := _PLACEMENT_KEY.fullmatch(key):
            yield match[1], match[2], value


def _any_matches(wanted: str, values: list[str]) -> bool:
    try:
        return any(specs_matcher.match(value, wanted) for value in values)
    except (TypeError, ValueError):  # A comparison of numbers met something else.
        return False


def _numa_nodes(extra_specs: Mapping[str, str]) -> int:
    """Pinned CPUs and huge pages imply one."""
    stated = extra_specs.get("hw:numa_nodes", "")
    is_pinned = extra_specs.get("hw:cpu_policy") in ("dedicated", "mixed") or "resources:PCPU" in extra_specs
    return int(stated) if stated.isdecimal() else int(is_pinned or "hw:mem_page_size" in extra_specs)


def _fits(amounts: Mapping[str, int], nodes: int, shape: list[str]) -> bool:
    """Whether a guest would fit an empty host of this shape."""
    needs = (nodes, *(math.ceil(amounts.get(name, 0) / nodes) for name in ("pcpus", "memory_mb")))
    return all(needed <= int(has) for needed, has in zip(needs, shape, strict=True))


def _unknowns(terms: FlavorTerms) -> Iterator[str]:
    if _numa_nodes(terms.extra_specs):
        yield "what is free on each NUMA node"
    yield from (words for start, words in _UNSEEN.items() if any(key.startswith(start) for key in terms.extra_specs))
