"""The rank of a matrix modulo a prime, with the rows and columns of a minor that shows it."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from circuitcheck._jit import worth_compiling
from circuitcheck.engine.modular.residues import Residues, invert, multiply, reduce, require_prime
from circuitcheck.engine.tiles import TILE, aligned_zeros, ceil_div
from circuitcheck.limits import UNLIMITED, Budget
from circuitcheck.parallel import SERIAL, Workers

_PANEL_ROWS = 35  # a tile of each fits the first-level cache, and they make five whole runs
_CELLS_PER_TASK = 1 << 18


class Pivots(NamedTuple):
    """The minor on these rows and columns is not zero, and every larger minor is."""

    rows: list[int]
    columns: list[int]


def find_pivots(
    matrix: Residues,
    prime: int,
    workers: Workers = SERIAL,
    budget: Budget = UNLIMITED,
    stage: str = "eliminating",
) -> Pivots:
    """Gaussian elimination on a copy of `matrix`. Earlier rows are preferred."""
    require_prime(prime)
    if worth_compiling(min(matrix.shape) * (20 + matrix.size / 1000)):
        return _by_panels(matrix, prime, workers, budget, stage)
    pivots = Pivots([], [])
    rest, first = matrix, 0
    while len(live := np.flatnonzero(rest.any(axis=1))):
        budget.step(stage, first, len(matrix))
        row, rest = rest[live[0]], rest[live[0] + 1 :]
        column = int(np.flatnonzero(row)[0])
        factors = multiply(rest[:, column, None], invert(row[column, None], prime), prime)
        rest = reduce(rest - multiply(factors, row, prime), prime)
        first += int(live[0]) + 1
        pivots.rows.append(first - 1)
        pivots.columns.append(column)
    return pivots


def _by_panels(
    matrix: Residues, prime: int, workers: Workers, budget: Budget, stage: str
) -> Pivots:
    from circuitcheck.engine.modular import kernels

    height, width = matrix.shape
    work = aligned_zeros(height, ceil_div(width, TILE) * TILE)
    work[:, :width] = matrix
    order, found = np.arange(work.shape[1]), np.empty(_PANEL_ROWS, np.int64)
    rows: list[int] = []
    for first in range(0, height, _PANEL_ROWS):
        budget.step(stage, first, height)
        last, rank = min(first + _PANEL_ROWS, height), len(rows)
        count = kernels.reduce_panel(work, first, last, rank, float(prime), order, found)
        rows += found[:count].tolist()
        if len(rows) == width:
            break
        if count:
            ends = work[found[:count], len(rows) // TILE * TILE :]
            panel = aligned_zeros(ends.shape[1] // TILE, count, TILE)
            panel[:] = ends.reshape(count, -1, TILE).transpose(1, 0, 2)
            subtract = partial(kernels.subtract_panel, panel=panel, rank=rank, prime=float(prime))
            step = max(TILE, _CELLS_PER_TASK // ends.shape[1])
            for _ in workers.map(subtract, (work[i : i + step] for i in range(last, height, step))):
                pass
    return Pivots(rows, order[: len(rows)].tolist())
