"""The console's files, and the headers that keep a browser safe with them."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import PurePath

import falcon
from falcon import Request, Response

_MEDIA_TYPES = {".html": falcon.MEDIA_HTML, ".css": "text/css", ".js": falcon.MEDIA_JS, ".svg": "image/svg+xml"}
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class StaticFile:
    media_type: str
    content: bytes

    def on_get(self, _request: Request, response: Response) -> None:
        response.content_type, response.data = self.media_type, self.content

    on_head = on_get


@functools.cache
def console_files() -> Mapping[str, StaticFile]:
    """A route for each file, so that no path from a request ever reaches the file system."""
    files = dict(_files_in(resources.files(__package__) / "static", "/static"))
    files["/"] = files.pop("/static/index.html")
    return files


def _files_in(folder: Traversable, path: str) -> Iterator[tuple[str, StaticFile]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _files_in(entry, f"{path}/{entry.name}")
        elif media_type := _MEDIA_TYPES.get(PurePath(entry.name).suffix):
            yield f"{path}/{entry.name}", StaticFile(media_type, entry.read_bytes())
