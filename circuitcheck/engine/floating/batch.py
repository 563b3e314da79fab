"""Floating outputs at rows of data. A missing value, -1, puts each of its leaves at its mean."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from circuitcheck._jit import worth_compiling
from circuitcheck.engine.floating.layers import STAGE, layer_outputs
from circuitcheck.engine.floating.scalars import scalar_outputs
from circuitcheck.engine.floating.single import FloatPass
from circuitcheck.engine.floating.weights import ScaledFloats, relative_error, require_stable
from circuitcheck.engine.lifting import row_layers
from circuitcheck.engine.numbers import ScaledFloat
from circuitcheck.ir.arrays import Int32s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.layers import Layers
from circuitcheck.limits import UNLIMITED, Budget
from circuitcheck.parallel import SERIAL, Workers

_MEANS = WeakKeyDictionary[Layers, ScaledFloats]()  # which every likelihood asks for again


def output_error(circuit: Circuit) -> float:
    """A bound on the relative error of the functions below, if no weight is negative."""
    return relative_error(row_layers(circuit) or circuit._scalars())


def float_mean(circuit: Circuit, budget: Budget, row: Int32s | None = None) -> ScaledFloat:
    """The output with each leaf at its mean, or at its variable's value in `row`."""
    if row_layers(circuit) is None:
        return FloatPass(circuit, None, row, budget).root()
    row = np.full(len(circuit.variables), -1, np.int32) if row is None else row
    return float_outputs(circuit, row[None], budget=budget).item(0)


def float_outputs(
    circuit: Circuit, rows: Int32s, workers: Workers = SERIAL, budget: Budget = UNLIMITED
) -> ScaledFloats:
    if layers := row_layers(circuit):
        require_stable(layers)
        if len(rows) != 1 or (rows >= 0).any():
            return layer_outputs(layers, rows, workers, budget)
        if layers not in _MEANS:
            _MEANS[layers] = layer_outputs(layers, rows, workers, budget)
        return _MEANS[layers]
    if worth_compiling(len(rows) * (circuit._slot_count + circuit._node_count + 10)):
        return scalar_outputs(circuit, rows, workers, budget)
    outputs = np.empty((2, len(rows)))
    for done, row in enumerate(rows):
        part = budget.within(STAGE, done, len(rows))
        outputs[:, done] = FloatPass(circuit, None, row, part).root()
    return ScaledFloats.of(*outputs)
