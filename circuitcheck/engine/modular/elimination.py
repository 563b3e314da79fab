"""The rank of a matrix modulo a prime, with the rows and columns of a minor that shows it.

Modulo a small prime, nearly all the work is in matrix products, which BLAS does exactly. A large
prime would need six products for each, so there a compiled kernel is quicker.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np

from circuitcheck._jit import worth_compiling
from circuitcheck.engine.modular.blas import choose_splitting, matrix_product
from circuitcheck.engine.modular.residues import Residues, multiply, reduce, require_prime
from circuitcheck.engine.tiles import TILE, aligned_zeros, ceil_div
from circuitcheck.ir.arrays import Floats, Int64s
from circuitcheck.limits import UNLIMITED, Budget
from circuitcheck.parallel import SERIAL, Workers

_PANEL_ROWS = 35  # a tile of each fits the first-level cache, and they make five whole runs
_CELLS_PER_TASK = 1 << 18
_BLOCK_ROWS, _FEW_ROWS, _SPARE_COLUMNS = 256, 16, 8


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
    if not _is_small(prime) and worth_compiling(min(matrix.shape) * (20 + matrix.size / 1000)):
        return _by_panels(matrix, prime, workers, budget, stage)
    with workers.threaded_blas() if min(matrix.shape) > TILE else nullcontext():
        return _by_blocks(matrix, prime, budget, stage)


def _is_small(prime: int) -> bool:
    """Whether a float holds a sum of 128 products of residues, or more."""
    return choose_splitting(prime, _BLOCK_ROWS).more == 1


class _Echelon(NamedTuple):
    """A reduced echelon form: row i of `basis` is 1 at `columns[i]`, where the others are 0."""

    rows: Int64s
    columns: Int64s
    basis: Residues


def _by_blocks(matrix: Residues, prime: int, budget: Budget, stage: str) -> Pivots:
    """Reduce a block of rows, and clear its pivots' columns from all the later rows at once.

    Those columns are moved to the front, and left behind. The later rows are reduced modulo the
    prime only when another product would no longer be exact.
    """
    rest, order, pivots = matrix.copy(), np.arange(matrix.shape[1]), Pivots([], [])
    splitting, terms = choose_splitting(prime, _BLOCK_ROWS), 0
    size = min(_BLOCK_ROWS, splitting.run)
    for first in range(0, len(matrix), size):
        budget.step(stage, first, len(matrix))
        if not rest.size:
            break
        block, rest = reduce(rest[:size], prime), rest[size:]
        rows, columns, basis = _through_window(_by_halves, block, prime)
        count = len(rows)
        pivots.rows.extend((first + rows).tolist())
        pivots.columns.extend(order[columns].tolist())
        leaving, is_behind = np.setdiff1d(np.arange(count), columns), columns >= count
        gaps = columns[is_behind]
        for array in (rest, basis, order[None]):
            array[:, gaps], array[:, leaving] = array[:, leaving], array[:, gaps]
        columns[is_behind] = leaving
        factors, basis = reduce(rest[:, :count], prime), basis[np.argsort(columns), count:]
        rest, order = rest[:, count:], order[count:]
        if terms + count > splitting.run:
            reduce(rest, prime, out=rest)
            terms = 0
        terms += count
        for top in range(0, len(rest) if count else 0, 2 * size):
            budget.step(stage, first, len(matrix))
            part = slice(top, top + 2 * size)
            if _is_small(prime):
                rest[part] -= factors[part] @ basis
            else:
                rest[part] = _less_product(rest[part], factors[part], basis, prime)
    return pivots


def _through_window(
    echelon: Callable[[Residues, int], _Echelon], block: Residues, prime: int
) -> _Echelon:
    """The echelon form of a block, by a method that is first tried on a few of its columns.

    The first columns of a wide block that are not zero nearly always hold all its pivots. An
    identity matrix beside them records the row operations, which one product then repeats.
    """
    height, width = block.shape
    if width > 2 * (height + _SPARE_COLUMNS):
        window = np.flatnonzero(block.any(axis=0))[: height + _SPARE_COLUMNS]
        rows, columns, basis = echelon(np.hstack([block[:, window], np.eye(height)]), prime)
        if (columns < len(window)).all():
            operations = basis[:, len(window) :]
            return _Echelon(rows, window[columns], matrix_product(operations, block, prime))
    return echelon(block, prime)


def _by_halves(block: Residues, prime: int) -> _Echelon:
    if len(block) <= _FEW_ROWS or not block.any():
        return _through_window(_by_rows, block[:_FEW_ROWS], prime)
    half = len(block) // 2
    top, below = _by_halves(block[:half], prime), block[half:]
    bottom = _by_halves(_less_product(below, below[:, top.columns], top.basis, prime), prime)
    cleared = _less_product(top.basis, top.basis[:, bottom.columns], bottom.basis, prime)
    return _Echelon(
        np.append(top.rows, half + bottom.rows),
        np.append(top.columns, bottom.columns),
        np.vstack([cleared, bottom.basis]),
    )


def _by_rows(block: Residues, prime: int) -> _Echelon:
    """With a small prime, only the row and the column in use are reduced, until the end."""
    block, rows, columns, is_small = block.copy(), [], [], _is_small(prime)
    for number in range(len(block)):
        row = reduce(block[number], prime)
        if not row[column := int((row != 0).argmax())]:
            continue
        inverse = pow(int(row[column]), -1, prime)
        unit = multiply(row, np.array(float(inverse - prime * (2 * inverse > prime))), prime)
        factors = reduce(block[:, column, None], prime)
        if is_small:
            block -= factors * unit
        else:
            block = reduce(block - multiply(factors, unit, prime), prime)
        block[number] = unit
        rows.append(number)
        columns.append(column)
    basis = reduce(block[rows], prime)
    return _Echelon(np.array(rows, np.int64), np.array(columns, np.int64), basis)


def _less_product(minuend: Floats, left: Residues, right: Residues, prime: int) -> Residues:
    product = matrix_product(left, right, prime)
    return reduce(np.subtract(minuend, product, out=product), prime, out=product)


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
