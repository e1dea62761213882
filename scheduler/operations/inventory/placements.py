"""Making the records agree with a list of what runs."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from scheduler.datastore.record import REFUSED, RELEASED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Decision
from scheduler.exception import InvalidRequest
from scheduler.model import Claim, Json, RequestSpec
from scheduler.operations import deciding
from scheduler.operations.hosts.definitions import field_changes
from scheduler.operations.inventory import changes
from scheduler.operations.inventory.changes import InventoryChange
from scheduler.operations.placing.adoption import Entry, in_their_pools, take_in
from scheduler.schema.placements import devices_taken
from scheduler.schema.specs import spec_to_json

NO_LONGER_LISTED = Decision(note="an import no longer listed it")
_UNSTATED = RequestSpec()


def completed(entry: Entry, earlier: Record, states_project: bool, keeps_resources: bool) -> Entry:
    """The entry, with what it leaves out taken from its standing record."""
    assert earlier.claim
    given, claim = entry.request.spec, entry.claim
    stated = {
        name: value for name in given.__struct_fields__ if (value := getattr(given, name)) != getattr(_UNSTATED, name)
    }
    if keeps_resources:
        stated["resources"] = earlier.claim.resources | given.resources
    spec = replace(earlier.current_spec(), **stated | {"forced_host": None})
    project = claim.project if states_project else earlier.project
    claim = replace(claim, resources=spec.resources, groups=spec.groups, project=project)
    if claim.host == earlier.claim.host:
        unnumbered = tuple([replace(held, devices=()) for held in earlier.claim.pci])
        pci = earlier.claim.pci if claim.pci in ((), unnumbered) else claim.pci
        claim = replace(claim, numa_nodes=claim.numa_nodes or earlier.claim.numa_nodes, pci=pci)
    request = replace(entry.request, spec=spec, project=project)
    return entry._replace(request=request, claim=claim, cluster=entry.cluster or earlier.cluster)


def record_as_listed(store: StateStore, entries: Sequence[Entry]) -> tuple[list[InventoryChange], list[Claim]]:
    """Add the new and correct the known. Returns the changes, and the claims that are new to their hosts."""
    found, to_take, arrived = [], [], []
    for entry in store.keeping_alive(entries):
        claim, earlier = entry.claim, store.records.get(*entry.key)
        if earlier and earlier.claim:
            if earlier.move:
                if all(claim.host != end.host for end in earlier.claims):
                    raise InvalidRequest(
                        f"{entry.field}: {claim.kind} {claim.id!r} is moving between other hosts; end that move first"
                    )
                continue
            claim = replace(claim, pci=in_their_pools(store.fleet.state_of(earlier.claim), claim.pci))
            before, after = (
                (earlier.claim, earlier.current_spec(), earlier.cluster),
                (claim, entry.request.spec, entry.cluster),
            )
            if before == after:
                continue
            found += changes.of_fields(claim, field_changes(_described(*before), _described(*after)))
        else:
            found.append(addition(claim))
        stays = bool(earlier and earlier.claim and earlier.claim.host == claim.host)
        if not stays:
            arrived.append(claim)
        if earlier:  # The list shows that it runs, so neither an older claim nor a release stands in its way.
            store.records.save(Record(*entry.key, REFUSED, store.now, claim.project, generation=earlier.generation))
        to_take.append(entry._replace(corrects=earlier) if stays else entry)
    take_in(store, to_take)
    return found, arrived


def addition(claim: Claim) -> InventoryChange:
    return changes.whole("add", claim, _summary(claim))


def release(store: StateStore, records: Iterable[Record]) -> list[InventoryChange]:
    found = []
    for record in store.keeping_alive(records):
        assert record.claim
        found.append(changes.whole("remove", record.claim, _summary(record.claim)))
        store.records.save(deciding.without_claims(record, RELEASED, store.now, NO_LONGER_LISTED))
    return found


def _summary(claim: Claim) -> Json:
    return {"host": claim.host, "resources": claim.resources}


def _described(claim: Claim, spec: RequestSpec, cluster: str | None) -> Json:
    held = {"numa_nodes": list(claim.numa_nodes), "pci_held": [devices_taken(held) for held in claim.pci]}
    return {"host": claim.host, "project": claim.project, "cluster": cluster, **spec_to_json(spec), **held}
