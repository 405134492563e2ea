"""Running a job's blocks of work here, or on any `concurrent.futures.Executor`."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from condep._base.types import Runtime

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


_JOBS_KEPT = 2
_jobs: dict[bytes, Callable[[Any], Any]] = {}
_host = os.urandom(8)


class _Unprepared(NamedTuple):
    """The answer of a worker that has not been sent the job."""

    worker: tuple[bytes, int]


def map_blocks[Block, Output](
    job: Callable[[Block], Output],
    blocks: Sequence[Block],
    executor: "Executor | None",
    run: Runtime,
) -> list[Output]:
    """`[job(block) for block in blocks]`, with progress. Other processes get `job` by pickle."""
    outputs: dict[int, Output] = {}
    report = run[1] or (lambda fraction, finished: None)

    def store(position: int, output: Output) -> None:
        outputs[position] = output
        report(len(outputs) / len(blocks), False)

    try:
        if executor is None:
            for position, block in enumerate(blocks):
                store(position, job(block))
        else:
            _distribute(job, blocks, executor, store)
    finally:
        report(len(outputs) / max(len(blocks), 1), True)
    return [outputs[position] for position in range(len(blocks))]


def _distribute[Block, Output](
    job: Callable[[Block], Output],
    blocks: Sequence[Block],
    executor: "Executor",
    store: Callable[[int, Output], None],
) -> None:
    """Send blocks bare, and the job with its data only in answer to a worker that lacks it."""
    from concurrent.futures import FIRST_COMPLETED, wait

    if not hasattr(executor, "submit") or hasattr(executor, "get_executor"):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "for Dask, pass client.get_executor()"
        )
    token, attempts = os.urandom(16), itertools.count()
    waiting = list(range(len(blocks)))
    running: dict[Future[Any], tuple[int, object]] = {}

    def submit(position: int, worker: object = None) -> None:
        carried = None if worker is None else job
        # Dask would answer a repeated call from its cache, so each has its own number.
        future = executor.submit(_work, token, carried, blocks[position], next(attempts))
        running[future] = position, worker

    def is_being_prepared(worker: object) -> bool:
        return any(worker == target for _, target in running.values())

    try:
        release = True
        while waiting or running:
            while waiting and (release or not running):
                submit(waiting.pop(0))
            release = False
            # The timeout lets Ctrl-C through on every platform.
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                position, target = running.pop(future)
                if not isinstance(output := future.result(), _Unprepared):
                    store(position, output)
                    release |= target is not None
                elif is_being_prepared(output.worker):
                    waiting.append(position)
                else:
                    submit(position, output.worker)
    finally:
        for future in running:
            future.cancel()
        _jobs.pop(token, None)


def _work(token: bytes, carried: Callable[[Any], Any] | None, block: Any, attempt: int) -> Any:
    job = _jobs.get(token) if carried is None else _jobs.setdefault(token, carried)
    for old in list(_jobs)[:-_JOBS_KEPT]:
        _jobs.pop(old, None)
    return _Unprepared((_host, os.getpid())) if job is None else job(block)
