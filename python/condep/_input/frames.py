"""pandas and polars columns as blocks. Neither library is imported unless the user has."""

import sys
from typing import Any

import numpy as np

from condep._input.arrays import block_of
from condep._input.block import Block, categories

# From this width, one call for the whole frame beats one for each column.
_WIDE = 16


def pandas_blocks(frame: Any, argument: str) -> list[Block]:
    if frame.shape[1] >= _WIDE:
        dtypes = set(frame.dtypes)
        if len(dtypes) == 1 and isinstance(only := dtypes.pop(), np.dtype) and only.kind in "biuf":
            return [block_of(frame.to_numpy(), argument)]
    return [pandas_block(column, f"{argument} column {name!r}") for name, column in frame.items()]


def pandas_block(column: Any, where: str) -> Block:
    """Convert a Series, an Index or an extension array."""
    pandas, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, np.dtype):
        return block_of(column.values, where)
    array = getattr(column, "array", column)
    if isinstance(dtype, pandas.CategoricalDtype):
        return categories(array.codes, dtype.categories, ordered=bool(dtype.ordered))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Block(array.asi8, array.isna(), unit=f"datetime64[{dtype.unit}]")
    if isinstance(dtype, pandas.PeriodDtype):
        return Block(array.asi8, array.isna(), unit=dtype.name)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = array.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return block_of(values, where).also_missing(np.asarray(array.isna()))
    if isinstance(dtype, pandas.StringDtype | pandas.IntervalDtype):
        codes, levels = pandas.factorize(array, sort=True)
        return categories(codes, levels, ordered=isinstance(dtype, pandas.IntervalDtype))
    return block_of(np.asarray(array, dtype=object), where)


def polars_blocks(frame: Any, argument: str) -> list[Block]:
    return [polars_block(column, f"{argument} column {column.name!r}") for column in frame]


def polars_block(column: Any, where: str) -> Block:
    polars, dtype = sys.modules["polars"], column.dtype
    if dtype.is_float():
        return block_of(column.to_numpy(), where)
    if dtype.is_nested():
        raise TypeError(f"{where} is ragged or nested; each entry must be one value")
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        ordered = dtype == polars.Enum
        if not ordered:
            column = column.cast(polars.String)
            column = column.cast(polars.Enum(column.drop_nulls().unique().sort()))
        codes = column.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
        return categories(codes, column.dtype.categories.to_list(), ordered=ordered)
    fits_numpy = dtype.is_integer() and "128" not in str(dtype)
    if dtype in (polars.Date, polars.Datetime, polars.Duration, polars.Time):
        kind = "datetime64" if dtype in (polars.Date, polars.Datetime) else "timedelta64"
        step = "D" if dtype == polars.Date else getattr(dtype, "time_unit", "ns")
        values = column.to_physical().fill_null(0).to_numpy().astype(np.int64, copy=False)
        return Block(values, column.is_null().to_numpy(), unit=f"{kind}[{step}]")
    if fits_numpy or dtype == polars.Boolean:
        values = column.to_physical().fill_null(strategy="zero").to_numpy()
        return block_of(values, where).also_missing(column.is_null().to_numpy())
    return block_of(np.fromiter(column.to_list(), dtype=object, count=len(column)), where)
