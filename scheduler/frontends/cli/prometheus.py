"""Instant queries to Prometheus, or to anything that serves its HTTP API."""

import base64
import http.client
import time
from contextlib import closing
from urllib.parse import unquote, urlencode

import msgspec

from scheduler.exception import InvalidRequest, Unavailable
from scheduler.frontends import http_address

MAX_ANSWER_BYTES = 64 << 20


class Sample(msgspec.Struct):
    labels: dict[str, str] = msgspec.field(name="metric")
    value: tuple[float, str]  # A time, and a number that may be NaN or Inf.


class _Data(msgspec.Struct):
    type: str = msgspec.field(name="resultType")
    result: msgspec.Raw


class _Answer(msgspec.Struct):
    status: str
    data: _Data | None = None
    error_type: str = msgspec.field(default="", name="errorType")
    error: str = ""
    warnings: list[str] = []


class Prometheus:
    """Its credentials reach only `url`."""

    def __init__(self, url: str, token: str | None, timeout: int) -> None:
        address = http_address.parse(url)
        if address is None:
            raise InvalidRequest("write the address of Prometheus like http://127.0.0.1:9090")
        self._address, self._timeout = address, timeout
        self._name = f"Prometheus at {address.scheme}://{http_address.host_and_port(address)}{address.path}"
        self._headers = {"Content-Type": "application/x-www-form-urlencoded"}
        self.warnings: list[str] = []
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        elif address.username:
            pair = f"{unquote(address.username)}:{unquote(address.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and the present value of each series."""
        status, body = self._post(urlencode({"query": expression, "timeout": self._timeout}))
        try:
            answer = msgspec.json.decode(body, type=_Answer)
            if answer.status != "success" or answer.data is None:
                kind = InvalidRequest if answer.error_type in ("bad_data", "execution") else Unavailable
                raise kind(f"{self._name} refused the query: {answer.error}")
            if answer.data.type != "vector":
                raise InvalidRequest(f"the query gives a {answer.data.type}; it must give an instant vector")
            self.warnings += answer.warnings
            samples = msgspec.json.decode(answer.data.result, type=list[Sample])
            return [(sample.labels, float(sample.value[1])) for sample in samples]
        except ValueError:
            raise Unavailable(f"{self._name} answered with status {status}, and not with a query's result") from None

    def _post(self, form: str) -> tuple[int, bytearray]:
        deadline, body = time.monotonic() + self._timeout, bytearray()
        try:
            with closing(http_address.connection_to(self._address, self._timeout)) as connection:
                connection.request("POST", f"{self._address.path.rstrip('/')}/api/v1/query", form, self._headers)
                response = connection.getresponse()
                while chunk := response.read1(1 << 16):
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise InvalidRequest(f"the query's answer is over {MAX_ANSWER_BYTES >> 20} MiB; sum it by id")
                    if time.monotonic() > deadline:
                        raise TimeoutError("timed out")
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"{self._name} did not answer: {error}") from None
        return response.status, body
