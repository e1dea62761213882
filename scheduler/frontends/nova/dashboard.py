"""`scheduler nova dashboard`: the recorded decisions, for a browser and for Prometheus. It only reads their file."""

import contextlib
import hmac
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import falcon
import msgspec
import waitress
from falcon import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

from scheduler.exception import InvalidRequest, NotFound, SchedulerError
from scheduler.frontends.nova.options import NovaOptions
from scheduler.frontends.nova.records import LATENCY_BOUNDS, DecisionLog
from scheduler.frontends.web import access, errors, pages
from scheduler.model import Json

PAGE = 100
SEARCHED = 5000  # For an outcome, among the latest decisions.
MAX_BODY_BYTES = 4096


class _Question(msgspec.Struct):
    id: str
    host: str | None = None


class Dashboard:
    def __init__(self, log: DecisionLog, token: str) -> None:
        self._log, self._token = log, token
        files = pages.console_files()
        index = files["/"].content.replace(b"<body>", b'<body data-pages="decisions decision">')
        self._files = {**files, "/": pages.StaticFile(falcon.MEDIA_HTML, index)}
        self._registry = CollectorRegistry()
        self._registry.register(self)

    def application(self) -> Any:
        app = falcon.App(middleware=[self])
        for name in ("decisions", "explain"):
            app.add_route(f"/v1/{name}", self, suffix=name)
        app.add_route("/metrics", self, suffix="metrics")
        for path, file in self._files.items():
            app.add_route(path, file)
        app.add_error_handler(SchedulerError, _answer_error)
        return app

    def process_request(self, request: Request, response: Response) -> None:
        response.set_headers(pages.HEADERS)
        is_right = hmac.compare_digest((request.auth or "").encode(), f"Bearer {self._token}".encode())
        if request.path not in self._files and not is_right:
            raise errors.Unauthorized("the token is missing or wrong; send the header Authorization: Bearer TOKEN")

    def on_get_decisions(self, request: Request, response: Response) -> None:
        instance, outcome, found = request.get_param("id"), request.get_param("outcome"), list[Json]()
        with contextlib.suppress(NotFound):
            found = [self._log.explain(instance)] if instance else self._log.latest(SEARCHED if outcome else PAGE)
        response.media = {"decisions": [_as_shown(one) for one in found if outcome in (None, one["outcome"])][:PAGE]}

    def on_post_explain(self, request: Request, response: Response) -> None:
        try:
            question = msgspec.json.decode(request.bounded_stream.read(), type=_Question)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InvalidRequest(str(error)) from None
        response.media = _as_shown(self._log.explain(question.id, question.host))

    def on_get_metrics(self, _request: Request, response: Response) -> None:
        response.content_type, response.data = CONTENT_TYPE_LATEST, generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        totals = {"placed:": 0.0} | self._log.totals()
        decisions = CounterMetricFamily(
            "scheduler_decisions", "Instances placed and refused.", labels=["outcome", "kind", "cause"]
        )
        for name, total in totals.items():
            outcome, _, cause = name.partition(":")
            if outcome in ("placed", "refused"):
                decisions.add_metric([outcome, "instance", cause], total)
        yield decisions
        bounds = [*map(str, LATENCY_BOUNDS), "+Inf"]
        counts = itertools.accumulate(totals.get(f"latency:{position}", 0) for position in range(len(bounds)))
        yield HistogramMetricFamily(
            "scheduler_decision_seconds",
            "How long a request took, with its claims.",
            buckets=list(zip(bounds, counts, strict=True)),
            sum_value=totals.get("latency_sum", 0),
        )


def _as_shown(explanation: Json) -> Json:
    """With the fields that the service's own explanations have for the same things."""
    misses = [{"host": miss["host"], "reasons": miss["why_not"].split("; ")} for miss in explanation["nearest"]]
    return explanation | {
        "host": explanation["placed_on"],
        "nearest_miss": misses[0] if misses else None,
        "why_not": {"summary": explanation.get("verdict")},
    }


def _answer_error(_request: Request, response: Response, error: SchedulerError, _fields: Json) -> None:
    response.content_type = falcon.MEDIA_JSON
    response.status, response.data = errors.answer_to(error)


def serve_dashboard(options: NovaOptions, say: Callable[[str], None]) -> None:
    token_file = options.records_file.with_suffix(".token")
    try:
        while (token := access.read_token(token_file)) is None:
            access.generate_token(token_file)
        application = Dashboard(DecisionLog(options.records_file), token).application()
        address = {"host": options.bind_host, "port": options.bind_port}
        server = waitress.create_server(application, **address, ident="scheduler", max_request_body_size=MAX_BODY_BYTES)
    except OSError as error:
        raise InvalidRequest(
            f"cannot serve on port {options.bind_port}, with a token in {token_file}: {error}"
        ) from None
    say(f"the dashboard is at http://{options.bind_host}:{options.bind_port}, and its token is in {token_file}")
    server.run()
