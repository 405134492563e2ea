"""Shares as Rust packs them: the value, the standard error, the p-value, then the rest."""

from condep import _core
from condep._base.options import real
from condep._base.types import Floats
from condep._infer.estimates import ConfidenceInterval


def interval(packed: Floats, confidence_level: float) -> ConfidenceInterval[Floats]:
    """The interval of the share in each row."""
    level = real("confidence_level", confidence_level)
    return ConfidenceInterval(*_core.share_intervals(packed, level))


def columns(packed: Floats, confidence_level: float) -> dict[str, Floats]:
    """The columns of a data frame with one row for each share."""
    low, high = interval(packed, confidence_level)
    estimate, error, pvalue = packed.T[:3].copy()
    return {
        "estimate": estimate,
        "standard_error": error,
        "low": low,
        "high": high,
        "pvalue": pvalue,
    }
