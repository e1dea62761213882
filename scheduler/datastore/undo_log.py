"""How the cache takes back what a failed message or transaction changed."""

from typing import Any


class UndoLog(list[tuple[Any, ...]]):
    """Each entry is a function and its arguments, which undo one change. Its length marks a point to go back to."""

    def undo_to(self, mark: int) -> None:
        while len(self) > mark:
            function, *arguments = self.pop()
            function(*arguments)
