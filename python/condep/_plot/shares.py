"""Pictures of explained shares."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from condep._base.types import Floats, Mask
from condep._plot import MOST_LABELS, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_shares(
    names: Sequence[Hashable],
    series: tuple[Floats, Floats, Floats],
    kinds: Sequence[tuple[Mask, str, str]],
    label: str,
    ax: "Axes | None",
) -> "Axes":
    """Estimates with their intervals, the largest on top.

    Each of the `kinds` has its entries, their colour and their legend. Where not all entries fit,
    those of the earlier kinds are shown.
    """
    ax, (estimate, low, high) = axes(ax), series
    chosen = np.lexsort((-estimate, np.argmax([kind[0] for kind in kinds], axis=0)))[:MOST_LABELS]
    shown = chosen[np.argsort(-estimate[chosen], kind="stable")]
    for is_kind, colour, legend in kinds:
        places = np.flatnonzero(is_kind[shown])
        if places.size:
            ax.hlines(places, low[shown[places]], high[shown[places]], color=colour)
            ax.plot(estimate[shown[places]], places, "o", color=colour, label=legend, clip_on=False)
    ax.set_yticks(range(len(shown)), [plain(names[at]) for at in shown])
    ax.set(xlabel=label, xlim=(0, None), ylim=(len(shown) - 0.5, -0.5))
    if len(shown) < len(names):
        ax.set_title(f"{len(shown)} of {len(names)} shown")
    if len(kinds) > 1:
        ax.legend(loc="lower right")
    return ax
