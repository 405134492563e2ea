"""causal-learn's PC with `ci_test` and with its own tests, on simulated graphs and on real data.

study_causal.py simulated --graphs 20 --tests condep rcit fisherz
study_causal.py sachs FOLDER    (holding sachs.csv and sachs_edges.csv)
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
from problems import Floats
from study_tables import header, row

from condep.causal import register_causallearn

Edges = set[frozenset[int]]
TESTS = ["condep", "rcit", "fisherz", "kci"]
CURVES = [
    np.positive,
    np.square,
    np.abs,
    lambda t: np.tanh(2 * t),
    lambda t: np.sin(2 * t),
    lambda t: np.exp(-(t**2)),
]


def simulate(rng: np.random.Generator, rows: int = 1000, width: int = 10) -> tuple[Floats, Edges]:
    """A random graph of 12 edges. A variable is a sum of curves of its parents, plus noise."""
    pairs = rng.permutation(np.column_stack(np.triu_indices(width, 1)))[:12]
    data = rng.normal(size=(rows, width))
    for child in range(width):
        for parent in pairs[pairs[:, 1] == child, 0]:
            effect = CURVES[rng.integers(len(CURVES))](data[:, parent])
            data[:, child] += rng.choice([-1, 1]) * rng.uniform(0.5, 1.2) * effect / effect.std()
        data[:, child] = (data[:, child] - data[:, child].mean()) / data[:, child].std()
    return data, set(map(frozenset, pairs.tolist()))


def skeleton(data: Floats, level: float, test: str) -> Edges:
    np.random.seed(0)  # noqa: NPY002 (RCIT draws from the global generator)
    graph = pc(data, level, test, show_progress=False).G.graph
    return set(map(frozenset, np.argwhere(graph != 0).tolist()))


def simulated(graphs: int, tests: list[str], level: float) -> None:
    header("Test", "Skeleton F1", "Seconds for a graph", "Processor seconds")
    for test in tests:
        scores, start = [], np.array([time.perf_counter(), time.process_time()])
        for seed in range(graphs):
            data, truth = simulate(np.random.default_rng([2027, seed]))
            found = skeleton(data, level, test)
            scores.append(2 * len(found & truth) / (len(found) + len(truth)))
        wall, processor = ([time.perf_counter(), time.process_time()] - start) / graphs
        row(test, f"{np.mean(scores):.3f}", f"{wall:.3g}", f"{processor:.3g}")


def sachs(folder: Path, tests: list[str]) -> None:
    table = np.log(pd.read_csv(folder / "sachs.csv", nrows=853))
    edges = pd.read_csv(folder / "sachs_edges.csv").to_numpy()
    reference = {frozenset(map(table.columns.get_loc, edge)) for edge in edges}
    header("Test", "Reference edges", "Other edges")
    for test in tests:
        found = skeleton(table.to_numpy(), 0.01, test)
        row(test, len(found & reference), len(found - reference))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["simulated", "sachs"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--graphs", type=int, default=20)
    parser.add_argument("--level", type=float, default=0.05)
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=TESTS[:3])
    options = parser.parse_args()
    register_causallearn()
    if options.data == "sachs":
        sachs(options.folder, options.tests)
    else:
        simulated(options.graphs, options.tests, options.level)


if __name__ == "__main__":
    main()
