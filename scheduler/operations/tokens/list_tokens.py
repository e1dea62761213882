"""Listing API tokens."""

from typing import TypedDict

from scheduler.db import tokens
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.tokens.base import TokenObject


class TokenList(TypedDict):
    tokens: list[TokenObject]


class ListTokens(Operation):
    """List the tokens that work, without their secrets."""

    method = "list_tokens"
    rule = "manage_tokens"
    is_read_only = True

    def run(self, runtime: Runtime) -> TokenList:
        return {
            "tokens": [
                {"name": name, "role": role, "project": project, "created_at": created_at}
                for name, role, project, created_at in tokens.every(runtime.store.connection)
            ]
        }
