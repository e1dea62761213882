"""A rule and a driver that note which of the documented members they are given, in `$SPY_FILE`."""

import json
import os

from python_names import HOSTS, STORE  # The service has this folder on its path, as it would an outside package's.

from scheduler.rules import Preference, Rule

REQUEST = "kind id topic project spec"
SPEC = "resources zone forced_host require forbid prefer hints"
HOST = "host topic zone cell rack enabled monitored resources labels numa pci"


def note(name, members):
    with open(os.environ["SPY_FILE"], "a") as file:
        print(json.dumps([name, list(members)]), file=file)


def note_members(name, value, documented):
    note(name, [member for member in documented.split() if hasattr(value, member)])


def note_request(name, request):
    note_members(name, request, REQUEST)
    note_members(f"{name}.spec", getattr(request, "spec", None), SPEC)


def note_service(name, service):
    note_members(f"{name}.host", service.host, HOST)
    for field, members in (
        ("resources", "total reserved ratio"),
        ("numa", "socket vcpus memory_mb"),
        ("pci", "kind count numa_node"),
    ):
        values = getattr(service.host, field, ())
        for value in values.values() if field == "resources" else values:
            note_members(f"{name}.host.{field}[]", value, members)
    return 0


class AllButTheSecond(Rule):
    def admits(self, hosts):
        note_members("admits: hosts", hosts, HOSTS)
        hosts.column("spy", lambda service: note_service("column: service", service))
        return ~hosts.matches("host", ["second"])

    def why_not(self, service):
        note_service("why_not: service", service)
        return "is the second"


class Indifferent(Preference):
    name = "indifferent"

    def score(self, hosts):
        note_members("score: hosts", hosts, HOSTS)
        return hosts.used("vcpus") * 0


def for_request(request, fleet):
    note_request("rules: request", request)
    if request.kind == "instance":
        yield AllButTheSecond()
        yield Indifferent()


class Driver:
    def schedule(self, request, store):
        note_request("schedule: request", request)
        note_members("schedule: store", store, STORE)
        for service in store.service_get_all_by_topic(request.topic):
            documented = {"host", "topic", "zone", "cell", "rack", "enabled", "up", "labels", "resources"}
            note("store: service", documented & service.keys())
            for usage in service["resources"].values():
                note("store: service.resources[]", {"capacity", "used"} & usage.keys())
        store.record_scheduled(request, store.get_best_host(request))
