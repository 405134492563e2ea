"""The adapter for tigramite."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from condep._base.options import optional_import
from condep._data import Data
from condep._test.ci_test import CiTestResult
from condep.causal._messages import Doubts
from condep.causal._questions import Questions

_Base: Any = optional_import(
    "tigramite.independence_tests.independence_tests_base", "tigramite"
).CondIndTest
Array = NDArray[Any]
# Columns of the data, each with its lag, which is not positive.
Nodes = Sequence[tuple[int, int]]


class TigramiteTest(_Base):  # type: ignore[misc]
    """`ci_test` for the `cond_ind_test` argument of tigramite's `PCMCI` and its relatives.

    Variables that the frame's `data_type` marks as discrete are unordered levels. The value of a
    link is the test's `effect_size`. Nothing is shuffled, whatever `significance` is called.

    Args:
        workers: The number of threads for each test; by default, all the cores allowed.
        **options: Passed to tigramite's `CondIndTest`, such as `mask_type`.

    Raises:
        ValueError: If `confidence` or `recycle_residuals` is set.

    Examples:
        >>> import numpy as np
        >>> from tigramite.data_processing import DataFrame
        >>> from tigramite.pcmci import PCMCI
        >>> series = np.random.default_rng(0).normal(size=(500, 2))
        >>> series[1:, 1] += series[:-1, 0] ** 2
        >>> search = PCMCI(DataFrame(series), cond_ind_test=TigramiteTest())
        >>> graph = search.run_pcmci(tau_max=2, alpha_level=0.001)["graph"]
        >>> np.argwhere(graph == "-->").tolist()  # cause, effect, lag
        [[0, 1, 1]]
    """

    measure = "condep"
    two_sided = False

    def __init__(self, *, workers: int | None = None, **options: Any) -> None:
        if options.setdefault("significance", "shuffle_test") == "analytic":
            # Only the other hook is given the data.
            options["significance"] = "shuffle_test"
        super().__init__(**options)
        if self.confidence:
            raise ValueError(
                "confidence is not supported: the effect size has no analytic interval, and a "
                "bootstrap's copied rows inflate it; leave it out"
            )
        if self.recycle_residuals:
            raise ValueError(
                "recycle_residuals is not supported, as ci_test does not reduce a variable to one "
                "residual; leave it out"
            )
        self._workers, self._doubts = workers, Doubts()
        self._latest: tuple[list[Array], CiTestResult] | None = None

    def set_dataframe(self, dataframe: Any) -> None:
        """Start on new data, whose warnings are new too."""
        super().set_dataframe(dataframe)
        self._doubts = Doubts()

    def _name(self, column: int, lag: int) -> str:
        frame, time = self.dataframe, f"(t{lag or ''})"
        if not frame.has_vector_data:
            return f"{frame.var_names[column]}{time}"
        variable = next(j for j, parts in frame.vector_vars.items() if column in dict(parts))
        return f"{frame.var_names[variable]}[column {column}]{time}"

    def _questions(self, array: Array, discrete: Array, nodes: Nodes | None) -> Questions:
        return Questions(
            Data("data", array.T),
            np.flatnonzero(discrete),
            workers=self._workers,
            names=None if nodes is None else [self._name(*node) for node in nodes],
            doubts=self._doubts,
        )

    def _test(
        self, array: Array, xyz: Array, data_type: Array | None, nodes: Nodes | None = None
    ) -> CiTestResult:
        """The value and the p-value are asked for in turn, so the latest result is kept."""
        discrete = _discrete(array, data_type)
        question, latest = [array, xyz, discrete], self._latest
        if latest is None or not all(map(np.array_equal, question, latest[0], strict=True)):
            table = self._questions(array, discrete, nodes)
            result = table.ask(*(np.flatnonzero(xyz == role) for role in range(3)))
            latest = self._latest = [part.copy() for part in question], result
        return latest[1]

    def _get_dependence_measure_recycle(
        self, X: Nodes, Y: Nodes, Z: Nodes, xyz: Array, array: Array, data_type: Array | None = None
    ) -> float:
        """The only hook that is told which variable each row of `array` holds."""
        return self._test(array, xyz, data_type, [*X, *Y, *Z]).effect_size

    def get_dependence_measure(
        self, array: Array, xyz: Array, data_type: Array | None = None
    ) -> float:
        """The effect size. `array` has a row for each variable, and `xyz` gives their roles."""
        return self._test(array, xyz, data_type).effect_size

    def get_shuffle_significance(
        self,
        array: Array,
        xyz: Array,
        value: float,
        data_type: Array | None = None,
        return_null_dist: bool = False,
    ) -> float:
        """The p-value."""
        if return_null_dist:
            raise ValueError("ci_test draws no null distribution; leave return_null_dist False")
        return self._test(array, xyz, data_type).pvalue

    def get_model_selection_criterion(self, j: int, parents: Nodes, tau_max: int = 0) -> float:
        """1 − ξ of variable `j` on `parents`, by which `pc_alpha=None` picks a level.

        For a vector, it is the mean over the components that vary.
        """
        array, xyz, (X, Y, Z), data_type = self.dataframe.construct_array(
            X=[(j, 0)],
            Y=[(j, 0)],
            Z=list(parents),
            tau_max=tau_max,
            mask_type=self.mask_type,
            return_cleaned_xyz=True,
        )
        causes = np.flatnonzero(xyz == 2)
        targets = [row for row in np.flatnonzero(xyz == 1) if np.ptp(array[row]) > 0]
        if not (len(causes) and targets):
            return 1.0
        table = self._questions(array, _discrete(array, data_type), [*X, *Y, *Z])
        k = min(10, array.shape[1] - 1)
        return 1 - float(np.mean([table.xi(causes, target, k) for target in targets]))


def _discrete(array: Array, data_type: Array | None) -> Array:
    return np.zeros(len(array), bool) if data_type is None else np.asarray(data_type.all(axis=1))
