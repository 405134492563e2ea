"""The share of y that each column explains, given all the others."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from condep import _core
from condep._base.options import real
from condep._base.results import Result
from condep._base.runtime import runtime, warn
from condep._base.types import Floats, NanPolicy, TableLike
from condep._data.groups import Groups, Position, resolve
from condep._infer import shares
from condep._infer.estimates import ConfidenceInterval
from condep._plot import frame
from condep._plot.shares import plot_shares
from condep._sensitivity.explained import AXIS_LABELS, Measure, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_LONGEST_NAME = 40
_MOST_LISTED = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImportanceResult(Result):
    """The share of y that each column or group explains, given all the others.

    Attributes:
        names: The names of the groups, and then of the columns that are in no group.
        estimate: The share of each, from 0 to 1. A large one is set to 0 if `pvalue` is above 0.1.
        standard_error: Its standard error, which leaves out the error of the learner.
        pvalue: The p-value for a share of 0. It is 1 where the fit has no use for a column.
        qvalue: `qvalue <= 0.1` selects at a false discovery rate of 0.1.
        measure: `"xi"` or `"variance"`.
        hidden: Sets of `names` that tell about y together, but were not found because they are
            near-copies of each other.
    """

    names: tuple[Hashable, ...]
    estimate: Floats
    standard_error: Floats = field(repr=False)
    pvalue: Floats = field(repr=False)
    qvalue: Floats
    measure: Measure
    hidden: tuple[tuple[Hashable, ...], ...] = field(repr=False)
    _suggested: tuple[tuple[Hashable, tuple[Hashable, ...]], ...] = field(repr=False)
    _packed: Floats = field(repr=False)

    @property
    def suggested_groups(self) -> dict[Hashable, list[Hashable]]:
        """The `groups` of this call, with each `hidden` set made one group."""
        return {name: list(columns) for name, columns in self._suggested}

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval[Floats]:
        """An interval within [0, 1] for each, which also allows for the error of the learner."""
        return shares.interval(self._packed, confidence_level)

    def to_frame(self, confidence_level: float = 0.95) -> "DataFrame":
        """The estimates with their uncertainty, indexed by name."""
        columns = shares.columns(self._packed, confidence_level)
        index = np.fromiter(self.names, dtype=object)
        return frame({**columns, "qvalue": self.qvalue, "hidden": self._is_hidden()}, index=index)

    def plot(
        self, ax: "Axes | None" = None, *, confidence_level: float = 0.95, fdr: float = 0.1
    ) -> "Axes":
        """Draw up to 30 estimates with their intervals, and mark those with `qvalue <= fdr`."""
        found = self.qvalue <= real("fdr", fdr)
        hidden = self._is_hidden() & ~found
        kinds = [
            (found, "C0", f"discovery (q ≤ {fdr:g})"),
            (hidden, "C1", "hidden by a near-copy"),
            (~found & ~hidden, "0.65", "not found"),
        ]
        series = self.estimate, *self.confidence_interval(confidence_level)
        label = f"{AXIS_LABELS[self.measure]}, given the other columns"
        return plot_shares(self.names, series, kinds, label, ax)

    def _is_hidden(self) -> Any:
        hidden = {name for names in self.hidden for name in names}
        return np.array([name in hidden for name in self.names])


def importance(
    x: TableLike,
    y: TableLike,
    *,
    given: TableLike | None = None,
    groups: Groups | None = None,
    measure: Measure = "xi",
    clusters: TableLike | None = None,
    learner: Any = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
    progress: bool | None = None,
) -> ImportanceResult:
    """Estimate what each column of x explains of y, given all the others and `given`.

    This is the share of `explained` for every column, from one cross-validated fit of y.
    Near-copies each add nothing to the rest; a `DataWarning` names those that hide an effect.

    Args:
        x: Columns of any kind. There may be more of them than rows.
        y: Numbers, class labels, or several columns, which then count equally.
        given: More columns to condition on, which get no estimate.
        groups: A mapping from a name to the names or positions of columns that are judged together.
            Columns in no group are judged alone.
        measure: `"xi"` or `"variance"`, as in `explained`.
        clusters: One label for each row. Rows of one cluster may depend on each other.
        learner: A scikit-learn regressor, to fit y in place of the built-in learner.
        nan_policy: `"omit"` uses the complete rows only. `"keep"` counts missing as a value
            in x and `given`, and omits the rows with no y.
        workers: The number of threads; by default, all the cores allowed.
        progress: Whether to show a bar; by default, only for long interactive work.

    Raises:
        ValueError: If y is constant, or there are fewer than 20 rows or 10 clusters.

    Examples:
        >>> import numpy as np, condep
        >>> x = np.random.default_rng(0).normal(size=(1000, 5))
        >>> result = condep.importance(x[:, :4], x[:, 0] * x[:, 2] + x[:, 4])
        >>> (result.qvalue <= 0.1).tolist()
        [True, False, True, False]
    """
    run = runtime("importance", workers, progress)
    arguments = {"x": x, "y": y, "given": given, "clusters": clusters}
    xs, tables, options = prepare(run, nan_policy, measure, learner, **arguments)
    entries = resolve(groups, xs)
    names, positions = tuple(entry[0] for entry in entries), [entry[1] for entry in entries]
    packed, qvalue, sets, doubts = _core.importance(run, tables, options, positions)
    hidden = tuple(tuple(names[at] for at in members) for members in sets)
    warn(doubts + _advice(hidden))
    merged = {at for members in sets for at in members}
    suggested = [[at] for at in range(len(groups or ())) if at not in merged] + sets
    # Columns that share a name can only go by position.
    columns = xs.names if len(set(xs.names)) == xs.width else tuple(map(Position, range(xs.width)))
    return ImportanceResult(
        n=xs.rows,
        names=names,
        estimate=packed[:, 0].copy(),
        standard_error=packed[:, 1].copy(),
        pvalue=packed[:, 2].copy(),
        qvalue=qvalue,
        measure=measure,
        hidden=hidden,
        _suggested=tuple(
            (
                _joint_name([names[at] for at in members]),
                tuple(columns[column] for at in members for column in positions[at]),
            )
            for members in suggested
        ),
        _packed=packed,
    )


def _joint_name(names: list[Hashable]) -> Hashable:
    if len(names) == 1:
        return names[0]
    joined = " + ".join(map(str, names))
    return joined if len(joined) <= _LONGEST_NAME else f"{names[0]} + {len(names) - 1} more"


def _advice(hidden: tuple[tuple[Hashable, ...], ...]) -> list[str]:
    listed = "; ".join(str(_joint_name(list(names))) for names in hidden[:_MOST_LISTED])
    listed += "; ..." * (len(hidden) > _MOST_LISTED)
    message = (
        f"some columns tell about y but are near-copies, so none adds to the others ({listed}); "
        "pass groups=result.suggested_groups to judge them together"
    )
    return [message] * bool(hidden)
