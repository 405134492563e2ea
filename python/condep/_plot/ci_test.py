"""The pictures of a `ci_test` result."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from condep._base.types import Floats
from condep._plot import axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_components(
    components: Sequence[tuple[str, float]],
    strongest: str | None,
    overall: float,
    ax: "Axes | None",
) -> "Axes":
    ax = axes(ax)
    components = components[::-1]
    bars = ax.barh(
        [kind for kind, _ in components],
        [-math.log10(pvalue) for _, pvalue in components],
        color=["C0" if kind == strongest else "0.7" for kind, _ in components],
    )
    ax.bar_label(bars, [f"{pvalue:.2g}" for _, pvalue in components], padding=3)
    ax.margins(x=0.15)
    title = f"Overall p-value {overall:.2g}" if components else "Nothing was left to test"
    ax.set(xlabel="−log₁₀ p-value of each kind", title=title)
    return ax


def plot_profile(
    labels: tuple[str, str, str],
    positions: NDArray[Any],
    means: Floats,
    errors: Floats,
    deviations: Floats | None,
    ax: "Axes | None",
) -> "Axes":
    """`labels` are for the two axes and the title."""
    ax = axes(ax)
    is_label = positions.dtype.kind == "U"
    places = np.arange(len(positions)) if is_label else positions
    if deviations is not None:
        band = means - deviations, means + deviations
        if is_label:
            ax.vlines(places, *band, color="0.9", linewidth=8, label="± 1 standard deviation")
        else:
            ax.fill_between(places, *band, color="0.9", label="± 1 standard deviation")
    ax.axhline(0, color="0.5", linewidth=0.8)
    style = "o" if is_label else "o-"
    ax.errorbar(places, means, 2 * errors, fmt=style, label="mean ± 2 standard errors")
    if is_label:
        ax.set_xticks(places, [*map(plain, positions)], rotation=45, horizontalalignment="right")
    elif positions.dtype.kind == "M":
        ax.tick_params(axis="x", labelrotation=45)
    ax.set(xlabel=plain(labels[0]), ylabel=plain(labels[1]), title=labels[2])
    ax.legend()
    return ax
