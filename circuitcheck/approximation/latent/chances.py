"""The chances with which units choose a child or a value: a matrix whose rows add to 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy  # which imports `scipy.sparse` only when it is used

from circuitcheck.ir.arrays import Floats, Indices

Matrix: TypeAlias = Any
"""A NumPy array, or one of SciPy's in compressed rows."""

LEAST_CHANCE = 2.0**-480
"""A smaller chance is raised to this, so that only what is impossible has the chance 0."""

_SMALL_CELLS = 1 << 12  # below this, SciPy's overhead costs more than the zeros do
_DENSE_SHARE = 1 / 8


@dataclass(frozen=True, eq=False)
class Chances:
    """The matrix `rows[:, None] * weights * columns`, times that of `then`.

    In this form it shares `weights` with the circuit, and with every layer that is tied to it.
    The row of a unit whose mass is zero is all zeros.
    """

    weights: Matrix
    rows: Floats | None = None
    columns: Floats | None = None
    then: Chances | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.shape[0], (self.then or self.weights).shape[1]

    def matrix(self, rows: slice | Indices = slice(None)) -> Matrix:
        """Some rows, written out."""
        found = self.weights[rows]
        if self.rows is not None:
            found = found * self.rows[rows, None]
        if self.columns is not None:
            found *= self.columns
        return found @ self.then.matrix() if self.then else found

    def at(self, values: Indices) -> Floats:
        """Some columns of an input's matrix."""
        if self.then:
            return self.times(self.then.at(values))
        if not isinstance(self.weights, np.ndarray):
            return dense(self.weights[:, values])
        return _scaled(self.weights.take(values, axis=1), self.rows)

    def times(self, below: Floats) -> Floats:
        """The matrix, without `then`, times a matrix with a row for each of its columns."""
        return _scaled(self.weights @ _scaled(below, self.columns), self.rows)

    def transposed_times(self, above: Floats) -> Floats:
        """The adjoint of `times`."""
        return _scaled(self.weights.T @ _scaled(above, self.rows), self.columns)


def _scaled(values: Floats, factors: Floats | None) -> Floats:
    return values if factors is None else values * factors[:, None]


def from_entries(rows: Indices, columns: Indices, values: Floats, shape: tuple[int, int]) -> Matrix:
    """A matrix, dense or sparse as suits it. Entries at the same place are added."""
    cells = shape[0] * shape[1]
    if cells > _SMALL_CELLS and len(values) < _DENSE_SHARE * cells:
        return scipy.sparse.csr_array((values, (rows, columns)), shape)
    return np.bincount(rows.astype(np.int64) * shape[1] + columns, values, cells).reshape(shape)


def entries(matrix: Matrix) -> tuple[Indices, Indices, Floats]:
    """The rows, columns and values of the entries that are not zero, row by row."""
    rows, columns = matrix.nonzero()
    return rows, columns, entries_at(matrix, rows, columns)


def entries_at(matrix: Matrix, rows: Indices, columns: Indices) -> Floats:
    return dense(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def dense(matrix: Matrix) -> Floats:
    found: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return found


def with_rows_normalised(matrix: Matrix) -> Matrix:
    """A lone entry becomes exactly 1, and a row of zeros stays."""
    totals = matrix.sum(axis=1)
    totals[totals == 0] = 1
    if isinstance(matrix, np.ndarray):
        return matrix / totals[:, None]
    found = matrix.tocsr(copy=True)
    found.data /= totals.repeat(np.diff(found.indptr))
    return found
