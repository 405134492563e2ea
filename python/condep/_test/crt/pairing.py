"""Noticing that a law's per-row parameters are in another order than the data.

SciPy's new kind of distribution drops the index of a Series in arithmetic such as `X + series`,
and in families with one parameter. Only the values are then left to show which row is which.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from condep import _core
from condep._base.runtime import warn
from condep._base.types import Floats, Runtime
from condep._data import Data
from condep._test.crt.sources import Foreign, bare_parameters

# A weak pattern in few rows takes more draws to learn.
_DRAWS, _DRAWS_OF_FEW_ROWS, _FEW_ROWS = 32, 128, 5000
_MOST_ROWS = 20_000
_ERRORS_TO_REFUSE = 6
_ERRORS_TO_DOUBT = 2.5
_ERRORS_TO_TRUST = 3.5
_PLAINLY_DEPENDENT = 1e-3
_ROWS_TO_SHOW_DEPENDENCE = 200
_FEWEST_VALUES = 10
# In standard deviations, and wide enough for single precision.
_TOLERANCE = 1e-4
_REMEDY = (
    "SciPy pairs the parameters with the data by position and may drop their index; "
    "align them with y first"
)


def require_paired(law: Any, y: Data, given: Data, run: Runtime) -> None:
    """Refuse or doubt parameters that follow neither `given` nor y from row to row."""
    misses = _misses(law, y)
    # A law that is merely inexact keeps most of the pattern.
    if any(errors > _ERRORS_TO_REFUSE and share > 0.75 for errors, share, _ in misses):
        raise ValueError(f"y does not follow the sampler's parameters from row to row. {_REMEDY}")
    # Columns of a design may share their values, so a y that plainly follows the law settles it.
    if any(shown > _ERRORS_TO_TRUST and share < 0.5 for _, share, shown in misses):
        return
    kept = np.ones(y.rows, dtype=bool) if y.kept is None else y.kept
    per_row = [p[kept].astype(np.float64) for p in bare_parameters(law) if p.shape == kept.shape]
    varying = [p for p in per_row if np.isfinite(p).all() and np.ptp(p)]
    for parameter in varying:
        if (position := _reordered_column(parameter, given)) is not None:
            raise ValueError(
                f"a parameter of the sampler is made from {given.describe(position)} with its "
                f"rows in another order. {_REMEDY}"
            )
    # The law of y given `given` depends on nothing else. But few rows can hide that dependence, so
    # they need a second sign.
    is_off = any(errors > _ERRORS_TO_DOUBT and share > 0.5 for errors, share, _ in misses)
    telling = [p for p in varying if is_off or _varying_rows(p) >= _ROWS_TO_SHOW_DEPENDENCE]
    if not all(_may_follow(p, given, run) for p in telling):
        warn([f"a parameter of the sampler seems unrelated to both given and y. {_REMEDY}"])


def _varying_rows(parameter: Floats) -> float:
    """All the rows if its tails are light, and few if only a small subgroup stands out."""
    squares = _standardised(parameter) ** 2
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2
    return float(len(parameter) * min(1, 4 / kurtosis))


def _reordered_column(parameter: Floats, given: Data) -> int | None:
    """The column of which `parameter` is an affine image, but only once both are sorted."""
    own, found = _standardised(parameter), None
    ascending = np.sort(own)
    # Grids, ranks and balanced designs have the same values without being the same column.
    if len(np.unique(own)) < _FEWEST_VALUES or _agree(ascending, -ascending[::-1]):
        return None
    for position, column in enumerate(given.columns()):
        values = column.values.astype(np.float64)
        if column.is_unordered or not (np.isfinite(values).all() and np.ptp(values)):
            continue
        values = _standardised(values)
        if _agree(own, values) or _agree(own, -values):
            return None
        values.sort()
        if _agree(ascending, values) or _agree(ascending, -values[::-1]):
            found = position
    return found


def _standardised(values: Floats) -> Floats:
    scaled: Floats = (values - values.mean()) / np.ptp(values)
    return scaled / float(scaled.std())


def _agree(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() < _TOLERANCE)


def _may_follow(parameter: Floats, given: Data, run: Runtime) -> bool:
    """Whether the parameter depends on `given`, as it should, or there is no way to tell."""
    own, nothing = _core.Table([parameter], None, run[0]), _core.Table([], None, 1)
    try:
        fields, _ = _core.ci_test(run, given.table, own, nothing, (None, False, None))
    except ValueError:
        return True
    return bool(fields["pvalue"] < _PLAINLY_DEPENDENT)


def _misses(law: Any, y: Data) -> list[tuple[float, float, float]]:
    """How far y is from being high, and extreme, in the rows where the draws are."""
    [block] = y.blocks
    if block.levels is not None or block.unit is not None or len(np.unique(block.values)) < 2:
        return []
    # A fixed seed, so that `rng` does not decide whether the call is refused.
    source, rows = Foreign(law, y, 0), slice(None, None, y.rows // _MOST_ROWS + 1)
    count = _DRAWS_OF_FEW_ROWS if y.rows <= _FEW_ROWS else _DRAWS
    drawn = np.array([_centred_ranks(source.values((at, at + 1))[0, rows]) for at in range(count)])
    observed = _centred_ranks(block.values[rows])
    return [_missed(observed, drawn), _missed(np.abs(observed), np.abs(drawn))]


def _centred_ranks(values: NDArray[Any]) -> Floats:
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[which] / len(values) - 0.5
    return ranks


def _missed(observed: Floats, drawn: Floats) -> tuple[float, float, float]:
    """What y lacks of the draws' pattern over rows, and what it shows of it.

    The first comes in standard errors and as a share, the second in standard errors.
    Half of the draws learn the pattern, and the rest say how well y should show it.
    """
    pattern, others = drawn[::2].mean(axis=0), drawn[1::2]
    pattern -= pattern.mean()
    expected, found = float(others.mean(axis=0) @ pattern), float(observed @ pattern)
    # The error is that of a y in a random order, or of a draw if that is more.
    variance = max(observed.var() * (pattern @ pattern), others.var(axis=0) @ pattern**2)
    if not variance or expected <= 0:
        return 0, 0, 0
    error = float(np.sqrt(variance))
    return (expected - found) / error, 1 - found / expected, found / error
