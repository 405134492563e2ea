"""How time and memory grow with ten times the rows, and what the Python layer costs."""

import compileall
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import scipy.stats
from harness import best_seconds, peak_bytes
from inputs import Floats, table
from run import duration

import condep
from condep.samplers import Normal

CALLS: dict[str, Callable[[Floats, Floats], object]] = {
    "xi": condep.xi,
    "chatterjee": condep.chatterjee,
    "xi_test": condep.xi_test,
    "crt, 99 draws": lambda x, y: condep.crt(x, y, sampler=Normal(), n_resamples=99),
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
        times = [duration(best_seconds(call)) for call in calls]
        yield f"| `{name}` | {' | '.join(times + sizes)} |"


def import_seconds() -> float:
    # As pip does when it installs.
    compileall.compile_dir(Path(condep.__file__).parent, quiet=1)
    code = (
        "import numpy, time; t = time.perf_counter(); import condep; print(time.perf_counter() - t)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(10))


def overhead_rows() -> Iterator[str]:
    yield "| Cost | Measured | Target |\n| --- | --: | --: |"
    yield f"| `import condep`, after NumPy | {duration(import_seconds())} | 30 ms |"
    x, y = table("normal", 100, 3)
    # All of the call, so more than its time outside Rust.
    for name in ("xi", "chatterjee"):
        seconds = best_seconds(partial(CALLS[name], x, y))
        yield f"| All of `{name}` on 100 × 3 | {duration(seconds)} | 30 µs outside Rust |"
    x, y = table("normal", 10**5, 3)
    frames = {"pandas": (pd.DataFrame(x), pd.Series(y)), "polars": (pl.DataFrame(x), pl.Series(y))}
    for name in ("xi", "chatterjee", "sir", "sobol"):
        array = best_seconds(partial(CALLS[name], x, y))
        for library, data in frames.items():
            ratio = best_seconds(partial(CALLS[name], *data)) / array
            yield f"| `{name}`, {library} over NumPy, 100,000 × 3 | {ratio:.2f}× | 1.2× |"


def ceiling_rows() -> Iterator[str]:
    """Each hot loop beside a plain operation that the same resource bounds."""
    yield "| Work | Rate | Bound by | That rate | Share |\n| --- | --: | --- | --: | --: |"

    def row(work: str, rate: float, bound: str, best: float, unit: str) -> str:
        rates = [f"{value / 1e9:.3g} {unit}/ns" for value in (rate, best)]
        return f"| {work} | {rates[0]} | {bound} | {rates[1]} | {rate / best:.0%} |"

    x, y = table("normal", 15_000, 27)
    square = np.ones((2000, 2000), dtype=np.float32)
    terms = len(x) * x.size / best_seconds(partial(condep.xi, x, y))
    products = 2000**3 / best_seconds(lambda: square @ square)
    yield row("`xi`, 15,000 × 27", terms, "arithmetic: a float32 matrix product", products, "terms")

    x, y = table("normal", 10**6, 3)
    call, source = partial(condep.xi, x, y, workers=1), np.ones(2**24)
    written = peak_bytes(call) / best_seconds(call)
    copied = source.nbytes / best_seconds(source.copy)
    yield row(
        "`xi`, 10⁶ × 3, one thread", written, "memory: a copy to fresh pages", copied, "bytes"
    )

    x, y = table("normal", 20_000, 3)
    test = partial(condep.crt, x[:, 0], y, given=x[:, 1:], sampler=Normal(), statistic="xi")
    ranked = 999 * len(y) / best_seconds(partial(test, workers=1))
    order, ranks = np.argsort(y), np.arange(len(y), dtype=np.int32)
    gathered = len(y) / best_seconds(partial(ranks.take, order, mode="wrap")) / 3
    yield row(
        "`crt`, k = 1, one thread", ranked, "cache: three scattered accesses", gathered, "rows"
    )

    def draw(rng: np.random.Generator, size: int) -> Floats:
        return y + rng.standard_normal((size, len(y)))

    gamma, rng = scipy.stats.gamma(2, loc=y), np.random.default_rng(0)
    samplers = {
        "a callable": (draw, partial(draw, rng, 16), None),
        "SciPy's gamma, one thread": (gamma, partial(gamma.rvs, (16, len(y)), rng), 1),
    }
    for name, (sampler, alone, workers) in samplers.items():
        tested = 999 * len(y) / best_seconds(partial(test, sampler=sampler, workers=workers))
        drawn = 16 * len(y) / best_seconds(alone)
        yield row(f"`crt` with {name}", tested, "the sampler alone", drawn, "rows")


if __name__ == "__main__":
    print(*growth_rows(), "", *overhead_rows(), "", *ceiling_rows(), sep="\n")
