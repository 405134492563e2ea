"""Type aliases shared by the public functions."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# A NumPy array, a list, or a pandas or polars object; neither library is imported for its types.
type TableLike = Any
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type NanPolicy = Literal["raise", "omit", "keep"]
type Scale = Literal["rank", "standard", "none"]
type Seed = int | np.integer[Any] | np.random.Generator | None
# The number of workers, and what to call with the share done and whether the work has ended.
type Runtime = tuple[int | None, Callable[[float, bool], None] | None]
