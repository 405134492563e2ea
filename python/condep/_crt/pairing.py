"""Noticing that a law's per-row parameters are in another order than the data.

SciPy's new kind of distribution drops the index of a Series in arithmetic such as `X - series`,
and in families with one parameter. Only the draws are then left to show which row is which.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from condep._input import Data
from condep._types import Floats

_DRAWS = 32
_MOST_ROWS = 20_000
_STANDARD_ERRORS = 6


def require_paired(draw: Callable[[int], NDArray[Any]], y: Data) -> None:
    """Refuse a y that is not high, or not extreme, in the rows where `draw(number)` is."""
    [block] = y.blocks
    if block.levels is not None or block.unit is not None or len(np.unique(block.values)) < 2:
        return
    rows = slice(None, None, y.rows // _MOST_ROWS + 1)
    draws = np.array([draw(number)[rows] for number in range(_DRAWS)])
    observed, drawn = _centred_ranks(block.values[rows]), np.array([*map(_centred_ranks, draws)])
    if _is_unrelated(observed, drawn) or _is_unrelated(np.abs(observed), np.abs(drawn)):
        raise ValueError(
            "y does not follow the sampler's parameters from row to row. SciPy pairs them with "
            "the data by position and may drop their index; align them with y first"
        )


def _centred_ranks(values: NDArray[Any]) -> Floats:
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[which] / len(values) - 0.5
    return ranks


def _is_unrelated(observed: Floats, drawn: Floats) -> bool:
    """Half of the draws learn the pattern over rows, and the rest say how well y should show it."""
    pattern, others = drawn[::2].mean(axis=0), drawn[1::2]
    pattern -= pattern.mean()
    expected, found = others.mean(axis=0) @ pattern, observed @ pattern
    # The error is that of a y in a random order, or of a draw if that is more.
    variance = max(observed.var() * (pattern @ pattern), others.var(axis=0) @ pattern**2)
    # A law that is merely inexact keeps most of the pattern.
    return bool(found < expected / 4 and expected - found > _STANDARD_ERRORS * np.sqrt(variance))
