"""The test of conditional independence that needs no model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from condep import _core
from condep._base.options import choice, real
from condep._base.results import Result
from condep._base.runtime import runtime, warn
from condep._base.types import Mask, NanPolicy, TableLike
from condep._data import PREDICTORS, Data, read
from condep._infer.estimates import ConfidenceInterval
from condep._plot import frame
from condep._plot.ci_test import plot_components, plot_profile
from condep._test.profile import Profile, profile_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

Kind = Literal["monotone", "smooth", "y oscillates", "x oscillates", "varying", "local"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CiTestResult(Result):
    """The outcome of `ci_test`.

    Attributes:
        statistic: The Cauchy combination of the tests for each kind of dependence.
        pvalue: The p-value for "x and y are independent given `given`".
        kind: The kind of dependence that adds most to the statistic, which means little unless
            the p-value is small. None if `given` leaves nothing of x or of y to test.
        partial_correlation: The signed correlation of the residuals of x and y. None unless each
            is one ordered or two-level column, and something is left of both. The later of a
            label's two levels counts as the higher.
        profile: The shape of the dependence, which `plot` draws. None if nothing was left to test.
        components: Each kind that could be tested, with its own unadjusted p-value.
        effect_size: The largest absolute partial correlation between smooth features of x and y.
        basis_size: The number of functions of `given` that were removed.
    """

    statistic: float
    pvalue: float
    kind: Kind | None
    partial_correlation: float | None
    profile: Profile | None = field(repr=False, compare=False)
    components: tuple[tuple[Kind, float], ...] = field(repr=False)
    effect_size: float = field(repr=False)
    basis_size: int = field(repr=False)
    # The standard error on Fisher's scale, and its degrees of freedom.
    _error: tuple[float, ...] = field(repr=False)

    def __repr__(self) -> str:
        if self.kind is None:
            return f"CiTestResult(nothing was left to test, pvalue=1, n={self.n})"
        return super().__repr__()

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval[float]:
        """The two-sided interval for `partial_correlation`."""
        if self.partial_correlation is None:
            raise ValueError(
                "there is no partial correlation, as nothing was left to test"
                if self.kind is None
                else "a partial correlation needs one ordered or two-level column on each side"
            )
        packed = self.partial_correlation, *self._error
        level = real("confidence_level", confidence_level)
        return ConfidenceInterval(*_core.correlation_interval(packed, level))

    def to_frame(self) -> "DataFrame":
        """One row for each kind of dependence, with columns kind and pvalue."""
        return frame(list(self.components), columns=["kind", "pvalue"])

    def plot(
        self, ax: "Axes | None" = None, *, show: Literal["shape", "evidence"] = "shape"
    ) -> "Axes":
        """Draw the shape of the dependence, or the evidence for each kind."""
        choice("show", show, ("shape", "evidence"))
        if show == "evidence" or self.profile is None:
            return plot_components(self.components, self.kind, self.pvalue, ax)
        along, response, positions, _, means, deviations, errors, is_product = self.profile
        labels = along, response, f"Strongest kind: {self.kind}; p = {self.pvalue:.2g}"
        return plot_profile(
            labels, positions, means, errors, None if is_product else deviations, ax
        )


def ci_test(
    x: TableLike,
    y: TableLike,
    *,
    given: TableLike | None = None,
    clusters: TableLike | None = None,
    serial: bool = False,
    workers: int | None = None,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> CiTestResult:
    """Test whether x and y are independent once `given` is known.

    The test removes the effect of `given` from functions of the ranks of x and of y, compares each
    row with its neighbours to allow for what that missed, and asks whether products of what is left
    have mean zero. It uses no model and no randomness, and is unchanged by exchanging x and y,
    renaming levels or, unless `serial`, reordering rows. (Only `nan_policy="keep"` tells x from y,
    as it omits the rows with no y.)

    No test is valid for every continuous `given`. This one is valid when the rows can show how x
    or y depends on `given`, and when they are independent, or `clusters` or `serial` says how not.

    Args:
        x: One or more columns of any kind.
        y: One or more columns of any kind.
        given: The columns to condition on, if any.
        clusters: One label for each row, such as the person in a panel. Rows of one cluster may
            depend on each other in any way. A label in x or y is then tested by its 40 commonest
            levels alone, with less power.
        serial: Whether the rows are in time order, within each cluster if there are any. The test
            then also conditions on the time, and on the recent past of x, y and `given`. `n` leaves
            out the rows at the start and after an omitted row, which have no past.
        workers: The number of threads; by default, all the cores allowed.
        nan_policy: `"omit"` uses the complete rows only. `"keep"` counts missing as a value
            in x and `given`, and omits the rows with no y.
        progress: Whether to show a bar; by default, only for long interactive work.

    Raises:
        ValueError: If there are too few rows. It takes 20, and two more for each numeric column
            of `given`; unordered columns take one or two for each level. Also if there are
            fewer than 6 clusters, unless `serial`.

    Examples:
        >>> import numpy as np, condep
        >>> z, a, b = np.random.default_rng(0).normal(size=(3, 500))
        >>> x, y = np.sin(2 * z) + a / 2, np.sin(2 * z) + b / 2
        >>> condep.ci_test(x, y).pvalue < 1e-9
        True
        >>> condep.ci_test(x, y, given=z).pvalue > 0.05
        True
        >>> condep.ci_test(x, y + a**2 / 4, given=z).kind
        'smooth'
    """
    run = runtime("ci_test", workers, progress)
    if not isinstance(serial, bool | np.bool_):
        raise TypeError(f"serial must be True or False, not {serial!r}")
    arguments = {"x": x, "y": y, "given": given, "clusters": clusters}
    xs, ys, gs, cs = read(run, nan_policy, ("clusters",), PREDICTORS, **arguments)
    if clusters is not None:
        cs.require_one_column()
    steps = None
    if serial and xs.kept is not None:
        steps = _core.Table([_steps(xs.kept, clusters)], None, run[0])
    order = None if clusters is None else cs.table, bool(serial), steps
    fields, doubts = _core.ci_test(run, xs.table, ys.table, gs.table, order)
    warn(doubts)
    if (profile := fields["profile"]) is not None:
        fields["profile"] = profile_of(profile, {"x": xs, "y": ys, "given": gs})
        if fields["correlation"] is not None:
            first, second = profile["columns"]
            fields["correlation"][0] *= _direction(xs, first) * _direction(ys, second)
    return result_of(fields)


def _direction(data: Data, column: int) -> int:
    """−1 for a label whose first row has the later level, which Rust takes for the lower."""
    block = data.columns()[column]
    is_turned = (
        block.is_unordered
        and column not in data.missing
        and block.values.flat[0] > block.values.min()
    )
    return -1 if is_turned else 1


def _steps(kept: Mask, clusters: TableLike | None) -> NDArray[np.int64]:
    """For each row that is kept, how many rows of its series come before it, kept or not."""
    series = np.zeros(len(kept))
    if clusters is not None:
        series = Data("clusters", clusters).blocks[0].values.ravel()
    order = np.argsort(series, kind="stable")
    steps = np.empty(len(kept), np.int64)
    steps[order] = np.arange(len(kept)) - np.searchsorted(series[order], series[order])
    return steps[kept]


def result_of(fields: dict[str, Any]) -> CiTestResult:
    """The result that Rust's fields describe."""
    value, *error = fields.pop("correlation") or [None]
    fields["components"] = tuple(fields["components"])
    return CiTestResult(**fields, partial_correlation=value, _error=tuple(error))
