"""Reads the manual's Markdown: its links, its anchors, and the commands of a runbook."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parents[2]
RUNBOOKS = CHECKOUT / "docs/runbooks.md"
DATABASES = ("SQLite", "PostgreSQL", "MariaDB")

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


class Command(NamedTuple):
    text: str
    shown: str = "..."  # The output on the page, in which `...` stands for any text.


def anchors(page):
    """As GitHub makes them from the headings."""
    found, seen = set(), Counter()
    for heading in re.findall(r"^#+ (.*)", _BLOCK.sub("", page.read_text()), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return found


def relative_links(page):
    prose = re.sub(r"`[^`]*`", "", _BLOCK.sub("", page.read_text()))
    return [link for link in re.findall(r"\]\(([^)\s]+)", prose) if not re.match(r"\w+:", link)]


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def runbooks():
    """The text of each, by its title."""
    return dict(section.split("\n", 1) for section in RUNBOOKS.read_text().split("\n## ")[1:])


def commands(runbook, database="SQLite"):
    """In the page's order. A block that follows the name of another database is left out.

    A block that does not call `scheduler` or `systemctl` is one command, since its lines share a shell.
    """
    found, end = [], 0
    for block in _BLOCK.finditer(runbook):
        introduction, end = runbook[end : block.start()].strip().split("\n\n")[-1], block.end()
        language, code = block.groups()
        if any(introduction.startswith(f"**{other}") for other in DATABASES if other != database):
            continue
        if language == "console":
            found += [Command(*step.split("\n", 1)) for step in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]]
        elif code.startswith(("scheduler ", "systemctl ")):
            found += map(Command, code.splitlines())
        else:
            found.append(Command(code))
    return found
