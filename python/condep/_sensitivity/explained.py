"""The share of y that x explains."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from condep import _core
from condep._base.options import choice
from condep._base.results import Result
from condep._base.runtime import runtime, warn
from condep._base.types import Floats, NanPolicy, Runtime, TableLike
from condep._data import PREDICTORS, Data, read
from condep._infer import shares
from condep._infer.estimates import ConfidenceInterval
from condep._plot import frame
from condep._plot.shares import plot_shares
from condep._regress.learner import Fitter, fitter

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

type Measure = Literal["xi", "variance"]

AXIS_LABELS = {"xi": "ξ", "variance": "share of variance"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExplainedResult(Result):
    """The share of y that x explains. `float(result)` is its estimate.

    Attributes:
        estimate: The share, from 0 to 1. A large one is set to 0 if `pvalue` is above 0.1.
        standard_error: Its standard error, which leaves out the error of the learner.
        pvalue: The p-value for a share of 0. It is 1 if the fit has no use for x.
        measure: `"xi"` or `"variance"`.
    """

    estimate: float
    standard_error: float
    pvalue: float
    measure: Measure
    _name: str = field(repr=False, compare=False)
    _packed: Floats = field(repr=False)

    def __float__(self) -> float:
        return self.estimate

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval[float]:
        """An interval within [0, 1], which also allows for the error of the learner."""
        low, high = shares.interval(self._packed, confidence_level)
        return ConfidenceInterval(low.item(), high.item())

    def to_frame(self, confidence_level: float = 0.95) -> "DataFrame":
        """The estimate with its uncertainty, in one row."""
        return frame(shares.columns(self._packed, confidence_level), index=[self._name])

    def plot(self, ax: "Axes | None" = None, *, confidence_level: float = 0.95) -> "Axes":
        """Draw the estimate with its interval."""
        series = np.array([self.estimate]), *shares.interval(self._packed, confidence_level)
        kinds = [(np.array([True]), "C0", "")]
        ax = plot_shares([self._name], series, kinds, AXIS_LABELS[self.measure], ax)
        ax.set_xlim(0, 1)
        return ax


def prepare(
    run: Runtime, nan_policy: NanPolicy, measure: Measure, learner: Any, **arguments: TableLike
) -> tuple[
    Data,
    tuple[_core.Table, _core.Table, _core.Table],
    tuple[bool, _core.Table | None, Fitter | None],
]:
    """x, and the tables and options as Rust takes them."""
    choice("measure", measure, tuple(AXIS_LABELS))
    fit = None if learner is None else fitter(learner)
    xs, ys, gs, cs = read(run, nan_policy, ("clusters",), PREDICTORS, **arguments)
    clusters = None
    if arguments["clusters"] is not None:
        cs.require_one_column()
        clusters = cs.table
    return xs, (xs.table, ys.table, gs.table), (measure == "xi", clusters, fit)


def explained(
    x: TableLike,
    y: TableLike,
    *,
    given: TableLike | None = None,
    measure: Measure = "xi",
    clusters: TableLike | None = None,
    learner: Any = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
    progress: bool | None = None,
) -> ExplainedResult:
    """Estimate the share of what `given` leaves unexplained in y that x explains.

    It is 0 if x adds nothing to `given`, and 1 if y is a function of both. The estimate compares
    cross-validated predictions, so it stays accurate with many columns, where `xi` is far too low.

    Args:
        x: One or more columns of any kind.
        y: Numbers, class labels, or several columns, which then count equally.
        given: The columns to condition on, if any.
        measure: `"xi"` is the population value of `xi`, which covers the whole law of y.
            `"variance"` is 1 − E Var(y | x, given) / E Var(y | given). For class labels they agree.
        clusters: One label for each row, such as the person in a panel. Rows of one cluster may
            depend on each other, and the share is that for a new cluster.
        learner: A scikit-learn regressor, to fit y in place of the built-in learner. Its clones get
            a matrix of numbers, with indicators for labels and for missing values.
        nan_policy: `"omit"` uses the complete rows only. `"keep"` counts missing as a value
            in x and `given`, and omits the rows with no y.
        workers: The number of threads; by default, all the cores allowed.
        progress: Whether to show a bar; by default, only for long interactive work.

    Raises:
        ValueError: If y is constant, or there are fewer than 20 rows or 10 clusters.

    Examples:
        >>> import numpy as np, condep
        >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 5000))
        >>> result = condep.explained(a, a + b + noise, given=b, measure="variance")
        >>> round(result.estimate, 1), result.pvalue < 0.001
        (0.5, True)
    """
    run = runtime("explained", workers, progress)
    arguments = {"x": x, "y": y, "given": given, "clusters": clusters}
    xs, tables, options = prepare(run, nan_policy, measure, learner, **arguments)
    packed, doubts = _core.explained(run, tables, options)
    warn(doubts)
    estimate, standard_error, pvalue = packed[0, :3].tolist()
    return ExplainedResult(
        n=xs.rows,
        estimate=estimate,
        standard_error=standard_error,
        pvalue=pvalue,
        measure=measure,
        _name=str(xs.names[0]) if xs.width == 1 else "x",
        _packed=packed,
    )
