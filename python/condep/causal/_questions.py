"""Many tests on the columns of one table."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from condep import _core
from condep._base.options import NAN_POLICIES, choice
from condep._base.runtime import runtime
from condep._base.types import NanPolicy
from condep._data import Data
from condep._data.block import table_of
from condep._data.gaps import Gap, complete_rows, refusal, report_loss
from condep._test.ci_test import CiTestResult, result_of
from condep.causal._messages import Doubts, in_context

# The positions of the columns in x, y and given.
Question = tuple[tuple[int, ...], ...]


class Questions:
    """A table, converted once, and the answers that it has given. It can be pickled and shared.

    Columns go by their labels, or by their positions if they have none. Messages call them
    by `names`, if it is given.
    """

    def __init__(
        self,
        table: Data,
        categorical: Iterable[Hashable] = (),
        nan_policy: NanPolicy = "raise",
        workers: int | None = None,
        names: Sequence[object] | None = None,
        doubts: Doubts | None = None,
    ) -> None:
        self._runtime = runtime("ci_test", workers, False)
        choice("nan_policy", nan_policy, NAN_POLICIES)
        labels = table.labels or range(table.width)
        self._positions = {label: position for position, label in enumerate(labels)}
        if len(self._positions) < table.width:
            raise ValueError("data has repeated column labels; give each column its own")
        if names is not None:
            if len(names) != table.width:
                raise ValueError(
                    f"data has {table.width} columns, but there are {len(names)} names"
                )
            table.labels = [*map(str, names)]
        self._names = [*map(str, table.labels or labels)]
        self._doubts = doubts or Doubts()
        unordered = self._locate(categorical)
        table.refuse_numbers_as_text(unordered)
        if nan_policy == "raise" and (gaps := table.gaps(can_be_kept=True)):
            raise refusal(gaps[0])
        self._columns = [column.values.copy() for column in table.columns()]
        # Omitting is left to each question, which then loses only the rows that it must.
        self._omits, self._missing = nan_policy == "omit", table.find_missing()
        for position in unordered:
            codes = np.unique(self._columns[position], return_inverse=True)[1]
            self._columns[position] = codes.astype(np.uint32)

    @cached_property
    def _tester(self) -> _core.CiTester:
        table = table_of(self._columns, self._names, self._runtime[0], self._missing)
        return _core.CiTester(table, self._omits)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tester"}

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
        return result_of(self._answer(question, lambda: self._tester.test(self._runtime, question)))

    def xi(self, x: Iterable[Hashable], y: Hashable, k: int) -> float:
        """ξ of one column on some others."""

        question = self._locate(x), self._locate([y]), ()

        def compute() -> tuple[float, list[str]]:
            tables = self._tester.tables(question)
            statistic, _, _, doubts = _core.xi(self._runtime, tables, k, "rank", None)
            return statistic, doubts

        return self._answer(question, compute)

    def _answer[Answer](
        self, question: Question, compute: Callable[[], tuple[Answer, list[str]]]
    ) -> Answer:
        names = [[self._names[at] for at in part] for part in question]
        omitted = [at for part in question for at in part if self._omits and at in self._missing]
        gaps = [Gap(self._names[at], self._missing[at], True) for at in omitted]
        try:
            rows = complete_rows(gaps, len(gaps[0].rows)) if gaps else None
            if rows is not None:
                self._doubts.issue(report_loss(gaps, rows.sum(), len(rows)), names, "omitted")
            answer, doubts = compute()
        except (ValueError, MemoryError) as error:
            kind = ValueError if isinstance(error, ValueError) else MemoryError
            raise kind(in_context(error, names)) from None
        self._doubts.issue(doubts, names)
        return answer
