"""Judges an allocator's answer by brute force. It shares no code with the allocator."""

from tests.ganeti.snapshot import SHARED, ClusterSnapshot, is_local, real, spindles, state, templates


class Broken(AssertionError):
    """The answer breaks a rule. The first argument names it."""


def require(condition, rule, *details):
    if not condition:
        raise Broken(rule, *details)


class Checker(ClusterSnapshot):
    # One instance arrives on its nodes

    def arrive(self, name, guest, node_names, primary=None, secondary=None):
        """Put the instance on `node_names`. A role is checked as "hard" or "all", or not at all."""
        require(
            len(set(node_names)) == len(node_names) == (2 if guest["disk_template"] == "drbd" else 1),
            "node count",
            node_names,
        )
        self.guests.pop(name, None)
        was_short = {node_name: self.short_of_reserve(node_name) for node_name in node_names}
        guest = self.guests[name] = guest | {"nodes": list(node_names)}
        for node_name, depth in zip(node_names, (primary, secondary), strict=False):
            if depth and real(guest):
                self.check_hard(guest, node_name)
            if depth == "all":
                self.check_soft(guest, node_name)
                require(
                    was_short[node_name] or not real(guest) or self.memory(node_name) > self.reserve(node_name),
                    "reserve",
                    node_name,
                )

    def check_hard(self, guest, node_name):
        require(node_name != guest["nodes"][0] or self.memory(node_name) > 0, "memory", node_name)
        require(not (is_local(guest) and self.exclusive(node_name)) or spindles(guest) < float("inf"), "spindles")
        self.check_space(guest, node_name, forthcoming=False)

    def check_space(self, guest, node_name, forthcoming):
        if self.is_measured(guest):
            require(self.storage(node_name, "free_disk", self.local_disk, forthcoming) > 0, "disk", node_name)
            if is_local(guest) and self.exclusive(node_name):
                left = self.storage(node_name, "free_spindles", self.local_spindles, forthcoming)
                require(left >= 0, "spindles", node_name)

    def check_soft(self, guest, node_name):
        policy = self.group(node_name)["ipolicy"]
        self.check_space(guest, node_name, forthcoming=True)
        if is_local(guest) and not self.exclusive(node_name):
            use = sum(g["spindle_use"] for g in self.guests.values() if node_name in g["nodes"] and is_local(g))
            limit = policy["spindle-ratio"] * self.nodes[node_name]["ndparams"]["spindle_count"]
            require(use <= limit, "spindle ratio", node_name)
        if node_name != guest["nodes"][0]:
            needed = 0 if state(guest) == "offline" else guest["memory"]
            require(needed < self.memory_once_all_start(node_name), "memory", node_name)
            require(needed < self.memory(node_name) or not real(guest), "memory", node_name)
            return
        require(self.memory_once_all_start(node_name) > 0, "memory", node_name)
        vcpus = sum(g["vcpus"] for g in self.primaries(node_name) if state(g) != "offline")
        ratio = (vcpus + self.nodes[node_name]["reserved_cpus"]) / self.nodes[node_name]["total_cpus"]
        require(ratio <= policy["vcpu-ratio"], "vcpu ratio", node_name)
        for other in self.primaries(node_name):
            clash = self.tags(guest, "iextags") & self.tags(other, "iextags")
            require(other is guest or not clash or not real(guest), "exclusion tag", node_name)

    def check_targets(self, node_names):
        require(all(node_name in self.nodes for node_name in node_names), "unknown node", node_names)
        require(all(map(self.in_service, node_names)), "node out of service", node_names)

    def check_group(self, guest, node_names):
        require(
            len({self.nodes[node_name]["group"] for node_name in node_names}) == 1, "split across groups", node_names
        )
        require(self.within_policy(guest, node_names[0]), "instance policy", node_names)
        wanted = {nic.get("network") for nic in guest["nics"]} - {None}
        require(wanted <= set(self.group(node_names[0])["networks"]), "network", node_names)

    def check_redundancy(self, uuids=None):
        if "--no-capacity-checks" not in self.flags:
            for name, node in self.nodes.items():
                require((uuids and node["group"] not in uuids) or self.is_no_less_redundant(name), "N+1", name)

    # The request types

    def check(self, answer):
        require(set(answer) == {"success", "info", "result"} and isinstance(answer["info"], str), "shape")
        if not answer["success"]:
            require(answer["result"] == [], "shape")
            return
        getattr(self, self.request["type"].replace("-", "_"))(answer["result"])

    def allocate(self, node_names):
        self.create([self.request], {self.request["name"]: node_names})

    def multi_allocate(self, result):
        placed, failed = result
        wanted = self.request["instances"]
        require(not failed and sorted(name for name, _ in placed) == sorted(g["name"] for g in wanted), "shape")
        self.create(wanted, dict(placed))

    def create(self, wanted, placed):
        by_name = {guest["name"]: guest for guest in wanted}
        for name, node_names in placed.items():
            guest = by_name[name]
            self.check_targets(node_names)
            self.check_group(guest, node_names)
            group = self.group(node_names[0])
            if guest.get("group_name"):
                require(group["name"] == guest["group_name"], "named group")
            else:
                require(group["alloc_policy"] != "unallocable", "allocation policy")
            listed = self.flags.get("--restrict-allocation-to")
            allowed = guest.get("restrict-to-nodes") if listed is None else listed.split(",")
            require(allowed is None or set(node_names) <= set(allowed), "restriction")
            self.arrive(name, guest, node_names, "hard" if self.lenient else "all", "all")
        named = {guest.get("group_name") for guest in wanted}
        groups = self.message["nodegroups"]
        open_groups = {
            uuid
            for uuid, group in groups.items()
            if group["name"] in named or (None in named and group["alloc_policy"] != "unallocable")
        }
        if not all(self.exclusive(name) for name, node in self.nodes.items() if node["group"] in open_groups):
            self.check_redundancy(None if None in named else open_groups)

    def allocate_secondary(self, mirror):
        name = self.request["name"]
        guest = self.guests[name] | {"disk_template": "drbd"}
        node_names = [*guest["nodes"], mirror]
        self.check_targets([mirror])
        self.check_group(guest | {"nics": []}, node_names)
        self.arrive(name, guest, node_names, secondary="all")
        self.check_redundancy()

    def relocate(self, result):
        name = self.request["name"]
        (target,) = result
        require(target not in self.guests[name]["nodes"], "stays", target)
        require(self.group(target) is self.group(self.guests[name]["nodes"][0]), "left its group", target)
        step = self.replace_secondary if self.guests[name]["disk_template"] == "drbd" else self.migrate
        step(name, target)

    def depth(self, left):
        return "hard" if self.lenient or not self.in_service(left) else "all"

    def replace_secondary(self, name, target, passing=False):
        guest = self.guests[name]
        require(guest["disk_template"] == "drbd", "no secondary")
        primary, old = guest["nodes"]
        self.check_targets([target])
        require(self.alive(primary), "copies from a dead primary")
        self.arrive(name, guest, [primary, target], secondary="hard" if passing else self.depth(old))

    def migrate(self, name, target, passing=False):
        guest = self.guests[name]
        source = guest["nodes"][0]
        if guest["disk_template"] == "drbd":
            require(target is None, "shape")
            node_names = guest["nodes"][::-1]
        else:
            require(templates(guest) <= SHARED or guest["disk_template"] == "blockdev", "cannot move")
            node_names = [target]
        self.check_targets(node_names[:1])
        require(self.can_migrate(source, node_names[0]), "migration tag", source, node_names[0])
        stays_mirror = self.depth(source) == "all" and not passing
        self.arrive(name, guest, node_names, self.depth(source), "all" if stays_mirror else None)

    def run_jobs(self, result):
        """Run every opcode in order, and return the new nodes of each instance that moved."""
        moved, failed, jobs = result
        require(sorted(row[0] for row in moved + failed) == sorted(self.request["instances"]), "shape")
        for (name, group_name, node_names), job in zip(moved, jobs, strict=True):
            for opcode in job:
                require(opcode["instance_name"] == name, "shape")
                passing = opcode is not job[-1]
                if opcode["OP_ID"] == "OP_INSTANCE_REPLACE_DISKS":
                    require(opcode["mode"] == "replace_new_secondary", "shape")
                    self.replace_secondary(name, opcode["remote_node"], passing)
                else:
                    require(opcode["OP_ID"] in ("OP_INSTANCE_MIGRATE", "OP_INSTANCE_FAILOVER"), "shape")
                    self.migrate(name, opcode.get("target_node"), passing)
            require(self.guests[name]["nodes"] == node_names, "the job leads elsewhere", name)
            require(self.group(node_names[0])["name"] == group_name, "shape")
        return {name: node_names for name, _, node_names in moved}

    def node_evacuate(self, result):
        mode = self.request["evac_mode"]
        side = {"primary-only": slice(1), "secondary-only": slice(1, 2), "all": slice(2)}[mode]
        emptied = {node_name for name in self.request["instances"] for node_name in self.before[name]["nodes"][side]}
        for name, node_names in self.run_jobs(result).items():
            old = self.before[name]["nodes"]
            if mode == "primary-only" and len(old) == 2:
                require(node_names == old[::-1], "not a failover", name)
                continue
            require(mode != "secondary-only" or node_names[0] == old[0], "primary moved", name)
            require(not emptied & set(node_names[side]), "stays", name)
            require(
                all(self.group(node_name) is self.group(old[0]) for node_name in node_names[side]),
                "left its group",
                name,
            )

    def change_group(self, result):
        sources = {self.nodes[self.before[name]["nodes"][0]]["group"] for name in self.request["instances"]}
        targets = set(self.request["target_groups"] or self.message["nodegroups"]) - sources
        for name, node_names in self.run_jobs(result).items():
            uuid = self.nodes[node_names[0]]["group"]
            require(uuid in targets, "not a target group", name)
            require(self.group(node_names[0])["alloc_policy"] != "unallocable", "allocation policy", name)
            self.check_group(self.guests[name], node_names)
            self.check_redundancy({uuid})


def check(message, answer, flags=()):
    """Raise Broken unless the answer keeps every rule."""
    Checker(message, flags).check(answer)
