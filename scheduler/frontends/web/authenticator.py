"""Tells whose token a request bears.

A token that has worked here before is confirmed by one query on its request's own thread, so a revocation holds at
once. Any other may be a stranger's. Those are looked up together, by one thread, a few times a second at most.
"""

import hmac
import logging
import re
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import TYPE_CHECKING

from scheduler.exception import Unavailable
from scheduler.schema.tokens import SECRET_PATTERN, SERVICE_TOKEN_NAME, Token, hash_of

if TYPE_CHECKING:
    from scheduler.frontends.web.keystone import KeystoneTokens

LOG = logging.getLogger(__name__)

SERVICE_TOKEN = Token(SERVICE_TOKEN_NAME, "admin")
LOOKUP_INTERVAL_SECONDS = 0.1
_MAX_HASHES_A_LOOKUP = 1000
_KEYSTONE_PATTERN = re.compile(r"[A-Za-z0-9_.=-]{32,4096}")


class Authenticator:
    """`find` reads the tokens that have some hashes from the database. The methods take an Authorization header."""

    def __init__(
        self,
        service_secret: str,
        find: Callable[[Collection[str]], dict[str, Token]],
        keystone: "KeystoneTokens | None" = None,
    ) -> None:
        self.keystone = keystone
        self._service_secret = service_secret.encode()
        self._find = find
        self._known: dict[str, Token] = {}  # By hash.
        self._wanted: set[str] = set()
        self._next_lookup: Future[bool] = Future()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        threading.Thread(target=self._run_lookups, name="token-lookup", daemon=True).start()

    def recall(self, authorization: str | None) -> Token | None:
        """The token as it was last seen. This never waits."""
        secret = _secret_in(authorization)
        if hmac.compare_digest(secret.encode(), self._service_secret):
            return SERVICE_TOKEN
        if self.keystone and _may_be_keystones(secret):
            return self.keystone.recall(secret)
        return self._known.get(hash_of(secret))

    def confirm(self, authorization: str | None) -> Token | None:
        """The token, if it is recalled and has not been revoked. Raises `Unavailable` if the database cannot say."""
        token = self.recall(authorization)
        if token is None or not SECRET_PATTERN.fullmatch(_secret_in(authorization)):
            return token
        secret_hash = hash_of(_secret_in(authorization))
        if self._find([secret_hash]):
            return token
        self._known.pop(secret_hash, None)
        return None

    def look_up(self, authorization: str | None) -> Future[bool] | None:
        """Begin to look for a token that may be new, or return None if there is no need. This never waits.

        The future says whether the database answered. If it did, `recall` has the answer.
        """
        secret = _secret_in(authorization)
        if self.keystone and _may_be_keystones(secret) and self.recall(authorization) is not SERVICE_TOKEN:
            return self.keystone.look_up(secret)
        if not SECRET_PATTERN.fullmatch(secret) or self.recall(authorization):
            return None
        with self._changed:
            if len(self._wanted) >= _MAX_HASHES_A_LOOKUP:
                refused: Future[bool] = Future()
                refused.set_result(False)
                return refused
            self._wanted.add(hash_of(secret))
            self._changed.notify()
            return self._next_lookup

    def close(self) -> None:
        self._closed.set()
        if self.keystone:
            self.keystone.close()
        with self._changed:
            self._changed.notify()

    def _run_lookups(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._wanted or self._closed.is_set())
                hashes, lookup = self._wanted, self._next_lookup
                self._wanted, self._next_lookup = set(), Future()
            lookup.set_result(not self._closed.is_set() and self._learn(hashes))
            if self._closed.wait(LOOKUP_INTERVAL_SECONDS):
                return

    def _learn(self, hashes: set[str]) -> bool:
        try:
            self._known.update(self._find(hashes))
        except Exception as error:
            if not isinstance(error, Unavailable):  # The database check reports an outage.
                LOG.exception("Cannot look tokens up")
            return False
        return True


def _may_be_keystones(secret: str) -> bool:
    return bool(_KEYSTONE_PATTERN.fullmatch(secret)) and not SECRET_PATTERN.fullmatch(secret)


def _secret_in(authorization: str | None) -> str:
    scheme, _, secret = (authorization or "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
