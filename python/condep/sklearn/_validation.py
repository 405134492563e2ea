"""scikit-learn's checks, without its conversion where that would refuse or renumber labels."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from condep._types import TableLike


def validate_fit(
    estimator: Any, X: TableLike, y: TableLike, *, fewest_rows: int
) -> tuple[TableLike, TableLike]:
    if _is_left_as_it_is(X):
        validate_data(estimator, X, y, skip_check_array=True)
        return X, y
    X, checked = validate_data(estimator, X, y, ensure_min_samples=fewest_rows)
    return X, y if _holds_labels(y) else checked


def validate_later(estimator: Any, X: TableLike) -> TableLike:
    return validate_data(estimator, X, reset=False, skip_check_array=_is_left_as_it_is(X))


def _is_left_as_it_is(X: TableLike) -> bool:
    return _holds_labels(X) and len(X.shape) == 2


def _holds_labels(data: TableLike) -> bool:
    """Whether it may: any frame or series can, and an array does if it has text."""
    if isinstance(data, np.ndarray):
        return data.dtype.kind in "OUT" and any(isinstance(item, str) for item in data[:1].flat)
    return type(data).__module__.startswith(("pandas", "polars"))
