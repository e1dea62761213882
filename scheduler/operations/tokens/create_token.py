"""Creating an API token."""

from typing import Annotated

from scheduler.db import tokens
from scheduler.exception import InvalidRequest
from scheduler.model import Json
from scheduler.operations.base import OnMirror, Runtime
from scheduler.operations.tokens.base import OnToken, Role, TokenObject
from scheduler.schema.tokens import hash_of, new_secret
from scheduler.schema.types import Id, doc


class NewToken(TokenObject):
    token: Annotated[str | None, doc("The secret, which cannot be shown again. Null in a dry run.")]


class CreateToken(OnToken, kw_only=True):
    """Create a token for the HTTP API."""

    method = "create_token"
    on_mirror = OnMirror.LOCAL

    role: Role
    project: Annotated[Id | None, doc("A member needs one. A reader without one sees the whole fleet.")] = None

    def check(self, args: Json) -> None:
        super().check(args)
        if self.role == "member" and self.project is None:
            raise InvalidRequest("project is missing; a member's token acts in one project")
        if self.role == "host" and self.project is not None:
            raise InvalidRequest("project cannot go with the role host, as a host builds for every project")

    def run(self, runtime: Runtime) -> NewToken:
        store, secret = runtime.store, None
        if tokens.named(store.connection, self.name):
            raise InvalidRequest(f"there is already a token named {self.name!r}; revoke it, or choose another name")
        if not self.options.dry_run:
            secret = new_secret()
            tokens.add(store.connection, self.name, self.role, self.project, hash_of(secret), store.now)
            store.count("tokens_created")
            store.events.record("created", "token", self.name, new={"role": self.role, "project": self.project})
        return {"token": secret, "name": self.name, "role": self.role, "project": self.project, "created_at": store.now}
