"""A circuit arranged for the batched kernel: dense layers found, and buffers reused by liveness.

Sums with the same children form a group, which brings those children to one exponent once, and is
then a plain matrix product. That cannot underflow if each sum's weights are within 2^300 of each
other, since the largest child alone keeps the result that high. Any other sum takes its own shift.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.engine.floating.single import FloatPass
from circuitcheck.engine.floating.weights import ZERO_EXPONENT, rounded
from circuitcheck.engine.groups import find_leaders
from circuitcheck.ir.arrays import Bools, Bytes, Floats, Int32s, Int64s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INNER, PRODUCT, SUM, Graph
from circuitcheck.limits import Budget

MULTIPLY, OWN_SHIFT, ALIGN, REUSE, READ = range(5)
"""What a step does. A group is one ALIGN and then REUSEs. READ + v is a leaf of variable v."""

_WIDEST_SPREAD = 300


@dataclass(frozen=True, eq=False)
class Schedule:
    """Each row of `steps` is (action, buffer, first slot, end slot). The last is the root.

    A slot's operand is its child's buffer, or a leaf's value. `scales` holds a leaf's mean as a
    mantissa and an exponent; for a sum in a group, the exponent that its `mantissas` leave out.
    """

    steps: Int64s
    operands: Int32s
    mantissas: Floats
    exponents: Floats
    scales: Floats
    buffer_count: int
    widest_group: int


def schedule(circuit: Circuit, budget: Budget) -> Schedule:
    graph = circuit._scalars()
    means, weights = FloatPass(circuit, budget=budget).values, rounded(graph.weights)
    mantissas = weights.mantissas[graph.slot_weights]
    exponents = np.maximum(weights.exponents, ZERO_EXPONENT)[graph.slot_weights]
    scales = np.stack([means.mantissas, np.maximum(means.exponents, ZERO_EXPONENT)], axis=1)

    leaders = find_leaders(graph, _may_share_a_shift(graph, exponents))
    in_group = np.bincount(leaders, minlength=len(graph))[leaders] > 1
    _factor_out(graph.offsets, in_group, mantissas, exponents, scales)
    actions = np.select(
        [
            graph.is_leaf(),
            graph.kinds == PRODUCT,
            ~in_group,
            leaders == np.arange(len(graph)),
        ],
        [READ + graph.leaf_variables, MULTIPLY, OWN_SHIFT, ALIGN],
        REUSE,
    )
    order = np.argsort(leaders, kind="stable")  # a sum moves up to its leader, after its children
    buffers, operands = np.empty(len(graph), np.int64), graph.targets.copy()
    count = _assign_buffers(order, graph.kinds, graph.offsets, operands, buffers)
    steps = np.stack([actions, buffers, graph.offsets[:-1], graph.offsets[1:]], axis=1)[order]
    widest = int(np.diff(graph.offsets)[in_group].max(initial=0))
    return Schedule(steps, operands, mantissas, exponents, scales[order], int(count), widest)


def _may_share_a_shift(graph: Graph, exponents: Floats) -> Bools:
    counts = np.diff(graph.offsets)
    may = (graph.kinds == SUM) & (counts >= 2)
    starts = graph.offsets[:-1][counts > 0]
    low, high = np.minimum.reduceat(exponents, starts), np.maximum.reduceat(exponents, starts)
    may[counts > 0] &= (low > ZERO_EXPONENT) & (high - low <= _WIDEST_SPREAD)
    return may  # type: ignore[no-any-return]


@array_loop
def _factor_out(
    offsets: Int64s, in_group: Bools, mantissas: Floats, exponents: Floats, scales: Floats
) -> None:
    powers = 0.5 ** np.arange(_WIDEST_SPREAD + 1)
    for node in np.flatnonzero(in_group):
        scales[node, 1] = exponents[offsets[node] : offsets[node + 1]].max()
        for slot in range(offsets[node], offsets[node + 1]):
            mantissas[slot] *= powers[int(scales[node, 1] - exponents[slot])]


@array_loop
def _assign_buffers(
    order: Int64s, kinds: Bytes, offsets: Int64s, operands: Int32s, buffers: Int64s
) -> int:
    """Replace each child among the operands by its buffer, and return the number of buffers."""
    uses = np.zeros(len(kinds), np.int32)
    for node in np.flatnonzero((kinds == SUM) | (kinds == PRODUCT)):
        for slot in range(offsets[node], offsets[node + 1]):
            uses[operands[slot]] += 1
    free, free_count, count = np.empty(len(kinds), np.int64), 0, 0
    for node in order:
        for slot in range(offsets[node], offsets[node + 1] if kinds[node] in INNER else 0):
            child = operands[slot]
            operands[slot] = buffers[child]
            uses[child] -= 1
            if uses[child] == 0:
                free[free_count] = buffers[child]
                free_count += 1
        if free_count:
            free_count -= 1
            buffers[node] = free[free_count]
        else:
            buffers[node] = count
            count += 1
    return count
