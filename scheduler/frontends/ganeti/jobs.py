"""The opcodes that carry out a move."""

from scheduler.frontends.ganeti.guest import Guest
from scheduler.frontends.ganeti.task import MoveType
from scheduler.model import Json


def job(guest: Guest, move_type: MoveType, nodes: list[str]) -> list[Json]:
    """`nodes` are where the instance ends up, primary first."""
    if move_type is MoveType.MIGRATE:
        return [_switch_primary(guest) | {"target_node": nodes[0]}]
    if move_type is MoveType.SWAP:
        return [_switch_primary(guest)]
    if move_type is MoveType.NEW_SECONDARY:
        return [_replace_secondary(guest, nodes[1])]
    first = [_switch_primary(guest)] if move_type is MoveType.NEW_PAIR_VIA_SECONDARY else []
    return [*first, _replace_secondary(guest, nodes[0]), _switch_primary(guest), _replace_secondary(guest, nodes[1])]


def _switch_primary(guest: Guest) -> Json:
    common = {"instance_name": guest.name, "ignore_ipolicy": False, "cleanup": False}
    if not guest.real:
        return {"OP_ID": "OP_INSTANCE_FAILOVER", **common, "ignore_consistency": False}
    # Ganeti turns the migration into a failover when the instance or its primary is down.
    fallback = {"allow_failover": True, "allow_runtime_changes": False, "ignore_hvversions": True}
    return {"OP_ID": "OP_INSTANCE_MIGRATE", **common, **fallback}


def _replace_secondary(guest: Guest, node: str) -> Json:
    return {
        "OP_ID": "OP_INSTANCE_REPLACE_DISKS",
        "instance_name": guest.name,
        "mode": "replace_new_secondary",
        "remote_node": node,
        "disks": [],
        "early_release": False,
        "ignore_ipolicy": False,
    }
