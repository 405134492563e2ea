"""Timing a function beside its peer, in one process and on the same cores."""

import ctypes
import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Call = Callable[[], object]
TURNS = 4
TURN_SECONDS = 0.1
# Past this, two turns are enough.
LONGEST_SECONDS = 8


@dataclass(frozen=True)
class Case:
    """One row of the benchmark table.

    Attributes:
        function: The public function and its options.
        data: The input, in a few words.
        ours: Runs condep; takes `workers`.
        peer: The peer's name.
        peer_calls: Ways to run the peer. The fastest counts.
        target: The ratio to reach, if one is set.
        takes_workers: Whether `ours` can be held to one thread.
    """

    function: str
    data: str
    ours: Callable[[int | None], object]
    peer: str = ""
    peer_calls: Sequence[Call] = ()
    target: float | None = None
    takes_workers: bool = True


@dataclass(frozen=True)
class Measurement:
    """Seconds on all cores, on one, and for the peer; and the memory that the call added."""

    seconds: float
    serial_seconds: float
    peer_seconds: float | None
    peak_bytes: int


def best_seconds(*calls: Call) -> list[float]:
    """The fastest run of each call. They take turns, so that a busy spell slows them all."""
    best, began = [math.inf] * len(calls), time.perf_counter()
    for turn in range(TURNS):
        for at, call in enumerate(calls):
            spent = 0.0
            while spent < TURN_SECONDS:
                start = time.perf_counter()
                call()
                elapsed = time.perf_counter() - start
                best[at], spent = min(best[at], elapsed), spent + elapsed
        # A peer's idle threads spin for a while, and would slow the next call.
        time.sleep(0.15)
        if turn > 0 and time.perf_counter() - began > LONGEST_SECONDS:
            break
    return best


def peak_bytes(call: Call) -> int:
    """How far the call raises resident memory (Linux with glibc)."""

    def status(field: str) -> int:
        found = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
        assert found
        return 1024 * int(found[1])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    return max(status("VmHWM") - before, 0)


def measure(case: Case) -> Measurement:
    peak = peak_bytes(lambda: case.ours(None))
    calls = lambda: case.ours(None), lambda: case.ours(1), *case.peer_calls
    seconds, serial, *peers = best_seconds(*calls)
    return Measurement(seconds, serial, min(peers, default=None), peak)
