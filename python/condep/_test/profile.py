"""The shape of a dependence, in the user's own names and units."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from condep._base.types import Floats
from condep._data import Data


class Profile(NamedTuple):
    """The mean of a residual, or of the product of two, in bins along a column.

    Residuals are on the scale of normal scores, with unit variance.

    Attributes:
        along: What the bins are cut along.
        response: What they describe.
        positions: Each bin's middle value, or its level.
        sizes: Each bin's number of rows.
        means: The mean of the response in each bin.
        deviations: Its standard deviation in each bin.
        errors: The standard errors of the means.
        is_product: Whether the response is the product of the residuals of x and y.
    """

    along: str
    response: str
    positions: NDArray[Any]
    sizes: Floats
    means: Floats
    deviations: Floats
    errors: Floats
    is_product: bool


def profile_of(fields: dict[str, Any], arguments: Mapping[str, Data]) -> Profile:
    """The profile that Rust's fields describe."""
    (argument, column), data = fields["along"], arguments[fields["along"][0]]
    rows, sizes, positions, means, deviations, errors = np.array(fields["bins"]).T
    block, along = data.columns()[column], str(data.names[column])
    rows = rows.astype(int)
    is_product = argument == "given"
    if block.levels is not None and (is_product or block.is_unordered):
        positions = np.array([_level(data, column, row) for row in rows])
    elif not is_product:
        along = f"residual of {along}"
    elif block.unit is not None and block.unit.startswith("datetime64"):
        positions = block.values[rows].astype(block.unit)
    sides = zip(("x", "y"), fields["columns"], fields["high_rows"], strict=True)
    names = [_name(arguments[side], at, row) for side, at, row in sides if side != argument]
    response = (
        f"{'product of the residuals' if is_product else 'residual'} of {' and '.join(names)}"
    )
    return Profile(along, response, positions, sizes, means, deviations, errors, is_product)


def _level(data: Data, column: int, row: int) -> str:
    block = data.columns()[column]
    is_missing = block.missing is not None and block.missing[row]
    return "missing" if is_missing or block.levels is None else str(block.levels[block.values[row]])


def _name(data: Data, column: int, high_row: int) -> str:
    name = str(data.names[column])
    is_label = data.columns()[column].is_unordered
    return f"{name} = {_level(data, column, high_row)}" if is_label else name
