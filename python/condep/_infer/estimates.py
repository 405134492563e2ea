"""Estimates as Rust packs them: the value, the standard error, then what intervals need."""

import numbers
from typing import NamedTuple

from condep import _core
from condep._base.types import Floats


class ConfidenceInterval[Bound: (float, Floats)](NamedTuple):
    """The two ends of an interval, each shaped like the estimate."""

    low: Bound
    high: Bound


def interval(packed: Floats, confidence_level: float) -> ConfidenceInterval[Floats]:
    """The intervals of estimates that are packed along the last axis."""
    if not isinstance(confidence_level, numbers.Real):
        raise TypeError(f"confidence_level must be a number, not {confidence_level!r}")
    low, high = _core.intervals(packed.reshape(-1, packed.shape[-1]), confidence_level)
    return ConfidenceInterval(low.reshape(packed.shape[:-1]), high.reshape(packed.shape[:-1]))


def columns(packed: Floats, confidence_level: float) -> dict[str, Floats]:
    """The columns that describe the uncertainty in a data frame with one row for each estimate."""
    low, high = interval(packed, confidence_level)
    return {"standard_error": packed[..., 1].ravel(), "low": low.ravel(), "high": high.ravel()}
