"""What a driver reads the fleet through, and records its choice with."""

from scheduler.engine import decision
from scheduler.engine.decision import Choice
from scheduler.engine.engine import Engine
from scheduler.engine.evaluation import Evaluation
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.exception import InvalidRequest, NoValidHost, SchedulerError
from scheduler.model import MAIN_RESOURCE, Json, Request

# What every driver must obey. One that breaks any other rule does not know it, and so cannot take the request.
_DUTIES = ("zone", "disabled", "down")


class SchedulerDataStore:
    """A recorded host is checked against every hard rule, and its claim is staged for the manager to commit."""

    def __init__(self, engine: Engine, request: Request) -> None:
        self.staged: Choice | None = None
        self._ranked: Choice | None = None
        self._engine = engine
        self._evaluation: Evaluation | None = None
        self._passed_over_failing_hosts = False
        self._request = request

    def service_get_all_by_topic(self, topic: str) -> list[Json]:
        """Every service of the topic, whether or not it is enabled and up, in the order of registration."""
        return [self._describe(host_state) for host_state in self._engine.fleet if host_state.host.topic == topic]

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
        return [self._engine.fleet[row].name for row in self._filter(request).ranked().tolist()]

    def get_candidate_hosts(self, request: Request) -> Hosts:
        """The hosts that pass every hard rule, as columns, less those with more failed builds than others."""
        fleet, rows = self._engine.fleet, self._filter(request).ranked()
        if fleet.penalised and len(rows):
            reliable = fleet.penalty[rows] == fleet.penalty[rows].min()
            rows, self._passed_over_failing_hosts = rows[reliable], not reliable.all()
        return Hosts(fleet, rows)

    def get_best_host(self, request: Request) -> str:
        """The engine's own choice. Raises `NoValidHost` when there is none."""
        choice = self._engine.choose(request)
        if request is self._request:
            self._ranked = choice
        if choice.claim is None:
            raise NoValidHost
        return choice.claim.host

    def record_instance_scheduled(self, request: Request, host: str) -> None:
        self._stage("instance", request, host)

    def record_volume_scheduled(self, request: Request, host: str) -> None:
        self._stage("volume", request, host)

    def record_network_scheduled(self, request: Request, host: str) -> None:
        self._stage("network", request, host)

    def record_scheduled(self, request: Request, host: str, reason: str | None = None) -> None:
        """Whichever of the three fits the request's kind. Explanations say "the driver chose" and then `reason`."""
        self._stage(request.kind, request, host, reason)

    def refusal(self, note: str) -> Choice:
        """For the manager, once the driver has raised `NoValidHost`. `note` says why, if some host is valid."""
        if self._ranked and self._ranked.claim is None:
            return self._ranked
        return Choice(None, decision.unplaced(self._filter(self._request), note))

    def _filter(self, request: Request) -> Evaluation:
        if request is not self._request:
            return self._engine.filter(request)
        self._evaluation = self._evaluation or self._engine.filter(request)
        return self._evaluation

    def _stage(self, kind: str, request: Request, host: str, reason: str | None = None) -> None:
        if kind != request.kind or request != self._request:
            raise SchedulerError(f"the driver recorded another request than {self._request.kind} {self._request.id}")
        if self._ranked and self._ranked.claim and self._ranked.claim.host == host and not reason:
            self.staged = self._ranked
            return
        host_state = self._engine.fleet.find(host, request.topic)
        if host_state is None:
            raise NoValidHost("the driver chose a host that is not registered")
        evaluation = self._filter(request)
        if not evaluation.eligible[host_state.row]:
            cause = evaluation.refusing(host_state.row)[0].cause
            if cause in _DUTIES or cause in request.spec.resources or not evaluation.eligible_count:
                raise NoValidHost(f"the driver chose a host that is refused, by cause: {cause}")
            raise InvalidRequest(f"the driver cannot honour this request's {cause} rule")
        note = f"the driver chose {reason or 'among valid hosts'}"
        if self._passed_over_failing_hosts:
            note += ", after passing over those with more failed builds"
        claim = self._engine.claim_on(request, host_state.row)
        self.staged = Choice(claim, decision.placed(evaluation, [host_state.row], note))

    def _sorted(self, topic: str) -> list[tuple[Json, int]]:
        main = MAIN_RESOURCE[topic]
        pairs = [
            (host_state, host_state["resources"][main]["used"]) for host_state in self.service_get_all_by_topic(topic)
        ]
        return sorted(pairs, key=lambda pair: pair[1])

    def _describe(self, host_state: HostState) -> Json:
        return host_state.describe(bool(self._engine.fleet.up[host_state.row]))
