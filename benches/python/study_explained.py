"""Measures `explained`, and prints the tables of its page.

python benches/python/study_explained.py {accuracy,level,noise,growth} [--tuning] [--runs N]
"""

import argparse
import resource
import time
import warnings

import known_shares
import learner_tables
import numpy as np
import real_tables
from study_tables import header, row

import condep


def accuracy(options: argparse.Namespace) -> None:
    """At 2,000 rows, on models with a known value."""
    header("Model", "Columns", "True", "Mean", "RMSE", "`xi`'s", "Ratio", "Coverage", "Width")
    for name, model in (known_shares.TUNING if options.tuning else known_shares.SET_ASIDE).items():
        if options.measure == "variance" and "Cauchy" in name:
            continue
        true, found = known_shares.truth(model, options.measure), []
        for seed in range(options.runs):
            x, y, given = model.draw(2000, seed)
            result = condep.explained(x, y, given=given, measure=options.measure, workers=1)
            peer = condep.xi(x, y, given=given, workers=1).statistic
            found.append((result.estimate, peer, *result.confidence_interval()))
        estimates, peers, low, high = np.transpose(found)
        own, peer = (np.sqrt(np.mean((values - true) ** 2)) for values in (estimates, peers))
        compared = [f"{peer:.3f}", f"{own / peer:.2f}"] if options.measure == "xi" else ["", ""]
        # The true value is itself simulated.
        covered = np.mean((low <= true + 0.001) & (true - 0.001 <= high))
        figures = (f"{value:z.3f}" for value in (true, estimates.mean(), own))
        row(name, model.width, *figures, *compared, f"{covered:.2f}", f"{np.mean(high - low):.3f}")


def level(options: argparse.Namespace) -> None:
    """Rejections at 0.05 on true nulls with the structure of real tables, at 2,000 rows."""
    header("Table", *real_tables.KINDS, "Mean estimate")
    for name in real_tables.TUNING if options.tuning else real_tables.SET_ASIDE:
        results = [
            condep.explained(x, y, given=given, measure=options.measure, workers=1)
            for kind in real_tables.KINDS
            for seed in range(options.runs)
            for x, y, given in [
                real_tables.real_null(name, kind).draw(2000, 0, np.random.default_rng(seed))
            ]
        ]
        rates = np.reshape([result.pvalue <= 0.05 for result in results], (2, -1)).mean(axis=1)
        mean = np.mean([result.estimate for result in results])
        row(name, *(f"{rate:.2f}" for rate in rates), f"{mean:.4f}")


def noise(options: argparse.Namespace) -> None:
    """A column of noise, given all the real columns of up to 5,000 rows."""
    header("Table", "Rows", "Mean", "Largest", "Rejections")
    for task in learner_tables.TUNING if options.tuning else learner_tables.SET_ASIDE:
        given, y = learner_tables.table(task)
        results, settings = [], {"measure": options.measure, "nan_policy": "keep", "workers": 1}
        for rng in map(np.random.default_rng, range(options.runs)):
            rows = rng.permutation(len(y))[:5000]
            x = rng.normal(size=len(rows))
            results.append(condep.explained(x, y[rows], given=given.iloc[rows], **settings))
        estimates = np.array([result.estimate for result in results])
        rejected = sum(result.pvalue <= 0.05 for result in results)
        row(task.item, len(rows), f"{estimates.mean():.4f}", f"{estimates.max():.4f}", rejected)


def growth(options: argparse.Namespace) -> None:
    header("Rows", "Columns", "Seconds", "Peak memory, GB", "Estimate")
    for rows in (10**4, 10**5, 10**6):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(rows, 50))
        y, start = known_shares.friedman(x.T[:5], rng.normal(size=rows)), time.process_time()
        result = condep.explained(x, y, measure=options.measure, workers=1)
        seconds, usage = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF)
        row(
            f"{rows:,}",
            50,
            f"{seconds:.1f}",
            f"{usage.ru_maxrss / 1e6:.1f}",
            f"{result.estimate:.3f}",
        )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (accuracy, level, noise, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--measure", choices=("xi", "variance"), default="xi")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", condep.DataWarning)
    studies[arguments.study](arguments)
