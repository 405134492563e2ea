"""A user's scikit-learn regressor, as Rust calls it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from condep._base.options import optional_import
from condep._base.types import Floats

type Fitter = Callable[[Floats, Floats], Callable[[Floats], Floats]]


def fitter(learner: Any) -> Fitter:
    """A function that fits a clone of `learner`, and returns the function that predicts."""
    base = optional_import("sklearn.base", "sklearn")
    is_estimator = all(hasattr(learner, method) for method in ("fit", "predict", "get_params"))
    tags = optional_import("sklearn.utils", "sklearn").get_tags
    is_instance = is_estimator and not isinstance(learner, type)
    # An estimator that declares no type is taken at its user's word.
    if not is_instance or tags(learner).estimator_type not in ("regressor", None):
        raise TypeError(
            "learner must be an instance of a scikit-learn regressor, also when y holds class "
            f"labels, not {learner!r}"
        )
    # The same data must give the same result.
    unseeded = {
        name: 0
        for name, value in learner.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    template = base.clone(learner).set_params(**unseeded)

    def fit(x: Floats, y: Floats) -> Callable[[Floats], Floats]:
        model = base.clone(template)
        model.fit(x, y)
        return lambda later: np.array(model.predict(later), dtype=np.float64).ravel()

    return fit
