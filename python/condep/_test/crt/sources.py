"""Every kind of `sampler` argument as a source of numbered draws."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from condep import _core
from condep._base.runtime import warn
from condep._base.types import Floats, Runtime
from condep._data import Data, read
from condep._data.block import aligned
from condep._data.containers import as_numpy, index_of
from condep.samplers import Normal, Permutation, Sampler

Span = tuple[int, int]


class Source(Protocol):
    def evaluate(self, plan: _core.Plan, span: Span, run: Runtime) -> Floats:
        """A built-in statistic of the numbered draws."""

    def values(self, span: Span, y: NDArray[Any], run: Runtime) -> NDArray[Any]:
        """The numbered draws in the terms of the user's `y`, for a statistic in Python."""


class Native:
    """A built-in sampler."""

    def __init__(self, sampler: Sampler, data: Mapping[str, Data], seed: int, run: Runtime) -> None:
        self.sampler, self.y, self.seed = sampler, data["y"], seed
        self.bound = sampler._bind(data, run)
        warn(self.bound.warnings())
        if sampler._classes() is not None and self.y.blocks[0].is_unordered:
            self._check_labels(run)

    def _check_labels(self, run: Runtime) -> None:
        """Rust lets a label stand for any class, unless it gets the codes as numbers."""
        [block] = self.y.blocks
        assert block.levels is not None
        self.bound.check(self.y.table, run[0])
        try:
            self.bound.check(_core.Table([block.values.astype(np.int64)], None, run[0]), run[0])
        except ValueError as error:
            first, last = np.asarray(block.levels, dtype=object)[[0, -1]]
            raise ValueError(
                f"{error}. Its classes stand for y's labels in order, from {first!r} to {last!r}"
            ) from None

    def evaluate(self, plan: _core.Plan, span: Span, run: Runtime) -> Floats:
        return plan.block(run, self.bound, self.seed, span)

    def values(self, span: Span, y: NDArray[Any], run: Runtime) -> NDArray[Any]:
        if isinstance(self.sampler, Permutation):
            rows = _core.Table([np.arange(len(y), dtype=np.int64)], None, run[0])
            return np.asarray(y[self.bound.draws(run, rows, self.seed, span).astype(np.intp)])
        draws = self.bound.draws(run, self.y.table, self.seed, span)
        classes = self.sampler._classes()
        if classes is None:
            return self.sampler._decode(draws)
        return np.asarray(self._classes(classes, y)[draws.astype(np.intp)])

    def _classes(self, count: int, y: NDArray[Any]) -> NDArray[Any]:
        block = self.y.blocks[0]
        first_rows = np.unique(block.values, return_index=True)[1]
        if len(first_rows) == count:
            return y[first_rows]
        if block.levels is not None and len(block.levels) == count:
            return np.asarray(block.levels)
        if block.levels is None and np.isin(y, np.arange(count)).all():
            return np.arange(count).astype(y.dtype)
        raise ValueError(
            f"the sampler draws {count} values but y shows {len(first_rows)}, so they cannot be "
            f"matched; code y as 0 to {count - 1}"
        )


class Foreign:
    """Draws that Python makes, by a callable or a SciPy distribution."""

    def __init__(self, sampler: Any, y: Data, seed: int) -> None:
        self.sampler, self.y, self.seed = sampler, y, seed
        self.rows = y.rows if y.kept is None else len(y.kept)

    def values(self, span: Span, y: object = None, run: object = None) -> NDArray[Any]:
        size = span[1] - span[0]
        rng = np.random.default_rng([self.seed, span[0]])
        if is_distribution(self.sampler):
            draws = self._from_distribution(rng, size)
        else:
            draws = self.sampler(rng, size)
        return checked(draws, size, self.y)

    def _from_distribution(self, rng: "np.random.Generator", size: int) -> Any:
        law, kept = self.sampler, self.y.kept
        if not hasattr(law, "rvs"):
            per_row = np.ndim(law.support()[0]) > 0
            return law.sample(size if per_row else (size, self.rows), rng=rng)

        def select(value: Any) -> Any:
            # Omitted rows may have no valid parameters.
            if np.ndim(value) == 0 or np.size(value) == 1:
                return value
            if np.shape(value) != (self.rows,):
                raise ValueError(
                    f"a parameter of the sampler has shape {np.shape(value)}; "
                    f"it must be one number, or one for each of the {self.rows} rows"
                )
            return np.asarray(value) if kept is None else np.asarray(value)[kept]

        if not hasattr(law, "dist"):
            # A multivariate law draws all the rows at once.
            return np.reshape(law.rvs(size=size, random_state=rng), (size, -1))
        named = {name: select(value) for name, value in law.kwds.items()}
        shape = size, self.y.rows
        return law.dist.rvs(*map(select, law.args), **named, size=shape, random_state=rng)

    def evaluate(self, plan: _core.Plan, span: Span, run: Runtime) -> Floats:
        return evaluate_ready(plan, self.values(span), self.y, run)


def is_distribution(sampler: Any) -> bool:
    return hasattr(sampler, "rvs") or (hasattr(sampler, "sample") and hasattr(sampler, "icdf"))


def is_from_scipy(sampler: Any) -> bool:
    return type(sampler).__module__.startswith("scipy.")


def bare_parameters(sampler: Any) -> list[NDArray[Any]]:
    """The arrays in a law of SciPy's new kind, each of which may have been a Series."""
    parameters = [] if hasattr(sampler, "rvs") else _parameters(sampler)
    return [value for value in parameters if isinstance(value, np.ndarray) and value.size > 1]


def native_twin(sampler: Any) -> Any:
    """SciPy's normal law as the built-in one, which is several times faster; else `sampler`."""
    if is_from_scipy(sampler) and getattr(getattr(sampler, "dist", None), "name", "") == "norm":
        named = dict(zip(("loc", "scale"), sampler.args, strict=False)) | sampler.kwds
        return Normal(named.get("loc", 0.0), named.get("scale", 1.0))
    return sampler


def per_row_parameters(sampler: Any) -> dict[str, Any]:
    """What must be aligned with the data."""
    if isinstance(sampler, Sampler):
        return sampler._per_row()
    parameters = _parameters(sampler) if is_distribution(sampler) else []
    indexed = [value for value in parameters if index_of(value) is not None]
    return {f"the sampler's parameter {at}": value for at, value in enumerate(indexed)}


def _parameters(law: Any) -> list[Any]:
    """A SciPy law's parameters as they were passed, and those of any law that it transforms."""
    if hasattr(law, "rvs"):
        return [*getattr(law, "args", ()), *getattr(law, "kwds", {}).values()]
    # The public attributes of the new kind are bare arrays.
    inner = _parameters(law._dist) if hasattr(law, "_dist") else []
    return [*getattr(law, "_original_parameters", {}).values(), *inner]


def checked(draws: Any, size: int, y: Data) -> NDArray[Any]:
    """Draws of the rows in use, from draws of those or of all rows."""
    if np.ma.is_masked(draws):
        raise ValueError("the sampler's draws have masked values")
    array: NDArray[Any] = as_numpy(draws)
    if y.kept is not None and array.shape == (size, len(y.kept)):
        array = array[:, y.kept]
    if array.shape != (size, y.rows):
        raise ValueError(
            f"the sampler's draws have shape {array.shape}, but {(size, y.rows)} is needed: "
            "(n_resamples, n), with one draw of all of y in each row"
        )
    return array


def evaluate_ready(plan: _core.Plan, draws: NDArray[Any], y: Data, run: Runtime) -> Floats:
    return plan.block(run, as_sampler(draws, y), 0, (0, len(draws)))


def as_sampler(draws: NDArray[Any], y: Data) -> _core.Sampler:
    return _core.Sampler.ready(_as_floats(draws, y))


def _as_floats(draws: NDArray[Any], y: Data) -> Floats:
    """Floats in the same order as the draws, or equal where their labels are."""
    if draws.dtype.kind in "bf" and y.blocks[0].levels is None:
        return aligned(draws.astype(np.float64, copy=False))
    name = "the sampler's draws"
    [block] = read((1, None), "raise", (name,), (), **{name: draws.ravel()})[0].blocks
    values, known = block.values, y.blocks[0].levels
    if known is not None and not y.blocks[0].is_unordered:
        values = _positions(draws.ravel(), known)
    elif block.levels is not None and known is None:
        raise TypeError("the sampler drew labels, but y holds numbers")
    elif known is not None and values.dtype.kind == "f" and (values % 1).any():
        values = _positions(draws.ravel(), known)
    elif values.dtype == np.int64 and max(int(values.max()), -int(values.min())) > 2**53:
        values = np.unique(values, return_inverse=True)[1]
    return values.astype(np.float64).reshape(draws.shape)


def _positions(labels: NDArray[Any], levels: Any) -> NDArray[np.int64]:
    position: Callable[[Any], int] = {level: at for at, level in enumerate(levels)}.__getitem__
    try:
        return np.fromiter(map(position, labels.tolist()), dtype=np.int64)
    except KeyError as error:
        raise ValueError(f"the sampler drew {error}, which is not one of the labels of y") from None
