"""Missing values: which rows a `nan_policy` leaves, and what to say about those that it drops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from condep._base.types import Mask

_MOST_NAMED = 5


class Gap(NamedTuple):
    """A column with missing values.

    Attributes:
        name: How messages refer to it.
        rows: Which of its rows are missing.
        can_be_kept: Whether `nan_policy="keep"` would keep those rows.
    """

    name: str
    rows: Mask
    can_be_kept: bool


def refusal(gap: Gap) -> ValueError:
    """The error under `nan_policy="raise"`."""
    other = "nan_policy='keep' to count missing as a value" if gap.can_be_kept else "fill them"
    return ValueError(
        f"{gap.name} has missing values ({gap.rows.sum()}, the first in row {gap.rows.argmax()}); "
        f"pass nan_policy='omit' to drop their rows, or {other}"
    )


def complete_rows(gaps: Sequence[Gap], rows: int) -> Mask:
    kept = np.ones(rows, dtype=bool)
    for gap in gaps:
        kept &= ~gap.rows
    return kept


def report_loss(gaps: Sequence[Gap], counts: ArrayLike, rows: int) -> list[str]:
    """A doubt that names the columns to blame, if a figure has lost over a fifth of the rows.

    `counts` are the rows that each figure has left. It is an error if none has any.
    """
    least, most = int(np.asarray(counts).min()), int(np.asarray(counts).max())
    if 5 * least >= 4 * rows:
        return []
    sizes = [np.count_nonzero(gap.rows) for gap in gaps]
    worst = sorted(range(len(gaps)), key=lambda at: -sizes[at])[:_MOST_NAMED]
    if not most and sizes[worst[0]] == rows:
        raise ValueError(f"{gaps[worst[0]].name} has only missing values")
    named = ", ".join(f"{gaps[at].name} ({sizes[at]})" for at in worst)
    others = f" and {len(gaps) - len(worst)} more columns" * (len(gaps) > len(worst))
    keep = ", or pass nan_policy='keep'" * any(gaps[at].can_be_kept for at in worst)
    message = (
        f"omitting missing values leaves {'as few as ' * (least < most)}{least} of {rows} rows. "
        f"They are in {named}{others}; drop or fill those columns{keep}"
    )
    if not most:
        raise ValueError(message)
    return [message]
