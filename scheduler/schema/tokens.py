"""What an API token looks like, and what it stands for."""

import hashlib
import re
import secrets

from msgspec import Struct

ROLES = ("reader", "member", "host", "admin")
SERVICE_TOKEN_NAME = "api-token"  # The one from the configuration or `state_path`, which the database does not hold.
_PREFIX = "cst_"  # Lets a scanner find a leaked token, and the service refuse most wrong ones without a query.
SECRET_PATTERN = re.compile(rf"{_PREFIX}[0-9a-f]{{64}}")


class Token(Struct, frozen=True):
    name: str
    role: str
    project: str | None = None


def new_secret() -> str:
    return _PREFIX + secrets.token_hex(32)


def hash_of(secret: str) -> str:
    """256 random bits cannot be guessed, so they need neither a salt nor a slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()
