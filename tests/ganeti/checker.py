"""Judges an allocator's answer by brute force. It shares no code with the allocator."""

from tests.ganeti.snapshot import SHARED, ClusterSnapshot, is_local, local_disk, local_spindles, real, spindles, state


class Broken(AssertionError):
    """The answer breaks a rule. The first argument names it."""


def require(condition, rule, *details):
    if not condition:
        raise Broken(rule, *details)


class Checker(ClusterSnapshot):
    # One instance arrives on its nodes

    def arrive(self, name, guest, homes, primary=None, secondary=None):
        """Put the instance on `homes`. A role is checked as "hard" or "all", or not at all."""
        require(len(set(homes)) == len(homes) == (2 if guest["disk_template"] == "drbd" else 1), "node count", homes)
        self.guests.pop(name, None)
        was_short = {home: self.short_of_reserve(home) for home in homes}
        guest = self.guests[name] = guest | {"nodes": list(homes)}
        for home, depth in zip(homes, (primary, secondary), strict=False):
            if depth and real(guest):
                self.check_hard(guest, home)
            if depth == "all":
                self.check_soft(guest, home)
                require(was_short[home] or not real(guest) or self.memory(home) > self.reserve(home), "reserve", home)

    def check_hard(self, guest, home):
        require(home != guest["nodes"][0] or self.memory(home) > 0, "memory", home)
        if is_local(guest):
            require(self.storage(home, "free_disk", local_disk) > 0, "disk", home)
            if self.exclusive(home):
                require(spindles(guest) < float("inf"), "spindles", home)
                require(self.storage(home, "free_spindles", local_spindles) >= 0, "spindles", home)

    def check_soft(self, guest, home):
        policy = self.group(home)["ipolicy"]
        if is_local(guest):
            require(self.storage(home, "free_disk", local_disk, forthcoming=True) > 0, "disk", home)
            if self.exclusive(home):
                require(self.storage(home, "free_spindles", local_spindles, forthcoming=True) >= 0, "spindles", home)
            else:
                use = sum(g["spindle_use"] for g in self.guests.values() if home in g["nodes"] and is_local(g))
                limit = policy["spindle-ratio"] * self.nodes[home]["ndparams"]["spindle_count"]
                require(use <= limit, "spindle ratio", home)
        if home != guest["nodes"][0]:
            needed = 0 if state(guest) == "offline" else guest["memory"]
            require(needed < self.memory_once_all_start(home), "memory", home)
            require(needed < self.memory(home) or not real(guest), "memory", home)
            return
        require(self.memory_once_all_start(home) > 0, "memory", home)
        vcpus = sum(g["vcpus"] for g in self.primaries(home) if state(g) != "offline")
        ratio = (vcpus + self.nodes[home]["reserved_cpus"]) / self.nodes[home]["total_cpus"]
        require(ratio <= policy["vcpu-ratio"], "vcpu ratio", home)
        for other in self.primaries(home):
            clash = self.tags(guest, "iextags") & self.tags(other, "iextags")
            require(other is guest or not clash or not real(guest), "exclusion tag", home)

    def check_targets(self, homes):
        require(all(home in self.nodes for home in homes), "unknown node", homes)
        require(all(map(self.in_service, homes)), "node out of service", homes)

    def check_group(self, guest, homes):
        require(len({self.nodes[home]["group"] for home in homes}) == 1, "split across groups", homes)
        require(self.within_policy(guest, homes[0]), "instance policy", homes)
        wanted = {nic.get("network") for nic in guest["nics"]} - {None}
        require(wanted <= set(self.group(homes[0])["networks"]), "network", homes)

    def check_redundancy(self, uuids=None):
        if "--no-capacity-checks" not in self.flags:
            for name, node in self.nodes.items():
                require((uuids and node["group"] not in uuids) or self.survives_loss_of(name), "N+1", name)

    # The request types

    def check(self, answer):
        require(set(answer) == {"success", "info", "result"} and isinstance(answer["info"], str), "shape")
        if not answer["success"]:
            require(answer["result"] == [], "shape")
            return
        getattr(self, self.request["type"].replace("-", "_"))(answer["result"])

    def allocate(self, homes):
        self.create([self.request], {self.request["name"]: homes})

    def multi_allocate(self, result):
        placed, failed = result
        wanted = self.request["instances"]
        require(not failed and sorted(name for name, _ in placed) == sorted(g["name"] for g in wanted), "shape")
        self.create(wanted, dict(placed))

    def create(self, wanted, placed):
        by_name = {guest["name"]: guest for guest in wanted}
        for name, homes in placed.items():
            guest = by_name[name]
            self.check_targets(homes)
            self.check_group(guest, homes)
            group = self.group(homes[0])
            if guest.get("group_name"):
                require(group["name"] == guest["group_name"], "named group")
            else:
                require(group["alloc_policy"] != "unallocable", "allocation policy")
            listed = self.flags.get("--restrict-allocation-to")
            allowed = guest.get("restrict-to-nodes") if listed is None else listed.split(",")
            require(allowed is None or set(homes) <= set(allowed), "restriction")
            self.arrive(name, guest, homes, "hard" if self.lenient else "all", "all")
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
        homes = [*guest["nodes"], mirror]
        self.check_targets([mirror])
        self.check_group(guest | {"nics": []}, homes)
        self.arrive(name, guest, homes, secondary="all")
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
            homes = guest["nodes"][::-1]
        else:
            require(guest["disk_template"] in SHARED | {"blockdev"}, "cannot move")
            homes = [target]
        self.check_targets(homes[:1])
        require(self.can_migrate(source, homes[0]), "migration tag", source, homes[0])
        stays_mirror = self.depth(source) == "all" and not passing
        self.arrive(name, guest, homes, self.depth(source), "all" if stays_mirror else None)

    def run_jobs(self, result):
        """Run every opcode in order, and return the new nodes of each instance that moved."""
        moved, failed, jobs = result
        require(sorted(row[0] for row in moved + failed) == sorted(self.request["instances"]), "shape")
        for (name, group_name, homes), job in zip(moved, jobs, strict=True):
            for opcode in job:
                require(opcode["instance_name"] == name, "shape")
                passing = opcode is not job[-1]
                if opcode["OP_ID"] == "OP_INSTANCE_REPLACE_DISKS":
                    require(opcode["mode"] == "replace_new_secondary", "shape")
                    self.replace_secondary(name, opcode["remote_node"], passing)
                else:
                    require(opcode["OP_ID"] in ("OP_INSTANCE_MIGRATE", "OP_INSTANCE_FAILOVER"), "shape")
                    self.migrate(name, opcode.get("target_node"), passing)
            require(self.guests[name]["nodes"] == homes, "the job leads elsewhere", name)
            require(self.group(homes[0])["name"] == group_name, "shape")
        return {name: homes for name, _, homes in moved}

    def node_evacuate(self, result):
        mode = self.request["evac_mode"]
        side = {"primary-only": slice(1), "secondary-only": slice(1, 2), "all": slice(2)}[mode]
        emptied = {home for name in self.request["instances"] for home in self.before[name]["nodes"][side]}
        for name, homes in self.run_jobs(result).items():
            old = self.before[name]["nodes"]
            if mode == "primary-only" and len(old) == 2:
                require(homes == old[::-1], "not a failover", name)
                continue
            require(mode != "secondary-only" or homes[0] == old[0], "primary moved", name)
            require(not emptied & set(homes[side]), "stays", name)
            require(all(self.group(home) is self.group(old[0]) for home in homes[side]), "left its group", name)

    def change_group(self, result):
        sources = {self.nodes[self.before[name]["nodes"][0]]["group"] for name in self.request["instances"]}
        targets = set(self.request["target_groups"] or self.message["nodegroups"]) - sources
        for name, homes in self.run_jobs(result).items():
            uuid = self.nodes[homes[0]]["group"]
            require(uuid in targets, "not a target group", name)
            require(self.group(homes[0])["alloc_policy"] != "unallocable", "allocation policy", name)
            self.check_group(self.guests[name], homes)
            self.check_redundancy({uuid})


def check(message, answer, flags=()):
    """Raise Broken unless the answer keeps every rule."""
    Checker(message, flags).check(answer)
