"""Revoking an API token."""

from scheduler.db import tokens
from scheduler.exception import NotFound
from scheduler.operations.base import OnMirror, Runtime
from scheduler.operations.tokens.base import OnToken


class RevokeToken(OnToken):
    """Make a token stop working, at once and on every worker."""

    method = "revoke_token"
    on_mirror = OnMirror.LOCAL

    def run(self, runtime: Runtime) -> None:
        store = runtime.store
        if not tokens.named(store.connection, self.name):
            raise NotFound(f"there is no token named {self.name!r}")
        if not self.options.dry_run:
            tokens.delete(store.connection, self.name)
            store.count("tokens_revoked")
            store.events.record("revoked", "token", self.name)
