"""A driver's only way to state."""

from scheduler.datastore.state_store import StateStore
from scheduler.engine import decision
from scheduler.engine.decision import Choice
from scheduler.engine.host_state import HostState
from scheduler.engine.pipeline import Evaluation
from scheduler.exception import InvalidRequest, NoValidHost, SchedulerError
from scheduler.model import MAIN_RESOURCE, Json, Request

# What every driver must obey. One that breaks any other rule does not know it, and so cannot take the request.
_DUTIES = ("zone", "disabled", "down")


class SchedulerDataStore:
    """Plain values out; claims in, checked against every hard rule and staged for the manager to commit."""

    def __init__(self, store: StateStore, request: Request) -> None:
        self.staged: Choice | None = None
        self.ranked: Choice | None = None
        self._store = store
        self._request = request

    def service_get_all_by_topic(self, topic: str) -> list[Json]:
        """Every service of the topic, whether or not it is enabled and up, in the order of registration."""
        return [self._describe(host_state) for host_state in self._store.fleet if host_state.host.topic == topic]

    def get_instance_hosts_sorted(self) -> list[tuple[Json, int]]:
        """Each compute service with its used vCPUs, least first."""
        return self._sorted("compute")

    def get_volume_hosts_sorted(self) -> list[tuple[Json, int]]:
        """Each volume service with its used gigabytes, least first."""
        return self._sorted("volume")

    def get_network_hosts_sorted(self) -> list[tuple[Json, int]]:
        """Each network service with its number of networks, least first."""
        return self._sorted("network")

    def get_eligible_hosts(self, request: Request) -> list[str]:
        """The hosts that pass every hard rule, in the order of registration."""
        return [self._store.fleet[row].name for row in self.filter(request).ranked().tolist()]

    def get_best_host(self, request: Request) -> str:
        """The engine's own choice. Raises `NoValidHost` when there is none."""
        choice = self._store.engine.choose(request)
        if request is self._request:
            self.ranked = choice
        if choice.claim is None:
            raise NoValidHost
        return choice.claim.host

    def record_instance_scheduled(self, request: Request, host: str) -> None:
        self._stage("instance", request, host)

    def record_volume_scheduled(self, request: Request, host: str) -> None:
        self._stage("volume", request, host)

    def record_network_scheduled(self, request: Request, host: str) -> None:
        self._stage("network", request, host)

    def record_scheduled(self, request: Request, host: str) -> None:
        """Whichever of the three fits the request's kind."""
        self._stage(request.kind, request, host)

    def filter(self, request: Request) -> Evaluation:
        """The hard rules' verdicts as columns. For the built-in drivers; not public."""
        return self._store.engine.filter(request)

    def _stage(self, kind: str, request: Request, host: str) -> None:
        if kind != request.kind or request != self._request:
            raise SchedulerError(f"the driver recorded another request than {self._request.kind} {self._request.id}")
        if self.ranked and self.ranked.claim and self.ranked.claim.host == host:
            self.staged = self.ranked
            return
        host_state = self._store.fleet.find(host, request.topic)
        if host_state is None:
            raise NoValidHost("the driver chose a host that is not registered")
        evaluation = self.filter(request)
        if rule := evaluation.first_refusal(host_state.row):
            if rule.cause in _DUTIES or rule.cause in request.spec.resources or not evaluation.eligible_count:
                raise NoValidHost(f"the driver chose a host that is refused, by cause: {rule.cause}")
            raise InvalidRequest(f"the driver cannot honour this request's {rule.cause} rule")
        claim = self._store.engine.claim_on(request, host_state.row)
        self.staged = Choice(claim, decision.placed(evaluation, [host_state.row], "the driver chose among valid hosts"))

    def _sorted(self, topic: str) -> list[tuple[Json, int]]:
        main = MAIN_RESOURCE[topic]
        pairs = [
            (host_state, host_state["resources"][main]["used"]) for host_state in self.service_get_all_by_topic(topic)
        ]
        return sorted(pairs, key=lambda pair: pair[1])

    def _describe(self, host_state: HostState) -> Json:
        return host_state.describe(bool(self._store.fleet.up[host_state.row]))
