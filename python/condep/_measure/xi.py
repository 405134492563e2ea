"""The Azadkia–Chatterjee coefficient."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from condep import _core
from condep._base.options import SCALES, choice, count, seed_of
from condep._base.results import Result
from condep._base.runtime import runtime, warn
from condep._base.types import NanPolicy, Scale, Seed, TableLike
from condep._data import read

if TYPE_CHECKING:
    pass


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
    It is not symmetric, and in a sample it can be negative even for a useful x. `explained`
    estimates the same value without that bias.

    Args:
        x: One or more columns of any kind.
        y: One column of numbers, or of class labels.
        given: The columns to condition on, if any.
        k: The number of neighbours. More give less noise and more bias towards 0.
        scale: How columns are made comparable: by `"rank"`, to unit variance (`"standard"`), or
            not at all (`"none"`, as in the reference).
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
        Shi, Drton and Han (2024), "On Azadkia–Chatterjee's conditional dependence coefficient",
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
