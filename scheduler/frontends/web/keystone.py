"""Tells whose a Keystone token is, through keystonemiddleware."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import webob
from keystoneauth1.exceptions import ClientException
from keystonemiddleware.auth_token import AuthProtocol
from oslo_config import cfg

from scheduler.exception import InvalidRequest
from scheduler.schema.tokens import Token, hash_of

LOG = logging.getLogger(__name__)

VERDICT_SECONDS = 30  # How long a token may go on working here after it was revoked or ran out.
_MAX_KNOWN = 10_000
_MAX_WAITING = 100
_THREADS = 4
# Our own cache stands in for the middleware's, which would add five minutes.
_OVERRIDES = {"token_cache_time": -1, "include_service_catalog": False, "www_authenticate_uri": "unused"}
_DEFAULTS = {"http_connect_timeout": 5, "http_request_max_retries": 0}


class KeystoneTokens:
    """Keystone is asked on threads of its own, so a slow one or a stranger's tokens hold up no known caller."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        try:
            self._middleware = AuthProtocol(_accept, {"oslo_config_config": conf, **_OVERRIDES})
            for name, value in _DEFAULTS.items():
                conf.set_default(name, value, "keystone_authtoken")
            if not conf.keystone_authtoken.auth_type:
                raise InvalidRequest("[api] keystone needs [keystone_authtoken], with auth_type and a service user")
        except (cfg.Error, ClientException) as error:
            raise InvalidRequest(f"[keystone_authtoken] cannot be used: {error}") from None
        self._known: dict[str, tuple[Token, float]] = {}  # By hash, each with the time of its check.
        self._waiting: dict[str, Future[bool]] = {}
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_THREADS, "keystone")

    def recall(self, secret: str) -> Token | None:
        known = self._known.get(hash_of(secret))
        return known[0] if known else None

    def look_up(self, secret: str) -> Future[bool] | None:
        """As `Authenticator.look_up`. The future says whether Keystone answered."""
        key = hash_of(secret)
        with self._lock:
            if key in self._known and time.monotonic() - self._known[key][1] < VERDICT_SECONDS:
                return None
            if key not in self._waiting and len(self._waiting) < _MAX_WAITING:
                self._waiting[key] = self._threads.submit(self._check, key, secret)
            if key in self._waiting:
                return self._waiting[key]
        refused: Future[bool] = Future()
        refused.set_result(False)
        return refused

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _check(self, key: str, secret: str) -> bool:
        request = webob.Request.blank("/", headers={"X-Auth-Token": secret})
        try:
            status: int = request.get_response(self._middleware).status_code
        except Exception:
            LOG.exception("Cannot ask Keystone about a token")
            status = 503
        with self._lock:
            del self._waiting[key]
            self._known.pop(key, None)
            if status == 200 and (token := _token_of(request.headers)):
                self._known[key] = token, time.monotonic()
            if len(self._known) > _MAX_KNOWN:
                del self._known[next(iter(self._known))]
        return status < 500


def _accept(_environ: Any, start_response: Any) -> list[bytes]:
    start_response("200 OK", [])
    return []


def _token_of(headers: Any) -> Token | None:
    """The nearest of our own roles. A token for a domain, or for nothing, has none."""
    if headers.get("X-Identity-Status") != "Confirmed":
        return None
    roles, project = headers.get("X-Roles", "").lower().split(","), headers.get("X-Project-Id")
    name, is_system = headers["X-User-Name"], headers.get("OpenStack-System-Scope") == "all"
    if "admin" in roles and (is_system or (project and headers.get("X-Is-Admin-Project") == "True")):
        return Token(name, "admin")
    if project and "member" in roles:
        return Token(name, "member", project)
    return Token(name, "reader", project) if "reader" in roles and (project or is_system) else None
