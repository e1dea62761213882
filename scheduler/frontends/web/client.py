"""A client for the HTTP API. It loads quickly, for the command line's sake."""

import http.client
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, Self
from urllib.parse import quote, urlencode

import msgspec
from oslo_config import cfg

from scheduler import exception
from scheduler.exception import Forbidden, InvalidRequest, SchedulerError, Unavailable
from scheduler.frontends import http_address
from scheduler.frontends.web import access
from scheduler.model import Json

_ERRORS: dict[str, type[SchedulerError]] = {
    **{error.__name__: error for error in exception.SchedulerError.__subclasses__()},
    "Unauthorized": Forbidden,
    "TooLarge": InvalidRequest,
}


class HttpClient:
    """Raises the errors of `scheduler.exception`. Safe to share between threads. The token reaches only `url`."""

    def __init__(self, url: str, token: str, timeout: float = 300) -> None:
        self.url = url
        self._token = token
        self._timeout = timeout
        address = http_address.parse(url)
        if address is None:
            raise InvalidRequest(f"the API's address is {url!r}; write it like http://127.0.0.1:8790")
        self._address = address

    @classmethod
    def from_config(cls, conf: cfg.ConfigOpts, timeout: float = 300) -> Self:
        token = access.find_token(conf)
        if token is None:
            raise Unavailable(
                f"there is no API token in {access.token_file(conf)}; start `scheduler serve`, or set [api] token"
            )
        return cls(access.api_url(conf), token, timeout)

    def call(self, method: str, args: Json | None = None, context: Json | None = None) -> Any:
        """As `SchedulerManager.call`. Of `context`, only the project, roles and request id are sent."""
        return self._request("POST", f"/v1/{quote(method, safe='')}", args or {}, _context_headers(context))

    def fetch_casts(self, topic: str, host: str) -> list[Json]:
        """The batches of casts that wait for a host. They come again until acknowledged."""
        batches: list[Json] = self._request("GET", f"/v1/casts?{urlencode({'topic': topic, 'host': host})}")["parcels"]
        return batches

    def acknowledge(self, topic: str, host: str, batch_ids: Sequence[str]) -> None:
        self._request("POST", "/v1/casts/acknowledge", {"topic": topic, "host": host, "parcels": batch_ids})

    def _request(self, verb: str, path: str, body: Json | None = None, headers: Mapping[str, str] = {}) -> Any:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json", **headers}
        content = None if body is None else msgspec.json.encode(body)
        try:
            with closing(http_address.connection_to(self._address, self._timeout)) as connection:
                with suppress(BrokenPipeError, ConnectionResetError):  # A body too large is refused half sent.
                    connection.request(verb, self._address.path.rstrip("/") + path, content, headers)
                response = connection.getresponse()
                answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"the scheduler at {self.url} did not answer: {error}") from error
        try:
            decoded = msgspec.json.decode(answer)
            if response.status == http.client.OK:
                return decoded
            raise _ERRORS.get(decoded["error"]["type"], SchedulerError)(decoded["error"]["message"])
        except (ValueError, LookupError, TypeError):
            raise Unavailable(f"{self.url} answered with status {response.status}, not as a scheduler does") from None


def _context_headers(context: Json | None) -> dict[str, str]:
    if context is None:
        return {}
    roles = [*(context.get("roles") or ()), *(["admin"] if context.get("is_admin") is True else [])]
    headers = {
        "X-Project-Id": context.get("project_id") or context.get("project") or context.get("tenant"),
        "X-Roles": ",".join(map(str, roles)) or "member",
        "X-Request-Id": context.get("request_id"),
    }
    return {name: quote(str(value), safe=",") for name, value in headers.items() if value}
