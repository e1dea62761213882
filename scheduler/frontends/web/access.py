"""Where the API is, and the token that opens it."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from oslo_config import cfg

from scheduler.conf import state_path
from scheduler.exception import InvalidRequest
from scheduler.schema.tokens import SECRET_PATTERN

_FITS_A_HEADER = re.compile(r"[!-~]+")
_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def api_url(conf: cfg.ConfigOpts) -> str:
    host = _ANY_ADDRESS.get(conf.api.bind_host, conf.api.bind_host)
    return conf.api.url or f"http://{f'[{host}]' if ':' in host else host}:{conf.api.bind_port}"


def token_file(conf: cfg.ConfigOpts) -> Path:
    return state_path(conf) / "api-token"


def find_token(conf: cfg.ConfigOpts) -> str | None:
    """The configured token, or else the generated one, if the service has ever started."""
    if conf.api.token:
        return _checked(conf.api.token, "[api] token")
    return read_token(token_file(conf))


def read_token(path: Path) -> str | None:
    try:
        return _checked(path.read_text(errors="replace").strip(), f"the token in {path}")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InvalidRequest(f"cannot read the API token: {error}") from None


def ensure_token(conf: cfg.ConfigOpts) -> str:
    """The service's own token, generated if there is none."""
    while (token := find_token(conf)) is None:
        try:
            generate_token(token_file(conf))
        except OSError as error:
            raise InvalidRequest(f"cannot store an API token; set state_path or [api] token: {error}") from None
    if SECRET_PATTERN.fullmatch(token):
        raise InvalidRequest(
            "[api] token is one from `scheduler token create`. As the service's own it would be an admin's, and could "
            "not be revoked; give it only to clients"
        )
    return token


def generate_token(path: Path) -> None:
    """The file appears whole and with mode 600. Of workers that start together, the first to link it wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary:
        print(secrets.token_hex(32), file=temporary, flush=True)
        os.fsync(temporary.fileno())
        with suppress(FileExistsError):
            os.link(temporary.name, path)
    path.stat()  # A link that points nowhere must fail here, and not be tried for ever.


def _checked(token: str, where: str) -> str:
    if not _FITS_A_HEADER.fullmatch(token):
        raise InvalidRequest(f"{where} must be one word of printable ASCII")
    return token
