"""What the token methods share."""

from typing import Annotated, TypeAlias, TypedDict

from scheduler.exception import InvalidRequest
from scheduler.model import Json
from scheduler.operations.base import MethodOptions, Operation
from scheduler.schema.tokens import ROLES, SECRET_PATTERN, SERVICE_TOKEN_NAME
from scheduler.schema.types import Name, Time, doc, one_of

Role: TypeAlias = Annotated[str, one_of(ROLES)]


class TokenObject(TypedDict):
    name: str
    role: Role
    project: str | None
    created_at: Time


class OnToken(Operation, kw_only=True):
    rule = "manage_tokens"

    name: Annotated[Name, doc("The user of every request that bears the token.")]
    options: MethodOptions = MethodOptions()

    def changes_nothing(self) -> bool:
        return self.options.dry_run

    def check(self, args: Json) -> None:
        if SECRET_PATTERN.search(self.name):  # Any other error would quote it, perhaps into a log.
            raise InvalidRequest("name holds a token itself; give the token's name")
        if self.name == SERVICE_TOKEN_NAME:
            raise InvalidRequest(
                f"{SERVICE_TOKEN_NAME} is the name of the service's own token, which [api] token or its file sets"
            )
