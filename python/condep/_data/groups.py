"""The `groups` option, which names sets of columns."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from condep._data import Data

type Groups = Mapping[Any, Iterable[Hashable] | Hashable]


class Position(int):
    """The position of a column, which is never taken for a name."""


def resolve(groups: Groups | None, data: Data) -> list[tuple[Hashable, list[int]]]:
    """Each group's name and positions, and then those of each column that is in no group."""
    if not isinstance(groups, Mapping | None):
        raise TypeError(f"groups must map names to lists of columns, but is {groups!r}")
    names, found = data.names, list[tuple[Hashable, list[int]]]()
    for name, members in (groups or {}).items():
        several = [members] if isinstance(members, str) else members
        columns = several if isinstance(several, Iterable) else [several]
        positions = [_position(column, names, f"groups[{name!r}]") for column in columns]
        if not positions:
            raise ValueError(f"groups[{name!r}] has no columns")
        found.append((name, sorted(set(positions))))
    grouped = {position for _, positions in found for position in positions}
    rest = [(name, [at]) for at, name in enumerate(names) if at not in grouped]
    for name, _ in rest:
        if groups and name in groups:
            raise ValueError(f"{name!r} names both a group and a column outside it; rename one")
    return found + rest


def _position(column: Any, names: tuple[Hashable, ...], where: str) -> int:
    """A name comes before a position, as in pandas."""
    if isinstance(column, bool | np.bool_):
        raise TypeError(f"{where} must hold names or positions of columns, not a mask")
    if isinstance(column, Position) and column < len(names):
        return int(column)
    if names.count(column) > 1:
        raise ValueError(f"{where} holds {column!r}, which names several columns; use positions")
    if column in names:
        return names.index(column)
    if isinstance(column, int | np.integer) and -len(names) <= column < len(names):
        return int(column) % len(names)
    raise ValueError(f"{where} holds {column!r}, which is no name or position of a column of x")
