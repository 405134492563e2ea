"""Quadratic functionals of a trivariate density."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from condep import _core
from condep._base.options import count
from condep._base.results import Result
from condep._base.runtime import runtime, warn
from condep._base.types import Floats, NanPolicy, TableLike
from condep._data import read
from condep._infer import estimates
from condep._infer.estimates import ConfidenceInterval

type Eta = Callable[[Floats, Floats, Floats], ArrayLike]

# eta gets each batch in pieces, so that its temporary arrays are small and reuse each other's
# memory. Whole batches make the allocator return and map pages anew, which can triple the time.
_PIECES = 4
_FEWEST_POINTS = 4096


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QuadraticFunctionalResult(Result):
    """The estimate of a quadratic functional.

    Attributes:
        estimate: The U-statistic.
        standard_error: √(Λ/n), with Λ of Theorem 3 estimated from the data.
        basis_size: The number of Legendre polynomials in each variable.
    """

    estimate: float
    standard_error: float
    basis_size: int
    _packed: Floats = field(repr=False)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval[float]:
        """The normal interval."""
        low, high = estimates.interval(self._packed, confidence_level)
        return ConfidenceInterval(float(low[0]), float(high[0]))


def quadratic_functional(
    xi: TableLike,
    xj: TableLike,
    y: TableLike,
    eta: Eta,
    *,
    bounds: ArrayLike = (0, 1),
    basis_size: int | Literal["auto"] = "auto",
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
    progress: bool | None = None,
) -> QuadraticFunctionalResult:
    """Estimate a quadratic functional of the density f of (xi, xj, y), by a U-statistic.

        θ = ∫ η(xᵢ, xⱼ′, y) f(xᵢ, xⱼ, y) f(xᵢ′, xⱼ′, y) dxᵢ dxⱼ dxᵢ′ dxⱼ′ dy

    Args:
        xi: One column of numbers.
        xj: One column of numbers.
        y: One column of numbers.
        eta: A bounded function `eta(xi, xj, y)` of three 1-D arrays of one length. It is called
            many times, from several threads at once unless `workers=1`.
        bounds: The support of f: one pair (low, high), or one pair for each of xi, xj and y.
        basis_size: The number of Legendre polynomials in each variable, at most 64. `"auto"` is
            1 + n^(1/5), and at most 12.
        nan_policy: `"raise"`, or `"omit"` to use complete rows.
        workers: The number of threads; None for all that are allowed.
        progress: Whether to show a bar; None shows one only for long, interactive work.

    Returns:
        The estimate and its standard error.

    Raises:
        ValueError: If data lies outside `bounds`, or `eta` is not finite within them.

    References:
        Da Veiga, Loubes and Solís (2017), "Efficient estimation of conditional covariance matrices
        for dimension reduction", equation 11 and Theorem 3.

    Examples:
        With the density f = 8·xi·xj·y, this functional is 4/9.

        >>> import numpy as np, condep
        >>> xi, xj, y = np.sqrt(np.random.default_rng(0).random((3, 20_000)))
        >>> result = condep.quadratic_functional(xi, xj, y, lambda a, b, y: a * b * y)
        >>> abs(result.estimate - 4 / 9) < 3 * result.standard_error < 0.02
        True
    """
    if not callable(eta):
        raise TypeError(f"eta must be a function of (xi, xj, y), not {eta!r}")
    size = None if basis_size == "auto" else count("basis_size", basis_size)
    pairs = _pairs(bounds)
    run = runtime("quadratic_functional", workers, progress)
    columns = read(run, nan_policy, (), (), xi=xi, xj=xj, y=y)
    for column in columns:
        column.require_one_column()
    evaluate = partial(_evaluate, eta, threading.local())
    packed, size, messages = _core.quadratic_functional(
        [column.table for column in columns], evaluate, pairs, size, run
    )
    warn(messages)
    return QuadraticFunctionalResult(
        n=columns[0].rows,
        estimate=float(packed[0, 0]),
        standard_error=float(packed[0, 1]),
        basis_size=size,
        _packed=packed,
    )


def _pairs(bounds: ArrayLike) -> list[tuple[float, float]]:
    try:
        array = np.asarray(bounds, dtype=np.float64)
        return [(low, high) for low, high in np.broadcast_to(array, (3, *array.shape[-1:]))]
    except TypeError, ValueError:
        raise ValueError(
            f"bounds must be a pair (low, high), or three such pairs, not {bounds!r}"
        ) from None


def _evaluate(eta: Eta, kept: threading.local, points: Floats) -> Floats:
    """eta at a batch of points: their xi, xj and y, end to end.

    Rust copies the result at once, so each thread reuses one array for it.
    """
    arguments = points.reshape(3, -1)
    size = arguments.shape[1]
    # The array is taken out while in use: if eta calls condep, this thread may start another batch.
    buffer: Floats = vars(kept).pop("buffer", np.empty(0))
    if len(buffer) < size:
        buffer = np.empty(size)
    values, step = buffer[:size], max(-(-size // _PIECES), _FEWEST_POINTS)
    for start in range(0, size, step):
        values[start : start + step] = _checked(eta, *arguments[:, start : start + step])
    kept.buffer = buffer
    return values


def _checked(eta: Eta, xi: Floats, xj: Floats, y: Floats) -> ArrayLike:
    values = np.asarray(eta(xi, xj, y))
    if values.dtype.kind not in "biuf":
        raise TypeError(f"eta must return real numbers, not values of dtype {values.dtype}")
    if values.shape not in ((), y.shape):
        raise ValueError(f"eta returned shape {values.shape} for arguments of shape {y.shape}")
    return values
