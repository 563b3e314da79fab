"""Floating outputs at rows of data. A missing value, -1, puts each of its leaves at its mean."""

from __future__ import annotations

import weakref

import numpy as np

from circuitcheck._jit import worth_compiling
from circuitcheck.engine.floating.layers import STAGE, layer_outputs
from circuitcheck.engine.floating.schedule import Schedule, schedule
from circuitcheck.engine.floating.single import FloatPass
from circuitcheck.engine.floating.weights import ScaledFloats, relative_error, require_stable
from circuitcheck.engine.lifting import dense_layers
from circuitcheck.engine.numbers import ScaledFloat
from circuitcheck.engine.tiles import TILE, aligned_zeros
from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Floats, Int32s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import Graph
from circuitcheck.limits import MAX_WORKING_BYTES, UNLIMITED, Budget
from circuitcheck.parallel import SERIAL, Workers

_TILE_SLOTS_PER_TASK = 1 << 19  # a few milliseconds
_SCHEDULES: weakref.WeakKeyDictionary[Graph, Schedule] = weakref.WeakKeyDictionary()


def output_error(circuit: Circuit) -> float:
    """A bound on the relative error of the functions below, if no weight is negative."""
    return relative_error(dense_layers(circuit) or circuit._scalars())


def float_mean(circuit: Circuit, budget: Budget, row: Int32s | None = None) -> ScaledFloat:
    """The output with each leaf at its mean, or at its variable's value in `row`."""
    if dense_layers(circuit) is None:
        return FloatPass(circuit, None, row, budget).root()
    row = np.full(len(circuit.variables), -1, np.int32) if row is None else row
    return float_outputs(circuit, row[None], budget=budget).item(0)


def float_outputs(
    circuit: Circuit, rows: Int32s, workers: Workers = SERIAL, budget: Budget = UNLIMITED
) -> ScaledFloats:
    if layers := dense_layers(circuit):
        require_stable(layers)
        return layer_outputs(layers, rows, workers, budget)
    graph, outputs = circuit._scalars(), np.empty((2, len(rows)))
    slots = len(graph.targets) + len(graph)
    if not worth_compiling(len(rows) * (slots + 10)):
        for done, row in enumerate(rows):
            part = budget.within(STAGE, done, len(rows))
            outputs[:, done] = FloatPass(circuit, None, row, part).root()
        return ScaledFloats.of(*outputs)

    if graph not in _SCHEDULES:
        _SCHEDULES[graph] = schedule(circuit, budget)
    plan = _SCHEDULES[graph]
    size = 8 * TILE * (2 * plan.buffer_count + plan.widest_group)
    if size > MAX_WORKING_BYTES:
        raise LimitError(f"evaluating rows needs over {MAX_WORKING_BYTES:,} bytes of buffers.")
    workers = workers if size * workers.threads <= MAX_WORKING_BYTES else SERIAL
    # Several tiles share a task's buffers, which are slow to allocate afresh.
    step = TILE * max(_TILE_SLOTS_PER_TASK // (slots + rows.shape[1]), min(4, 2**26 // slots), 1)
    starts = range(0, len(rows), step)
    results = workers.map(lambda start: _run(plan, rows[start : start + step]), starts)
    for start, result in zip(starts, results, strict=True):
        outputs[:, start : start + step] = result
        budget.step(STAGE, start, len(rows))
    return ScaledFloats.of(*outputs)


def _run(plan: Schedule, rows: Int32s) -> Floats:
    from circuitcheck.engine.floating.kernels import run_tile

    buffers = aligned_zeros(plan.buffer_count, 2, TILE)
    shared = aligned_zeros(plan.widest_group + 1, TILE)
    columns, outputs = np.zeros((rows.shape[1], TILE), np.int32), np.empty((2, len(rows)))
    program = plan.steps, plan.operands, plan.mantissas, plan.exponents, plan.scales
    for first in range(0, len(rows), TILE):
        tile = rows[first : first + TILE]
        columns[:, : len(tile)] = tile.T
        run_tile(*program, columns, buffers, shared)
        outputs[:, first : first + TILE] = buffers[plan.steps[-1, 1], :, : len(tile)]
    return outputs
