"""What a cluster holds, recounted from the raw JSON's list of instances each time that it is asked."""

import copy

SHARED = {"diskless", "sharedfile", "rbd", "ext", "gluster"}


def state(guest):
    return guest.get("admin_state", "up")


def real(guest):
    return not guest.get("forthcoming")


def running_memory(guest):
    return guest["memory"] if real(guest) and state(guest) == "up" else 0


def local_disk(guest):
    return guest["disk_space_total"] if guest["disk_template"] in ("drbd", "plain") else 0


def is_local(guest):
    return guest["disk_template"] in ("drbd", "plain")


def spindles(guest):
    counts = [disk.get("spindles") for disk in guest["disks"]]
    return float("inf") if None in counts else sum(counts)


def local_spindles(guest):
    return sum(disk.get("spindles") or 0 for disk in guest["disks"]) if is_local(guest) else 0


class ClusterSnapshot:
    def __init__(self, message, flags=()):
        self.message = message
        self.request = message["request"]
        self.nodes = message["nodes"]
        self.before = message["instances"]
        self.guests = copy.deepcopy(self.before)
        self.flags = dict(flag.partition("=")[::2] for flag in flags)
        self.lenient = "--ignore-soft-errors" in self.flags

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
        return guest["disk_template"] in policy["disk-templates"] and any(
            all(span["min"][key] <= value <= span["max"][key] for key, value in figures) for span in policy["minmax"]
        )

    def survives_loss_of(self, lost):
        room = {
            name: [
                self.memory(name),
                self.storage(name, "free_disk", local_disk),
                self.storage(name, "free_spindles", local_spindles),
            ]
            for name in self.nodes
        }
        homeless = []
        for guest in filter(real, self.primaries(lost)):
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
            left = [memory - running_memory(guest), disk - local_disk(guest), free_spindles - local_spindles(guest)]
            moves = guest["disk_template"] in SHARED
            if (
                (self.can_migrate(lost, name) if moves else self.within_policy(guest, name))
                and left[0] > 0
                and (not is_local(guest) or (left[1] > 0 and (left[2] >= 0 or not self.exclusive(name))))
                and self.rehouse(rest, lost, room | {name: left})
            ):
                return True
        return False
