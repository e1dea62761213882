"""What all readers share: the text of a file, and errors that point back into it."""

import contextlib
import difflib
import functools
import json
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from scheduler.exception import InvalidRequest, NotFound, WillNotSchedule

MEBIBYTE = 1024 * 1024
MAX_BYTES = 256 * MEBIBYTE
STANDARD_INPUT = "-"
_JSON_START = re.compile(r"\s*[\[{]")
_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # Left by a copy from a README. In CSV it would pass for a name.
_TYPO_SIMILARITY = 0.72


def read_bytes(path: str, max_bytes: int = MAX_BYTES) -> tuple[str, bytes]:
    """What messages call the file, and its content."""
    piped = path == STANDARD_INPUT
    name = "standard input" if piped else path
    try:
        with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as file:
            size = os.fstat(file.fileno()).st_size
            content = b"" if size > max_bytes else file.read(size or max_bytes + 1)  # A pipe states no size.
    except OSError as error:
        raise InvalidRequest(f"{name} cannot be read: {error.strerror}") from None
    if max(size, len(content)) > max_bytes:
        raise InvalidRequest(f"{name} is larger than the limit of {max_bytes // MEBIBYTE} MiB")
    return name, content


@dataclass(frozen=True)
class InputFile:
    name: str
    text: str

    @classmethod
    def read(cls, path: str, max_bytes: int = MAX_BYTES) -> "InputFile":
        return cls.of(*read_bytes(path, max_bytes))

    @classmethod
    def of(cls, name: str, content: bytes) -> "InputFile":
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InvalidRequest(f"{name}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        return cls(name, _CODE_FENCE.sub("", text) if "```" in text else text)

    @property
    def is_json(self) -> bool:
        return PurePath(self.name).suffix.lower() in (".json", ".jsonl") or bool(_JSON_START.match(self.text))

    def require_content(self) -> None:
        if not self.text or self.text.isspace():
            raise InvalidRequest(f"{self.name} is empty")

    @functools.cached_property
    def _json(self) -> Any:
        self.require_content()
        with located(self.name):
            return parse_json(self.text)

    def json_array(self, of: str) -> "Entries":
        if not isinstance(values := self._json, list):
            raise InvalidRequest(f"{self.name} must hold an array of {of}: [{{...}}, {{...}}]")
        return Entries(self.name, values, lambda index: f"entry {index + 1}")


@dataclass(frozen=True)
class Entries:
    """The values read from a file, and where each stands in it."""

    file: str  # Empty if they come from several, which their positions then name.
    values: list[Any]
    position: Callable[[int], str]

    def origin(self, index: int) -> str:
        return f"{self.file}, {self.position(index)}" if self.file else self.position(index)

    def refuse_repeats(self, name_of: Callable[[dict[str, Any]], str | None]) -> None:
        first: dict[str, int] = {}
        for index, value in enumerate(self.values):
            name = name_of(value) if isinstance(value, dict) else None
            if name and first.setdefault(name, index) != index:
                repeated = f"{name} is listed twice, first in {self.position(first[name])}"
                raise InvalidRequest(f"{self.origin(index)}: {repeated}")

    @contextlib.contextmanager
    def sent_as(self, argument: str, alone: bool = True) -> Iterator[None]:
        """Rewrites the manager's errors about these values, from `hosts[11].zone` to `hosts.csv, row 13: zone`.

        If they are sent `alone`, any other complaint is about the file too.
        """
        try:
            yield
        except (InvalidRequest, NotFound, WillNotSchedule) as error:
            found = re.search(rf"\b{argument}\[(\d+)\](\.|: |)", message := str(error))
            if not found or int(found[1]) >= len(self.values):
                raise type(error)(f"{self.file}: {message}" if alone and self.file else message) from None
            cause = message[: found.start()] + ("" if found[2] else "it") + message[found.end() :]
            raise InvalidRequest(f"{self.origin(int(found[1]))}: {cause}") from None


@contextlib.contextmanager
def located(where: str) -> Iterator[None]:
    try:
        yield
    except InvalidRequest as error:
        raise InvalidRequest(f"{where}: {error}") from None


def parse_json(text: str) -> Any:
    """The standard parser, as it gives line numbers, and lets NaN through to the check that names its field."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        near = text[error.pos : error.pos + 20].partition("\n")[0]
        raise InvalidRequest(f"not JSON at {line}column {error.colno}, near {near!r}: {error.msg}") from None
    except RecursionError:
        raise InvalidRequest("the JSON is nested too deeply") from None
    except ValueError:
        raise InvalidRequest("a number has too many digits") from None


def closest_name(unknown: str, absent: Collection[str]) -> str | None:
    """The name that `unknown` probably misspells. Ignoring that one would silently change the result."""
    return next(iter(difflib.get_close_matches(unknown[:80].lower(), absent, 1, _TYPO_SIMILARITY)), None)
