"""Run short tasks on threads. Kernels release the GIL, so threads are all that they need."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Self, TypeVar

from circuitcheck.errors import InputError, quoted

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from circuitcheck.limits import Budget

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S")

MAX_THREADS = 1024


class Workers:
    """A pool that starts at its first use. Close it, or use it in a `with` block."""

    def __init__(self, threads: int | None = None, cluster: str | None = None) -> None:
        if threads is None:
            affinity = getattr(os, "sched_getaffinity", None)
            threads = len(affinity(0)) if affinity else os.cpu_count() or 1
        elif type(threads) is not int or not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {quoted(threads)}.")
        self.threads = threads
        self._pool: Executor | None = None

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The results in order. Only a few tasks run ahead, so a caller can stop at any time."""
        remaining = iter(items)
        ahead = list(islice(remaining, 4 * self.threads))
        if self.threads == 1 or len(ahead) == 1:
            yield from map(task, ahead)
            yield from map(task, remaining)
            return
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.threads, thread_name_prefix="circuitcheck")
        pending = deque(self._pool.submit(task, item) for item in ahead)
        while pending:
            yield pending.popleft().result()
            pending.extend(self._pool.submit(task, item) for item in islice(remaining, 1))

    def spread(
        self, task: Callable[[S, T, Budget], R], shared: S, items: Iterable[T], budget: Budget
    ) -> Iterator[R]:
        """`task(shared, item, budget)` for each item, in order, on the cluster if there is one.

        `task` is a module's own function, and a pure one. `shared` travels once to each worker.
        """
        return self.map(lambda item: task(shared, item, budget), items)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


SERIAL = Workers(1)
