"""Cluster tags say which node and instance tags mean something to the allocator."""

from collections.abc import Iterable


class TagScheme:
    def __init__(self, cluster_tags: Iterable[str]) -> None:
        tags = tuple(cluster_tags)

        def after(marker: str) -> list[str]:
            return [tag.removeprefix(marker) for tag in tags if tag.startswith(marker)]

        # As in hail, an instance tag matches on the bare prefix, and a node tag needs a colon after it.
        self._exclusion = tuple(filter(None, after("htools:iextags:")))
        self._desired = tuple(filter(None, after("htools:desiredlocation:")))
        self._location = tuple(f"{prefix}:" for prefix in after("htools:nlocation:"))
        self._migration = tuple(f"{prefix}:" for prefix in after("htools:migration:"))
        self._allowed_migrations = [
            rule.split("::") for rule in after("htools:allowmigration:") if rule.count("::") == 1
        ]

    def exclusions(self, instance_tags: Iterable[str]) -> frozenset[str]:
        return _starting_with(self._exclusion, instance_tags)

    def desired_locations(self, instance_tags: Iterable[str]) -> frozenset[str]:
        return _starting_with(self._desired, instance_tags)

    def locations(self, node_tags: Iterable[str]) -> frozenset[str]:
        return _starting_with(self._location, node_tags)

    def migration_needs(self, node_tags: Iterable[str]) -> frozenset[str]:
        """What the target of a migration from this node must offer."""
        return _starting_with(self._migration, node_tags)

    def migration_offers(self, node_tags: Iterable[str]) -> frozenset[str]:
        own = self.migration_needs(node_tags)
        return own | {source for source, target in self._allowed_migrations if target in own}


def _starting_with(prefixes: tuple[str, ...], tags: Iterable[str]) -> frozenset[str]:
    return frozenset([tag for tag in tags if tag.startswith(prefixes)])
