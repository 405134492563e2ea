"""Columns in one of the few forms that Rust reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from condep._types import Mask


class Block:
    """One column, or a matrix of columns of one dtype.

    Attributes:
        values: float64, float32 or int64 numbers, or uint32 codes of unordered levels.
        missing: Which entries are missing, apart from those that are NaN.
        levels: The label of each code, for ordered and unordered categories.
        unit: What times are counted in: the name of a NumPy dtype, or of a pandas period.
        origin: What was subtracted from integers that int64 cannot hold.
    """

    __slots__ = ("levels", "missing", "origin", "unit", "values")

    def __init__(
        self,
        values: NDArray[Any],
        missing: Mask | None = None,
        levels: Sequence[Any] | NDArray[Any] | None = None,
        unit: str | None = None,
        origin: int = 0,
    ) -> None:
        self.values = values
        self.missing = missing if missing is not None and missing.any() else None
        self.levels, self.unit, self.origin = levels, unit, origin

    @property
    def width(self) -> int:
        return 1 if self.values.ndim == 1 else int(self.values.shape[1])

    @property
    def is_unordered(self) -> bool:
        return bool(self.values.dtype == np.uint32)

    def gaps(self) -> Mask:
        """Which entries are missing in any way, as a matrix."""
        gaps: Mask = self.values != self.values
        if self.missing is not None:
            gaps |= self.missing
        return gaps.reshape(len(gaps), self.width)

    def also_missing(self, mask: Mask) -> "Block":
        missing = mask if self.missing is None else mask | self.missing
        return Block(self.values, missing, self.levels, self.unit, self.origin)

    def take(self, index: Any) -> "Block":
        """Some rows or columns, which keep their meaning."""
        missing = None if self.missing is None else self.missing[index]
        return Block(self.values[index], missing, self.levels, self.unit, self.origin)


def categories(codes: NDArray[Any], levels: Any, *, ordered: bool = False) -> Block:
    """A column from codes in which -1 marks a missing value."""
    return Block(codes.astype(np.int64 if ordered else np.uint32), codes < 0, levels)
