"""Where the members of a group are."""

from typing import TypeAlias

from scheduler.model import GroupSpec

Member: TypeAlias = tuple[str, str]  # kind, id


class Group:
    """A moving member sits on two rows, and counts once in each domain that it touches."""

    __slots__ = ("domains", "policy", "rows", "scope")

    def __init__(self, policy: str, scope: str) -> None:
        self.policy = policy
        self.scope = scope
        self.rows: dict[Member, tuple[int, ...]] = {}
        self.domains: dict[int, dict[Member, GroupSpec]] = {}

    def join(self, member: Member, terms: GroupSpec, row: int, domain: int) -> None:
        self.rows[member] = (*self.rows.get(member, ()), row)
        self.domains.setdefault(domain, {})[member] = terms

    def leave(self, member: Member, domain: int) -> None:
        self.rows.pop(member, None)
        present = self.domains.get(domain, {})
        if present.pop(member, None) and not present:
            del self.domains[domain]

    def seats(self) -> list[tuple[Member, GroupSpec, int]]:
        """Each member with its terms, once for each row that it sits on."""
        terms = {member: own for present in self.domains.values() for member, own in present.items()}
        return [(member, terms[member], row) for member, rows in self.rows.items() for row in rows]
