"""Many tests on the columns of one table."""

from collections.abc import Hashable, Iterable

import numpy as np

from condep import _core
from condep._ci_test import CiTestResult, result_of
from condep._input import Data, read
from condep._runtime import runtime, warn
from condep._types import NanPolicy, TableLike

_MOST_ANSWERS = 100_000


class Questions:
    """A table, converted once, and the answers that it has given. It can be pickled and shared.

    Columns go by their labels, or by their positions if they have none.
    """

    def __init__(
        self,
        data: TableLike,
        categorical: Iterable[Hashable] = (),
        nan_policy: NanPolicy = "raise",
        workers: int | None = None,
    ) -> None:
        self._runtime = runtime("ci_test", workers, False)
        # Omitting is left to each question, which then loses only the rows that it must.
        omits = nan_policy == "omit"
        table = Data("data", data) if omits else read(self._runtime, nan_policy, data=data)[0]
        labels = range(table.width) if table.labels is None else table.labels
        self._positions = {label: position for position, label in enumerate(labels)}
        if len(self._positions) < table.width:
            raise ValueError("data has repeated column labels; give each column its own")
        columns = table.columns()
        self._columns = [column.values.copy() for column in columns]
        gaps = (column.gaps().ravel() for column in columns)
        self._gaps = {position: gap for position, gap in enumerate(gaps) if gap.any()}
        for position in self._locate(categorical):
            codes = np.unique(self._columns[position], return_inverse=True)[1]
            self._columns[position] = codes.astype(np.uint32)
        self._answers: dict[tuple[tuple[int, ...], ...], CiTestResult] = {}

    def _locate(self, labels: Iterable[Hashable]) -> tuple[int, ...]:
        try:
            return tuple(sorted({self._positions[label] for label in labels}))
        except KeyError as error:
            raise ValueError(f"data has no column {error.args[0]!r}") from None

    def ask(
        self, x: Iterable[Hashable], y: Iterable[Hashable], given: Iterable[Hashable]
    ) -> CiTestResult:
        """Test some columns against others. The result's `kind` may have x and y exchanged."""
        question = (*sorted([self._locate(x), self._locate(y)]), self._locate(given))
        if (answer := self._answers.get(question)) is None:
            gaps = [self._gaps[at] for part in question for at in part if at in self._gaps]
            rows = ~np.any(gaps, axis=0) if gaps else slice(None)
            xs, ys, gs = (
                _core.Table([self._columns[at][rows] for at in part], None, self._runtime[0])
                for part in question
            )
            fields, doubts = _core.ci_test(self._runtime, xs, ys, gs)
            warn(doubts)
            if len(self._answers) >= _MOST_ANSWERS:
                self._answers.clear()
            answer = self._answers[question] = result_of(fields)
        return answer
