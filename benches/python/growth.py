"""How time and memory grow with ten times the rows, and what the Python layer costs."""

import compileall
import inspect
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import scipy.stats
from harness import Call, best_seconds, peak_bytes
from inputs import Floats, table
from run import duration

import condep
from condep import _core
from condep.samplers import Normal

# A count of units, and the call that works through them.
Work = tuple[float, Call]
# Ranking a value reads or writes its bucket's size, slot, contents and start.
SCATTERED = 4
STANDARD = Normal()
CALLS: dict[str, Callable[[Floats, Floats], object]] = {
    "xi": condep.xi,
    "chatterjee": condep.chatterjee,
    "xi_test": condep.xi_test,
    "crt, 99 draws": lambda x, y: condep.crt(x, y, sampler=STANDARD, n_resamples=99),
    "binned_test, 99 draws": lambda x, y: condep.binned_test(
        x[:, 0], y, given=x[:, 1], n_resamples=99
    ),
    "ci_test": lambda x, y: condep.ci_test(x[:, 0], y, given=x[:, 1:]),
    "foci": condep.foci,
    "conditional_covariance": condep.conditional_covariance,
    "sir": condep.sir,
    "sobol": condep.sobol,
}


def growth_rows() -> Iterator[str]:
    yield "| Function | Time at 10⁵ rows | At 10⁶ | Added memory at 10⁵ rows | At 10⁶ |"
    yield "| --- | --: | --: | --: | --: |"
    for name, function in CALLS.items():
        calls = [partial(function, *table("normal", n, 3)) for n in (10**5, 10**6)]
        sizes = [f"{peak_bytes(call) / 1e6:.0f} MB" for call in calls]
        times = [*map(duration, best_seconds(*calls))]
        yield f"| `{name}` | {' | '.join(times + sizes)} |"


def import_seconds() -> float:
    # As pip does when it installs.
    compileall.compile_dir(Path(condep.__file__).parent, quiet=1)
    code = (
        "import numpy, time; t = time.perf_counter(); import condep; print(time.perf_counter() - t)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(10))


class Replay:
    """Stands in for a Rust function or plan, and repeats its first answers at no cost."""

    def __init__(self, original: Any) -> None:
        self.original, self.answer = original, None

    def __call__(self, *arguments: object) -> Any:
        if self.answer is None:
            answer = self.original(*arguments)
            self.answer = Replay(answer) if type(answer).__name__ == "Plan" else answer
        return self.answer

    def __getattr__(self, name: str) -> "Replay":
        return vars(self).setdefault(name, Replay(getattr(self.original, name)))


def seconds_outside_rust(call: Call) -> float:
    """The copy of the input still counts."""
    names = [name for name, value in vars(_core).items() if inspect.isbuiltin(value)] + ["Plan"]
    with mock.patch.multiple(_core, **{name: Replay(getattr(_core, name)) for name in names}):
        return best_seconds(call)[0]


def overhead_rows() -> Iterator[str]:
    yield "| Cost | Measured | Target |\n| --- | --: | --: |"
    yield f"| `import condep`, after NumPy | {duration(import_seconds())} | 30 ms |"
    x, y = table("normal", 100, 3)
    for name, function in CALLS.items():
        seconds = seconds_outside_rust(partial(function, x, y))
        label = f"`{name.partition(',')[0]}` on 100 × 3, outside Rust"
        yield f"| {label} | {duration(seconds)} | 30 µs |"
    for n in (2000, 20_000, 200_000):
        x, y = table("normal", n, 3)
        test = partial(condep.crt, x[:, 2], y, given=x[:, :2], sampler=Normal(np.sin(x[:, 0])))
        adaptive, plain = best_seconds(test, partial(test, statistic="xi"))
        yield f"| Adaptive `crt` over k = 1, {n:,} × 3 | {adaptive / plain:.2f}× | 5× |"
    x, y = table("normal", 10**5, 3)
    frames = {"pandas": (pd.DataFrame(x), pd.Series(y)), "polars": (pl.DataFrame(x), pl.Series(y))}
    for name in ("xi", "chatterjee", "sir", "sobol"):
        calls = [partial(CALLS[name], *data) for data in [(x, y), *frames.values()]]
        array, *others = best_seconds(*calls)
        for library, seconds in zip(frames, others, strict=True):
            ratio = seconds / array
            yield f"| `{name}`, {library} over NumPy, 100,000 × 3 | {ratio:.2f}× | 1.2× |"


def ceiling_rows() -> Iterator[str]:
    """Each hot loop beside a plain operation that the same resource bounds."""
    yield "| Work | Rate | Bound by | That rate | Share |\n| --- | --: | --- | --: | --: |"

    def row(work: str, ours: Work, bound: str, plain: Work, unit: str) -> str:
        seconds = best_seconds(ours[1], plain[1])
        rate, best = ours[0] / seconds[0], plain[0] / seconds[1]
        rates = [f"{value / 1e9:.3g} {unit}/ns" for value in (rate, best)]
        return f"| {work} | {rates[0]} | {bound} | {rates[1]} | {rate / best:.0%} |"

    x, y = table("normal", 15_000, 27)
    square = np.ones((2000, 2000), dtype=np.float32)
    search, product = (
        (len(x) * x.size, partial(condep.xi, x, y)),
        (2000**3, lambda: square @ square),
    )
    yield row("`xi`, 15,000 × 27", search, "arithmetic: a float32 matrix product", product, "terms")

    x, y = table("normal", 10**6, 3)
    call, source = partial(condep.xi, x, y, workers=1), np.ones(2**24)
    search, copy = (peak_bytes(call), call), (source.nbytes, source.copy)
    yield row("`xi`, 10⁶ × 3, one thread", search, "memory: a copy to fresh pages", copy, "bytes")

    def test(n: int, sampler: object, workers: int | None = 1) -> Work:
        x, y = table("normal", n, 3)
        options = {"sampler": sampler, "statistic": "xi", "workers": workers}
        return 999 * n, partial(condep.crt, x[:, 0], y, given=x[:, 1:], **options)

    rng = np.random.default_rng(0)
    for n in (20_000, 200_000):
        order, ranks = rng.permutation(n), np.arange(n, dtype=np.int32)
        gathers = n / SCATTERED, partial(ranks.take, order, mode="wrap")
        work, bound = f"`crt`, k = 1, {n:,} rows, one thread", f"{SCATTERED} scattered accesses"
        yield row(work, test(n, Normal()), f"cache: {bound}", gathers, "rows")

    n = 20_000
    mean = rng.normal(size=n)

    def draw(rng: np.random.Generator, size: int) -> Floats:
        return mean + rng.standard_normal((size, n))

    gamma, bound = scipy.stats.gamma(2, loc=mean), "the sampler alone"
    alone = 16 * n, partial(draw, rng, 16)
    yield row("`crt` with a callable", test(n, draw, None), bound, alone, "rows")
    alone = 16 * n, partial(gamma.rvs, (16, n), rng)
    yield row("`crt` with SciPy's gamma, one thread", test(n, gamma), bound, alone, "rows")


if __name__ == "__main__":
    print(*growth_rows(), "", *overhead_rows(), "", *ceiling_rows(), sep="\n")
