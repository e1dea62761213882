"""What a cluster holds, recounted from the raw JSON's list of instances each time that it is asked."""

import copy
import itertools

LVM = {"drbd", "plain"}
SHARED = {"diskless", "sharedfile", "rbd", "ext", "gluster"}


def state(guest):
    return guest.get("admin_state", "up")


def real(guest):
    return not guest.get("forthcoming")


def running_memory(guest):
    return guest["memory"] if real(guest) and state(guest) == "up" else 0


def templates(guest):
    if guest["disk_template"] == "mixed":
        return {disk["dev_type"] for disk in guest["disks"]}
    return {guest["disk_template"]}


def is_local(guest):
    return bool(templates(guest) & LVM)


def spindles(guest):
    counts = [disk.get("spindles") for disk in guest["disks"]]
    return float("inf") if None in counts else sum(counts)


class ClusterSnapshot:
    def __init__(self, message, flags=()):
        self.message = message
        self.request = message["request"]
        self.nodes = message["nodes"]
        self.before = message["instances"]
        self.guests = copy.deepcopy(self.before)
        self.flags = dict(flag.partition("=")[::2] for flag in flags)
        self.lenient = "--ignore-soft-errors" in self.flags
        self.measured = self.measured_templates()

    def measured_templates(self):
        """Those that `free_disk` is about."""
        own = self.request.get("disk_template")
        if own in LVM:
            return LVM
        if not any(self.reported(name, "total_disk") for name in self.nodes):
            return set()
        guests = [*self.before.values(), *(g for g in self.request.get("instances", []) if isinstance(g, dict))]
        local = {own} if own else set().union(*map(templates, guests)) & {"file", *LVM}
        return {"file"} if local == {"file"} else LVM

    def is_measured(self, guest):
        return bool(templates(guest) & self.measured)

    def local_disk(self, guest):
        if guest["disk_template"] == "mixed":
            return sum(disk["size"] for disk in guest["disks"] if disk["dev_type"] in self.measured)
        return guest["disk_space_total"] if self.is_measured(guest) else 0

    def local_spindles(self, guest):
        counts = [disk.get("spindles") or 0 for disk in guest["disks"]]
        return sum(counts) if is_local(guest) and self.is_measured(guest) else 0

    def group(self, name):
        return self.message["nodegroups"][self.nodes[name]["group"]]

    def alive(self, name):
        return not self.nodes[name]["offline"] and self.nodes[name].get("vm_capable", True)

    def in_service(self, name):
        return self.alive(name) and not self.nodes[name]["drained"]

    def exclusive(self, name):
        return self.nodes[name]["ndparams"]["exclusive_storage"]

    def reported(self, name, key):
        return self.nodes[name][key] if self.alive(name) else 0

    def primaries(self, name, guests=None):
        return [guest for guest in (self.guests if guests is None else guests).values() if guest["nodes"][0] == name]

    def tags(self, owner, kind):
        marker = f"htools:{kind}:"
        prefixes = [tag[len(marker) :] for tag in self.message["cluster_tags"] if tag.startswith(marker)]
        return {tag for tag in owner.get("tags", []) if any(tag.startswith(prefix + ":") for prefix in prefixes)}

    def memory_as_reported(self, name):
        was = sum(map(running_memory, self.primaries(name, self.before)))
        return self.reported(name, "free_memory") + was - sum(map(running_memory, self.primaries(name)))

    def memory(self, name):
        own = self.reported(name, "reserved_memory")
        if self.message["enabled_hypervisors"][:1] == ["kvm"]:
            own = int(self.flags.get("--static-kvm-node-memory", 4096)) or own
        on_paper = self.reported(name, "total_memory") - own - sum(map(running_memory, self.primaries(name)))
        return min(on_paper, self.memory_as_reported(name))

    def memory_once_all_start(self, name):
        return self.memory_as_reported(name) - sum(g["memory"] - running_memory(g) for g in self.primaries(name))

    def storage(self, name, key, size, forthcoming=False):
        was = sum(size(g) for g in self.before.values() if name in g["nodes"] and real(g))
        now = sum(size(g) for g in self.guests.values() if name in g["nodes"] and (forthcoming or real(g)))
        return self.reported(name, key) + was - now

    def reserve(self, name):
        mirrored = [g for g in self.guests.values() if g["nodes"][1:] == [name] and real(g) and state(g) != "offline"]
        return max(sum(g["memory"] for g in mirrored if g["nodes"][0] == peer) for peer in self.nodes)

    def short_of_reserve(self, name):
        if "allocate" in self.request["type"]:
            return self.memory_as_reported(name) < self.reserve(name)
        return self.memory(name) <= self.reserve(name)

    def can_migrate(self, source, target):
        offered = self.tags(self.nodes[target], "migration")
        return all(
            tag in offered
            or any(f"htools:allowmigration:{tag}::{other}" in self.message["cluster_tags"] for other in offered)
            for tag in self.tags(self.nodes[source], "migration")
        )

    def within_policy(self, guest, name):
        policy = self.group(name)["ipolicy"]
        figures = [("memory-size", guest["memory"]), ("cpu-count", guest["vcpus"])]
        figures += [("disk-size", disk["size"]) for disk in guest["disks"]]
        figures += [("spindle-use", spindles(guest) if self.exclusive(name) else guest["spindle_use"])]
        if guest["disk_template"] != "diskless":
            figures += [("disk-count", len(guest["disks"]))]
        return templates(guest) <= set(policy["disk-templates"]) and any(
            all(span["min"][key] <= value <= span["max"][key] for key, value in figures) for span in policy["minmax"]
        )

    def is_no_less_redundant(self, lost):
        """All its instances could start elsewhere, but for some of which none could have joined the rest before."""
        now = [name for name, guest in self.guests.items() if guest["nodes"][0] == lost]
        if self.can_restart(lost, now):
            return True
        earlier = ClusterSnapshot(self.message, [f"{flag}={value}" for flag, value in self.flags.items()])
        old = [name for name, guest in self.before.items() if guest["nodes"][0] == lost]
        for count in range(1, len(old) + 1):
            for stranded in itertools.combinations(old, count):
                rescued = [name for name in old if name not in stranded]
                if (
                    earlier.can_restart(lost, rescued)
                    and not any(earlier.can_restart(lost, [*rescued, name]) for name in stranded)
                    and self.can_restart(lost, [name for name in now if name not in stranded])
                ):
                    return True
        return False

    def can_restart(self, lost, names):
        room = {
            name: [
                self.memory(name),
                self.storage(name, "free_disk", self.local_disk),
                self.storage(name, "free_spindles", self.local_spindles),
            ]
            for name in self.nodes
        }
        homeless = []
        for guest in filter(real, map(self.guests.get, names)):
            if guest["disk_template"] != "drbd":
                homeless.append(guest)
                continue
            mirror = guest["nodes"][1]
            room[mirror][0] -= running_memory(guest)
            if room[mirror][0] <= 0 or not self.can_migrate(lost, mirror):
                return False
        others = [name for name in self.nodes if name != lost and self.group(name) is self.group(lost)]
        return self.rehouse(homeless, lost, {name: room[name] for name in others})

    def rehouse(self, homeless, lost, room):
        if not homeless:
            return True
        guest, *rest = homeless
        for name, (memory, disk, free_spindles) in room.items():
            left = [
                memory - running_memory(guest),
                disk - self.local_disk(guest),
                free_spindles - self.local_spindles(guest),
            ]
            if (
                (self.can_migrate(lost, name) if templates(guest) <= SHARED else self.within_policy(guest, name))
                and left[0] > 0
                and (not self.is_measured(guest) or left[1] > 0)
                and (not self.local_spindles(guest) or left[2] >= 0 or not self.exclusive(name))
                and self.rehouse(rest, lost, room | {name: left})
            ):
                return True
        return False
