"""Numba on demand. Starting it costs about half a second, so small inputs never do."""

from __future__ import annotations

import functools
import pickle
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

# Array lengths at which compiled code wins: counting numba's start, and once it has started.
COLD_THRESHOLD = 100_000
WARM_THRESHOLD = 500

_interpreted_steps = 0.0  # so far, since many small jobs also add up to numba's start

while_compiling: list[Callable[[], None]] = []
"""Each is called now and then while numba compiles, which no `Budget` sees."""


def numba_started() -> bool:
    return "numba" in sys.modules


def worth_compiling(steps: float) -> bool:
    """Whether compiled code wins on a job of this many interpreted steps of a few microseconds.

    After a no, the job counts as interpreted.
    """
    global _interpreted_steps
    is_warm = numba_started() or _interpreted_steps >= 5 * COLD_THRESHOLD
    if steps >= (WARM_THRESHOLD if is_warm else COLD_THRESHOLD):
        return True
    _interpreted_steps += steps
    return False


@functools.cache
def _numba() -> Any:
    import numba
    from numba.core import event

    def tell(*_: object) -> None:
        for listener in while_compiling:
            listener()

    listener = type("Listener", (event.Listener,), {"on_start": tell, "on_end": tell})
    event.register("numba:run_pass", listener())
    return numba


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` at its first call, with a cache on disk where one can be kept.

    Kernels are serial and release the GIL: numba's own thread pools do not survive a fork.
    They check no index, so callers pass only validated arrays.
    """
    kernel: Any = None

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        nonlocal kernel
        numba = _numba()
        njit = functools.partial(numba.njit, function, nogil=True, error_model="numpy")
        result: R
        try:
            kernel = kernel or njit(cache=True)
            result = kernel(*args, **kwargs)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            # No folder is writable, or the cache is damaged. Both fail before the kernel runs.
            kernel = njit()
            result = kernel(*args, **kwargs)
        return result

    return call


def array_loop(function: Callable[P, R]) -> Callable[P, R]:
    """Run a loop over arrays as plain Python when they are short, and compiled when long.

    The loop must call no other function of ours, and must not rely on integer overflow.
    """
    fast = compiled(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        longest = max(arg.size for arg in args if isinstance(arg, np.ndarray))
        return (fast if worth_compiling(longest) else function)(*args, **kwargs)

    return call
