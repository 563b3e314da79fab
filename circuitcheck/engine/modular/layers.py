"""A layered plan's tapes modulo a prime. A sum layer is a matrix product in BLAS.

A value is an array at [unit, row probe, column probe]. It has length 1 along the axis of a side
that it does not read.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuitcheck.engine.modular.blas import matrix_product
from circuitcheck.engine.modular.residues import (
    Residues,
    UnluckyPrime,
    array_residues,
    random_words,
    reduce,
    residues_of,
    weight_residues,
)
from circuitcheck.engine.modular.runner import ModularArithmetic
from circuitcheck.engine.program.interpreter import interpret, layer_constants
from circuitcheck.engine.program.operators import Lookup, Matrix, Repeat
from circuitcheck.engine.program.plan import Plan
from circuitcheck.engine.program.program import CONSTANT, MIXED, A, B
from circuitcheck.engine.reuse import ConvertedTensors
from circuitcheck.engine.tiles import EDGE, TILE, tiled, untiled
from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Int64s
from circuitcheck.ir.layer_algebra import weighted
from circuitcheck.ir.tensors import Tensor
from circuitcheck.ir.weights import WeightTable
from circuitcheck.limits import MAX_WORKING_BYTES, Budget

_KEPT_WEIGHTS = 1 << 26
_TASK_FLOATS = 1 << 25  # in all the buffers of a task
_COLUMNS_PER_PIECE = 1 << 11


class LayerRunner:
    """A `Runner` for a layered plan. Any of its methods may raise UnluckyPrime."""

    def __init__(self, plan: Plan, prime: int) -> None:
        self._tapes, self._arithmetic = plan.tapes, ModularLayers(prime)
        self._constants = layer_constants(plan.operators, plan.tapes[CONSTANT], self._arithmetic)
        self.panel = EDGE * max(1, min(plan.tapes[s].lanes(_TASK_FLOATS) for s in (A, B)) // EDGE)
        floats = [tape.floats for tape in plan.tapes]
        self.task_bytes = 8 * max(self.panel * max(floats), self.task_cells(0) * floats[MIXED])
        if (least := 8 * TILE * max(floats)) > MAX_WORKING_BYTES:
            raise LimitError(
                f"evaluating across this cut needs {least / 2**30:.1f} GiB of buffers; the limit "
                f"is {MAX_WORKING_BYTES // 2**30} GiB. Use fewer units in the widest layers."
            )

    def run_side(self, side: int, inputs: Int64s, budget: Budget) -> Residues:
        tape, count = self._tapes[side], len(inputs)
        probes = np.expand_dims(inputs.T.copy(), 2 if side == A else 1)
        found = interpret(tape, self._arithmetic, self._constants, inputs=probes, budget=budget)
        exports = np.empty((tape.export_units.sum(), count))
        for out, values in zip(_pieces(exports, tape.export_units), found, strict=True):
            out[:] = values.reshape(len(values), -1)
        return tiled(exports)

    def task_cells(self, cells: int) -> int:
        # One sum of dot products holds no layer for each entry, and is a plain matrix product.
        tape = self._tapes[MIXED]
        return 1 << 20 if tape.widest == 1 else max(TILE, tape.lanes(_TASK_FLOATS))

    def run_mixed(self, rows: Residues, columns: Residues, out: Residues, budget: Budget) -> None:
        tapes, (height, width) = self._tapes, out.shape
        of_a = _pieces(untiled(rows, height)[:, :, None], tapes[A].export_units)
        of_b = _pieces(untiled(columns, width)[:, None, :], tapes[B].export_units)
        (root,) = interpret(tapes[MIXED], self._arithmetic, self._constants, of_a, of_b, (), budget)
        out[:] = root[0]


def _pieces(exports: Residues, units: Int64s) -> Sequence[Residues]:
    return np.split(exports, np.cumsum(units))[:-1]


class ModularLayers(ModularArithmetic):
    """The `LayerArithmetic` of residues.

    An open probe mixes its variable's values with random residues, which its number seeds.
    """

    one = np.ones((1, 1, 1))

    def __init__(self, prime: int) -> None:
        super().__init__(prime)
        self._product = partial(matrix_product, prime=prime)
        self._tables: dict[WeightTable, Residues] = {}
        self._tensors = ConvertedTensors(self._compact_residues, _KEPT_WEIGHTS)

    def lookup(self, operator: Lookup, probes: Int64s) -> Residues:
        tensor, flat = operator.tensor, probes.ravel()
        if flat.min() >= 0:
            return self._columns(tensor, flat).reshape(-1, *probes.shape)
        total = np.zeros((tensor.shape[0], 1))
        mixtures = self._mixtures(flat, tensor.shape[1])
        for first in range(0, len(mixtures), _COLUMNS_PER_PIECE):
            piece = slice(first, first + _COLUMNS_PER_PIECE)
            term = self._product(self._columns(tensor, piece), mixtures[piece])
            total = self.plus(total, term) if first else term
        return total.reshape(-1, *probes.shape)

    def _mixtures(self, probes: Int64s, size: int) -> Residues:
        """The weight at [value, probe]. The last value has what the others leave of 1."""
        mixtures = np.empty((size, len(probes)))
        words = random_words(b"mixture", probes.tolist(), size - 1)
        mixtures[:-1] = residues_of(words.T, self.prime)
        others = self._product(np.ones((1, size - 1)), mixtures[:-1])
        mixtures[-1:] = reduce(1 - others, self.prime)
        return mixtures

    def weighted(self, operator: Matrix, x: Residues) -> Residues:
        weights = self._columns(operator.tensor, operator.columns)
        sums: Residues = weighted(
            weights,
            x,
            operator.groups,
            operator.units,
            self._product,
            transposed=operator.is_transposed,
        )
        return sums

    def repeated(self, operator: Repeat, x: Residues) -> Residues:
        shape, lanes = (operator.before, operator.size, operator.after), x.shape[1:]
        if not operator.is_transposed:
            return np.broadcast_to(x[None, :, None], (*shape, *lanes)).reshape(-1, *lanes)
        terms = np.moveaxis(x.reshape(*shape, *lanes), 1, 2)
        return self._total(terms.reshape(-1, operator.size, *lanes))

    def dot(self, x: Residues, y: Residues, units: int) -> Residues:
        if x.shape[1] < y.shape[1] or x.shape[2] > y.shape[2]:
            x, y = y, x
        if x.shape[2] == y.shape[1] == 1:
            return self._product(x[:, :, 0].T, y[:, 0])[None]
        return self._total(self.times(x, y))[None]

    def _total(self, terms: Residues) -> Residues:
        """The sum along the first axis."""
        flat = terms.reshape(len(terms), math.prod(terms.shape[1:]))
        return self._product(np.ones((1, len(terms))), flat).reshape(terms.shape[1:])

    def _columns(self, tensor: Tensor, columns: slice | Int64s) -> Residues:
        """The residues of some columns. Of a large tensor, few are ever read."""
        kept = self._tensors.kept(tensor)
        source = tensor.values if kept is None else kept
        values = source[:, columns] if isinstance(columns, slice) else source.take(columns, axis=1)
        if kept is None:
            return self._residues(tensor, values)
        return values.astype(np.float64, copy=False)

    def _compact_residues(self, tensor: Tensor) -> NDArray[Any]:
        residues = self._residues(tensor, tensor.values)
        return residues.astype(np.float32) if self.prime < 2**24 else residues

    def _residues(self, tensor: Tensor, values: NDArray[Any]) -> Residues:
        if (table := tensor.table) is not None:
            if table not in self._tables:
                self._tables[table] = weight_residues(table, self.prime)
            entries: Residues = self._tables[table][values]
            return entries
        residues = array_residues(values, self.prime)
        if not tensor.decimals:
            return residues
        if 10 % self.prime == 0:
            raise UnluckyPrime
        unit = residues_of(np.array([pow(10, -tensor.decimals, self.prime)]), self.prime)
        return self.times(residues, unit)
