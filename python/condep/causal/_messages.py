"""Errors and warnings that say which of a search's many tests they come from."""

from collections.abc import Iterable, Sequence

from condep._runtime import warn

# The names of the columns in x, y and given.
Names = Sequence[Sequence[str]]


def in_context(message: object, names: Names) -> str:
    x, y, given = (", ".join(part) for part in names)
    return f"testing x = [{x}] against y = [{y}] given [{given}]: {message}"


class Doubts:
    """The warnings of one search. A doubt is repeated only to name a further column."""

    def __init__(self) -> None:
        self._named: dict[str, set[str]] = {}

    def issue(self, doubts: Iterable[str], names: Names, kind: str | None = None) -> None:
        """Doubts of one `kind` count as the same, whatever their words."""
        for doubt in doubts:
            columns, named = set[str]().union(*names), self._named.setdefault(kind or doubt, set())
            if not columns <= named:
                warn([in_context(doubt, names)])
                named |= columns
