import os
from unittest import mock

from scheduler import plugins
from tests.base import ManagerTestCase

# Raise it for a longer run of the comparisons with brute force.
SCALE = int(os.environ.get("SCHEDULER_TEST_SCALE", "1"))


def member(id_, vcpus=1, **spec):
    return {"kind": "instance", "id": id_, "request_spec": {"resources": {"vcpus": vcpus}, **spec}}


def volume(id_, gigabytes=1, **spec):
    return {"kind": "volume", "id": id_, "request_spec": {"resources": {"gigabytes": gigabytes}, **spec}}


def group(policy, scope="host", name="g", **terms):
    return [{"name": name, "policy": policy, "scope": scope, **terms}]


def two_nodes(vcpus=4, memory_mb=8192):
    return [{"socket": socket, "vcpus": vcpus, "memory_mb": memory_mb} for socket in (0, 1)]


class PlanningTestCase(ManagerTestCase):
    def start_afresh(self):
        self.manager.close()
        self.connection = "sqlite://"
        self.manager = self.new_manager()

    def install(self, *sources):
        """As if a package had registered these sources of rules."""
        with mock.patch.object(plugins, "load_sources", return_value=list(sources)):
            self.manager = self.new_manager()

    def adopt(self, **by_host):
        """For each host, a list of members that already run there."""
        self.call("import_placements", placements=[one | {"host": name} for name in by_host for one in by_host[name]])

    def set_up_fleet(self, hosts, specs, where):
        self.start_afresh()
        self.load_fleet(hosts, specs, where)

    def load_fleet(self, hosts, specs, where):
        """One of the oracle's."""
        self.add_hosts(*hosts.values())
        self.call(
            "import_placements", placements=[{"id": i, "host": where[i], "request_spec": specs[i]} for i in where]
        )

    def cluster(self, *members, cluster_id="c", **more):
        """Place a cluster, and return each member's host."""
        placed = self.call("schedule_cluster", cluster_id=cluster_id, members=list(members), **more)["placements"]
        self.assertEqual([one["id"] for one in members], [one["id"] for one in placed])
        return {one["id"]: one["host"] for one in placed}

    def where(self):
        return {one["id"]: one["host"] for one in self.call("list_placements", limit=100_000)["placements"]}

    def move(self, method, id_, **args):
        return self.call(f"{method}_move", kind="instance", id=id_, **args)

    def carry_out(self, plan):
        """As the contract promises: each move, begun with its dest and confirmed in order, succeeds."""
        for move in plan["moves"]:
            self.assertEqual(move["source"], self.where()[move["id"]])
            self.call("begin_move", kind=move["kind"], id=move["id"], dest=move["dest"])
            self.call("confirm_move", kind=move["kind"], id=move["id"])
        return [(move["id"], move["dest"]) for move in plan["moves"]]

    def carry_out_in_rounds(self, moves):
        """Begin all that can begin, confirm those, and so on. Returns the ids of each round."""
        rounds = []
        while moves:
            answer = self.call("begin_moves", moves=moves)
            self.assertTrue(answer["begun"], answer["reason"])
            for placement in answer["begun"]:
                self.call("confirm_move", kind=placement["kind"], id=placement["id"])
            rounds.append(sorted(placement["id"] for placement in answer["begun"]))
            moves = answer["waiting"]
        return rounds
