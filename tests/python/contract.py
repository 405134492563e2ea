"""Every public function behind one signature, so that one test can run over them all."""

import dataclasses
from collections.abc import Callable

import numpy as np

import condep
from condep import samplers


@dataclasses.dataclass(frozen=True)
class Method:
    """`call(x, y, given, **options)`. A method with no `given` ignores it."""

    name: str
    call: Callable
    # The fields that hold the answer.
    fields: tuple[str, ...]
    # Whether the result reports dependence, at a threshold that noise does not reach.
    finds: Callable
    is_conditional: bool = False
    is_random: bool = False
    # Whether x, and whether y, enters through its ranks alone.
    ranks_x: bool = True
    ranks_y: bool = True
    takes_x_labels: bool = True
    takes_y_labels: bool = True
    # What errors call x.
    x_name: str = "x"

    def __call__(self, x, y, given=None, **options):
        if self.is_conditional:
            options["given"] = given
        return self.call(x, y, **options)

    def answer(self, *data, **options):
        result = self(*data, **options)
        return np.concatenate([np.ravel(getattr(result, field)) for field in self.fields])


def rejects(result):
    return np.min(result.pvalue) < 0.006


def permutation_crt(statistic):
    def call(x, y, **options):
        sampler = samplers.Permutation()
        return condep.crt(
            x, y, sampler=sampler, statistic=statistic, n_resamples=199, rng=0, **options
        )

    return Method(f"crt-{statistic}", call, TEST, rejects, is_conditional=True, is_random=True)


def binned_test(x, y, **options):
    return condep.binned_test(x, y, n_resamples=199, rng=0, **options)


def fitted_crt(x, y, given, **options):
    """All rows are the reference sample, so that both samples are held alike."""
    sampler = samplers.Fitted(given, y, **options)
    rows = slice(len(y) // 11)
    given = None if given is None else given[rows]
    options |= {"sampler": sampler, "n_resamples": 199, "rng": 0}
    return condep.crt(x[rows], y[rows], given=given, **options)


def quadratic_functional(x, y, **options):
    def eta(xi, xj, y):
        return np.cos((xi - xj + y) / 100)

    return condep.quadratic_functional(x, x, y, eta, bounds=(-200, 200), **options)


def exceeds_its_error(result):
    return (np.diag(result.covariance) > 4 * np.diag(result.standard_error)).any()


def covariance(method, **seed):
    def call(x, y, **options):
        return condep.conditional_covariance(x, y, method=method, **seed, **options)

    fields = ("covariance", "standard_error")
    return Method(
        f"covariance-{method}",
        call,
        fields,
        exceeds_its_error,
        is_random=bool(seed),
        **MOMENTS_OF_X,
    )


TEST = ("statistic", "pvalue")
SHARE = ("estimate", "standard_error", "pvalue")
MOMENTS_OF_X = {"ranks_x": False, "takes_x_labels": False}
METHODS = [
    Method(
        "xi", condep.xi, ("statistic",), lambda result: result.statistic > 0.25, is_conditional=True
    ),
    *(
        Method(function.__name__, function, SHARE, rejects, is_conditional=True, ranks_x=False)
        for function in (condep.explained, condep.importance)
    ),
    Method("chatterjee", condep.chatterjee, TEST, rejects),
    Method("foci", condep.foci, ("selected", "scores"), lambda result: len(result.names) > 0),
    Method("xi_test", condep.xi_test, TEST, rejects),
    Method(
        "ci_test", condep.ci_test, TEST, rejects, is_conditional=True, ranks_x=False, ranks_y=False
    ),
    Method("binned_test", binned_test, TEST, rejects, is_conditional=True, is_random=True),
    *map(permutation_crt, ("adaptive", "xi", "binned")),
    covariance("auto"),
    covariance("paper", rng=0),
    Method(
        "sir",
        condep.sir,
        ("eigenvalues",),
        lambda result: (result.eigenvalues > 0.1).any(),
        **MOMENTS_OF_X,
    ),
    Method(
        "sobol",
        condep.sobol,
        ("first_order", "standard_error"),
        lambda result: result.first_order.max() > 0.1,
        ranks_y=False,
        takes_y_labels=False,
    ),
]

# These two keep only part of the contract, so each test that applies names them.
FITTED = Method("Fitted", fitted_crt, TEST, rejects, is_conditional=True, is_random=True)
QUADRATIC = Method(
    "quadratic_functional", quadratic_functional, ("estimate", "standard_error"), None, x_name="xi"
)
