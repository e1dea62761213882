"""Where the members of a group are."""

from typing import TypeAlias

from scheduler.model import GroupSpec

MAX_COUNTED = 16

Member: TypeAlias = tuple[str, str]  # kind, id


class Group:
    """A moving member sits on two rows, and counts once in each domain that it touches."""

    __slots__ = ("domains", "policy", "rows", "scope", "terms")

    def __init__(self, policy: str, scope: str) -> None:
        self.policy = policy
        self.scope = scope
        self.rows: dict[Member, tuple[int, ...]] = {}
        self.domains: dict[int, dict[Member, GroupSpec]] = {}
        self.terms: dict[int, dict[GroupSpec, int]] = {}  # By domain. A large group has few distinct ones.

    @property
    def seat_bound(self) -> int:
        """An upper bound on the number of its seats. For a large group it is rounded up, so that it seldom changes."""
        members = len(self.rows)
        return sum(map(len, self.rows.values())) if members <= MAX_COUNTED else 2 << (members - 1).bit_length()

    def join(self, member: Member, terms: GroupSpec, row: int, domain: int) -> None:
        self.rows[member] = (*self.rows.get(member, ()), row)
        if domain not in self.domains:
            self.domains[domain], self.terms[domain] = {}, {}
        if member not in self.domains[domain]:
            self.domains[domain][member] = terms
            self.terms[domain][terms] = self.terms[domain].get(terms, 0) + 1

    def leave(self, member: Member, domain: int) -> None:
        self.rows.pop(member, None)
        present = self.domains.get(domain, {})
        if terms := present.pop(member, None):
            self.terms[domain][terms] -= 1
            if not present:
                del self.domains[domain], self.terms[domain]
            elif not self.terms[domain][terms]:
                del self.terms[domain][terms]

    def seats(self) -> list[tuple[Member, GroupSpec, int]]:
        """Each member with its terms, once for each row that it sits on."""
        terms = {member: own for present in self.domains.values() for member, own in present.items()}
        return [(member, terms[member], row) for member, rows in self.rows.items() for row in rows]
