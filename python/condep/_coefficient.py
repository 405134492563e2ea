"""The coefficients `xi` and `chatterjee`."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from condep import _core
from condep._input import PREDICTORS, apply_policy, convert, load_complete, read
from condep._input.gaps import report_loss
from condep._options import NAN_POLICIES, SCALES, choice, count, seed_of
from condep._plot import frame
from condep._plot.dependence import plot_pairs
from condep._results import Result, rows_used
from condep._runtime import runtime, warn
from condep._types import NanPolicy, Scale, Seed, TableLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class XiResult(Result):
    """The value of ξ. `float(result)` is its statistic.

    Attributes:
        statistic: `numerator / denominator`.
        numerator: What x explains of y's variation: a sum of ranks over n², or, for class
            labels, of agreements over n.
        denominator: What `given` leaves unexplained, in the same units.
    """

    statistic: float
    numerator: float = field(repr=False)
    denominator: float = field(repr=False)

    def __float__(self) -> float:
        return self.statistic


def xi(
    x: TableLike,
    y: TableLike,
    *,
    given: TableLike | None = None,
    k: int = 1,
    scale: Scale = "rank",
    ties: Literal["average", "random"] = "average",
    rng: Seed = None,
    workers: int | None = None,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> XiResult:
    """The Azadkia–Chatterjee coefficient: how much x tells about y once `given` is known.

    With R the ranks of y, and N(i) and M(i) the rows nearest to row i in `given` and in
    (`given`, x), ξ = Σ[min(Rᵢ, R_M(i)) − min(Rᵢ, R_N(i))] / Σ[Rᵢ − min(Rᵢ, R_N(i))].
    It tends to 0 if y is independent of x given `given`, and to 1 if y is a function of both.
    It is not symmetric, and in a sample it can be negative.

    Args:
        x: One or more columns of any kind.
        y: One column of numbers, or of class labels.
        given: The columns to condition on, if any.
        k: The number of neighbours. More give less noise and more bias towards 0.
        scale: How columns are made comparable: by `"rank"`, to unit variance (`"standard"`), or
            not at all (`"none"`, as in the paper).
        ties: `"average"` takes the exact mean over all ways of choosing among equally near
            rows. `"random"` makes one such choice.
        rng: The seed, used only by `ties="random"`.
        workers: The number of threads; by default, all the cores allowed.
        nan_policy: `"omit"` uses the complete rows only. `"keep"` counts missing as a value
            in x and `given`, and omits the rows with no y.
        progress: Whether to show a bar; by default, only for long interactive work.

    Raises:
        ValueError: If y is constant or a function of `given`, or there are k rows or fewer.

    References:
        Shi, Drton and Han, "On Azadkia–Chatterjee's conditional dependence coefficient",
        equation 2.5 and section 3.

    Examples:
        >>> import numpy as np, condep
        >>> a, b = np.random.default_rng(0).random((2, 5000))
        >>> y = (a + b) % 1
        >>> abs(condep.xi(a, y).statistic) < 0.05
        True
        >>> condep.xi(a, y, given=b).statistic > 0.9
        True
    """
    choice("scale", scale, SCALES)
    choice("ties", ties, ("average", "random"))
    k, run = count("k", k), runtime("xi", workers, progress)
    xs, ys, gs = read(run, nan_policy, x=x, y=y, given=given)
    ys.require_one_column()
    seed = seed_of(rng) if ties == "random" else None
    tables = xs.table, ys.table, gs.table
    statistic, numerator, denominator, doubts = _core.xi(run, tables, k, scale, seed)
    warn(doubts)
    return XiResult(statistic=statistic, numerator=numerator, denominator=denominator, n=ys.rows)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChatterjeeResult(Result):
    """Chatterjee's correlations: floats for one pair, or arrays shaped (x's columns, y's).

    Attributes:
        statistic: The coefficient; NaN where y is constant.
        pvalue: The one-sided p-value for independence.
        x_names: The labels of x's columns.
        y_names: The labels of y's columns.
    """

    statistic: Any
    pvalue: Any
    x_names: tuple[Hashable, ...] = field(repr=False)
    y_names: tuple[Hashable, ...] = field(repr=False)

    def __float__(self) -> float:
        return float(self.statistic)

    def to_frame(self) -> "DataFrame":
        """One row for each pair, with columns x, y, statistic and pvalue, and n if that varies."""
        return frame(
            {
                "x": [name for name in self.x_names for _ in self.y_names],
                "y": list(self.y_names) * len(self.x_names),
                "statistic": np.ravel(self.statistic),
                "pvalue": np.ravel(self.pvalue),
                **({"n": np.ravel(self.n)} if np.ndim(self.n) else {}),
            }
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the coefficients as a heat map."""
        matrix = np.reshape(self.statistic, (len(self.x_names), len(self.y_names)))
        return plot_pairs(matrix, self.x_names, self.y_names, ax)


def chatterjee(
    x: TableLike,
    y: TableLike,
    *,
    workers: int | None = None,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> ChatterjeeResult:
    """Chatterjee's rank correlation of each column of y on each column of x.

    With the rows in x's order, ξ = 1 − n·Σ|Rᵢ₊₁ − Rᵢ| / (2·ΣLᵢ(n − Lᵢ)), where Rᵢ and Lᵢ count the
    rows with y at most and at least yᵢ. The sum is averaged exactly over all orders of tied x,
    and the p-value allows for ties and rare values in both. On untied x the statistic equals that
    of `scipy.stats.chatterjeexi`, and for a continuous y so does the p-value.

    Args:
        x: One or more columns. A 1-D argument has no axis in the result.
        y: One or more columns.
        workers: The number of threads; by default, all the cores allowed.
        nan_policy: `"omit"` gives each pair the rows that are complete in its two columns, and
            `n` is an array if their numbers differ. `"keep"` counts missing as a value of x.
        progress: Whether to show a bar; by default, only for long interactive work.

    References:
        Chatterjee (2021), "A new coefficient of correlation".

    Examples:
        >>> import numpy as np, condep
        >>> time = np.linspace(0, 10, 200)
        >>> signals = np.column_stack([np.sin(time), np.random.default_rng(0).random(200)])
        >>> (condep.chatterjee(time, signals).pvalue < 0.001).tolist()
        [True, False]
    """
    run = runtime("chatterjee", workers, progress)
    choice("nan_policy", nan_policy, NAN_POLICIES)
    xs, ys = both = convert(x=x, y=y)
    if not load_complete(both, run):
        # Rust omits rows pair by pair, so under either policy both tables keep them all.
        policy: NanPolicy = "raise" if nan_policy == "raise" else "keep"
        apply_policy(both, run, policy, PREDICTORS if policy == "raise" else ("x", "y"))
    statistic, pvalue, counts, doubts = _core.chatterjee(
        run, xs.table, ys.table, nan_policy == "omit"
    )
    shape = (xs.width,) * (not xs.is_flat) + (ys.width,) * (not ys.is_flat)
    n = ys.rows
    if counts is not None:
        gaps = xs.gaps(True) * (nan_policy == "omit") + ys.gaps()
        doubts += report_loss(gaps, counts, ys.rows)
        n = rows_used(counts.reshape(shape))
    warn(doubts)
    return ChatterjeeResult(
        statistic=statistic.reshape(shape) if shape else statistic.item(),
        pvalue=pvalue.reshape(shape) if shape else pvalue.item(),
        x_names=xs.names,
        y_names=ys.names,
        n=n,
    )
