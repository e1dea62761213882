"""Tells which of a request's forwarded arguments hold secrets."""

import re

import msgspec

from scheduler.model import Json

# In JSON, the end of a name such as "admin_password": or "X-Auth-Token":.
_SECRET_NAME = re.compile(
    rb'(?i)(?:passw|passphrase|admin_?pass|secret|token|credential|private_?key|user_?data|injected_files)[\w-]{0,64}":'
)


def split(arguments: Json) -> tuple[Json, Json]:
    """The ordinary arguments, and those that have a secret's name or hold such a name at any depth."""
    secret = {
        name: value for name, value in arguments.items() if _SECRET_NAME.search(msgspec.json.encode({name: value}))
    }
    return {name: value for name, value in arguments.items() if name not in secret}, secret
