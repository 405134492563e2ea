"""How often `foci` finds exactly the right features, beside R's FOCI if Rscript has it.

Usage: study_selection.py [--runs 50] [--tuning] [--rscript PATH] [--spambase spambase.csv]
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from study_tables import header, row

import condep

Sample = tuple[pd.DataFrame, np.ndarray]

R_SCRIPT = """
suppressMessages(library(FOCI))
set.seed(1)
for (path in commandArgs(TRUE)) {
  data <- read.csv(path)
  cat(foci(data$y, as.matrix(data[-ncol(data)]), numCores = 1)$selectedVar$index - 1, "\n")
}
"""


def vignette(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.normal(size=(2000, 100)))
    return x, (x[0] * x[1] + np.sin(x[0] * x[2]) + x[3] ** 2).to_numpy()


def additive(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.normal(size=(1000, 30)))
    return x, (x[0] + np.sin(2 * x[1]) + np.abs(x[2]) + 0.5 * rng.normal(size=1000)).to_numpy()


def mixed(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.normal(size=(1000, 20)))
    for column, levels in [(0, 4), (1, 2), (3, 5), (4, 3), (5, 2), (6, 8)]:
        x[column] = pd.Categorical(rng.integers(levels, size=1000))
    effect = np.array([0, 2, -1, 1])[x[0].cat.codes]
    return x, (effect + (2 * x[1].cat.codes - 1) * x[2] + 0.5 * rng.normal(size=1000)).to_numpy()


def modular(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.random((1000, 20)))
    return x, ((x[0] + x[1]) % 1).to_numpy()


def noise(rng: np.random.Generator) -> Sample:
    return pd.DataFrame(rng.normal(size=(500, 30))), rng.normal(size=500)


def friedman(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.random((1500, 40)))
    mean = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return x, rng.normal(mean)


def spread(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.lognormal(size=(1000, 25)))
    return x, rng.normal(np.log(x[0]), np.sqrt(x[1]))


def claims(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.normal(size=(1500, 20))).astype({0: int, 5: int})
    x[1] = pd.Categorical(region := rng.integers(12, size=1500))
    return x, rng.poisson(np.exp(0.4 * x[0] + np.cos(region) / 2 + np.tanh(x[2])))


def ring(rng: np.random.Generator) -> Sample:
    x = pd.DataFrame(rng.normal(size=(800, 30)))
    return x, (np.abs(np.hypot(x[0], x[1]) - 1.2) < rng.normal(0.4, 0.1, 800)).to_numpy()


def skewed_noise(rng: np.random.Generator) -> Sample:
    return pd.DataFrame(rng.poisson(0.5, size=(700, 40))), rng.lognormal(size=700)


# Each model, and how many of its first columns matter.
Models = dict[str, tuple[Callable[[np.random.Generator], Sample], int]]
SET_ASIDE: Models = {
    "Friedman's five inputs, 1,500 × 40": (friedman, 5),
    "One sets the mean and one the spread, 1,000 × 25": (spread, 2),
    "Counts from a label and two numbers, 1,500 × 20": (claims, 3),
    "Two classes, one on a ring, 800 × 30": (ring, 2),
    "Noise beside sparse counts, 700 × 40": (skewed_noise, 0),
}
TUNING: Models = {
    "x₁x₂ + sin(x₁x₃) + x₄², 2,000 × 100": (vignette, 4),
    "x₁ + sin(2x₂) + abs(x₃) + noise, 1,000 × 30": (additive, 3),
    "Two categories and a number, 1,000 × 20": (mixed, 3),
    "(x₁ + x₂) mod 1, 1,000 × 20": (modular, 2),
    "Pure noise, 500 × 30": (noise, 0),
}


def select_in_r(rscript: str, samples: list[Sample]) -> list[set[int]]:
    """R's FOCI takes only numbers, so categories go as their codes."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.csv") for index in range(len(samples))]
        for path, (x, y) in zip(paths, samples, strict=True):
            x.astype(float).assign(y=y).to_csv(path, index=False)
        script = Path(folder, "select.R")
        script.write_text(R_SCRIPT)
        lines = subprocess.check_output([rscript, script, *paths], text=True).splitlines()
    return [set(map(int, line.split())) for line in lines]


def selections(samples: list[Sample], rscript: str | None) -> list[list[set[int]]]:
    ours = [set(condep.foci(x, y).selected.tolist()) for x, y in samples]
    return [ours, select_in_r(rscript, samples)] if rscript else [ours]


def recovery(models: Models, runs: int, rscript: str | None) -> None:
    header("Model", "The paper's rule", "condep", *(["R FOCI"] if rscript else []))
    for name, (model, active) in models.items():
        samples = [model(np.random.default_rng([2027, run])) for run in range(runs)]
        paper = [set(condep.foci(x, y, k=1, stop="paper").selected.tolist()) for x, y in samples]
        found = [paper, *selections(samples, rscript)]
        row(name, *(f"{sets.count(set(range(active))) / runs:.2f}" for sets in found))


def spambase(path: str, rscript: str | None) -> None:
    """The last column is the label. Selection sees only the training rows of five splits."""
    table = pd.read_csv(path)
    x, y = table.iloc[:, :-1], pd.factorize(table.iloc[:, -1])[0]
    splits = [train_test_split(x, y, test_size=0.3, random_state=seed) for seed in range(5)]
    found = selections([(split[0], split[2]) for split in splits], rscript)
    names = ["All features", "condep", "R FOCI"]
    header("Selection", "Features", "Held-out error")
    for name, sets in zip(names, [[set(range(x.shape[1]))] * 5, *found], strict=False):
        errors = []
        for columns, (train, test, y_train, y_test) in zip(map(sorted, sets), splits, strict=True):
            forest = RandomForestClassifier(200, random_state=0).fit(
                train.iloc[:, columns], y_train
            )
            errors.append(1 - forest.score(test.iloc[:, columns], y_test))
        row(name, f"{np.mean([*map(len, sets)]):.1f}", f"{np.mean(errors):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--rscript")
    parser.add_argument("--spambase")
    arguments = parser.parse_args()
    if arguments.runs:
        recovery(TUNING if arguments.tuning else SET_ASIDE, arguments.runs, arguments.rscript)
    if arguments.spambase:
        spambase(arguments.spambase, arguments.rscript)
