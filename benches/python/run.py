"""Run the benchmarks: `run.py [module [pattern]]` prints the rows that match.

Each `bench_*.py` beside this file has `cases()`, which yields `harness.Case`s.
"""

import importlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Case, Measurement, measure

HEADER = (
    "| Function | Input | condep | Peer | Peer's time | Ratio | Target | Gain from threads "
    "| Serial share | Added memory |\n| --- | --- | --: | --- |" + " --: |" * 6
)


def duration(seconds: float) -> str:
    unit, size = ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def row(case: Case, found: Measurement) -> str:
    peer = ["", "", ""]
    if found.peer_seconds is not None:
        ratio = found.peer_seconds / found.seconds
        target = f"{case.target:g}×{' (missed)' * (ratio < case.target)}" if case.target else ""
        peer = [duration(found.peer_seconds), f"{ratio:.1f}×", target]
    cells = [f"`{case.function}`", case.data, duration(found.seconds), case.peer, *peer]
    gain, cores = found.serial_seconds / found.seconds, os.cpu_count() or 1
    # Amdahl's law. Short calls stay on one thread by design.
    share = min(max((cores / gain - 1) / max(cores - 1, 1), 0), 1)
    threads = [f"{gain:.2f}×", f"{share:.0%}" if found.seconds > 2e-3 else ""]
    cells += threads if case.takes_workers else ["", ""]
    cells += [f"{found.peak_bytes / 1e6:.0f} MB"]
    return f"| {' | '.join(cells)} |"


def rows(module: str, pattern: str) -> Iterator[str]:
    for case in importlib.import_module(module).cases():
        if re.search(pattern, f"{case.function} {case.data}"):
            yield row(case, measure(case))


def main(module: str = "", pattern: str = "") -> None:
    print(HEADER)
    for path in sorted(Path(__file__).parent.glob(f"bench_{module}*.py")):
        for line in rows(path.stem, pattern):
            print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
