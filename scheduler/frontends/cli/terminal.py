"""Text for people. Names and labels come from users, and must not be able to drive a terminal."""

import sys


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def note(text: str) -> None:
    """A remark beside the result, kept out of what a program may be parsing."""
    sys.stdout.flush()
    print(f"scheduler: {printable(text)}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
