"""One pass up and one pass down, with each leaf at its mean or its maximum."""

from __future__ import annotations

import math

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.engine.floating.weights import ScaledFloats, require_stable, rounded
from circuitcheck.engine.numbers import ScaledFloat
from circuitcheck.ir.arrays import Bools, Bytes, Floats, Int32s, Int64s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INNER, LEAVES, PRODUCT, SUM
from circuitcheck.limits import UNLIMITED, Budget

_NODES_PER_STEP = 1 << 16


class FloatPass:
    """The `values` of all nodes, and the `shares` of each sum or leaf that its slots make up.

    Nodes where `takes_max` is set keep their largest term, whose share is then 1. `choices` holds
    the place of each node's largest term. A variable with a value in `fixed` has that value.
    """

    def __init__(
        self,
        circuit: Circuit,
        takes_max: Bools | None = None,
        fixed: Int32s | None = None,
        budget: Budget = UNLIMITED,
    ) -> None:
        self._graph = graph = circuit._scalars()
        require_stable(graph)
        takes_max = np.zeros(len(graph), np.bool_) if takes_max is None else takes_max
        fixed = np.full(len(circuit.variables), -1, np.int32) if fixed is None else fixed
        self.choices = np.zeros(len(graph), np.int32)
        self.values = ScaledFloats(np.empty(len(graph)), np.empty(len(graph)))
        self.shares = np.ones(len(graph.targets))
        columns = (graph.kinds, graph.leaf_variables, graph.offsets, graph.targets)
        inputs = (*columns, graph.slot_weights, *rounded(graph.weights))
        sizes = np.array(circuit.variables.sizes, np.float64)
        for first in range(0, len(graph), _NODES_PER_STEP):
            budget.step("evaluating the circuit", first, len(graph))
            last = min(first + _NODES_PER_STEP, len(graph))
            arguments = (*inputs, sizes, takes_max, fixed, *self.values, self.shares, self.choices)
            _ascend(first, last, *arguments)

    def root(self) -> ScaledFloat:
        return self.values.item(self._graph.root)

    def flows(self, wanted: Bools) -> Floats:
        """The chance that a draw from the circuit passes through each slot of a wanted node.

        That needs a decomposable circuit with no negative weight. Every parent of a wanted node
        must be wanted.
        """
        graph = self._graph
        flows = self.shares.copy()
        _descend(graph.kinds, graph.offsets, graph.targets, wanted, flows)
        return flows


@array_loop
def _ascend(
    first: int,
    last: int,
    kinds: Bytes,
    leaf_variables: Int32s,
    offsets: Int64s,
    targets: Int32s,
    slot_weights: Int32s,
    weight_mantissas: Floats,
    weight_exponents: Floats,
    sizes: Floats,
    takes_max: Bools,
    fixed: Int32s,
    mantissas: Floats,
    exponents: Floats,
    shares: Floats,
    choices: Int32s,
) -> None:
    for node in range(first, last):
        kind, start, end = kinds[node], offsets[node], offsets[node + 1]
        if kind == PRODUCT:
            total, scale = 1.0, 0.0
            for slot in range(start, end):
                total *= mantissas[targets[slot]]
                scale += exponents[targets[slot]]
                if abs(total) < 2.0**-500:
                    total, scale = total * 2.0**500, scale - 500
        else:
            total, scale, best = 0.0, -1e300, start
            value = fixed[leaf_variables[node]] if kind in LEAVES else -1
            if value >= 0:  # only one slot counts, if any: a leaf's values are consecutive
                shares[start:end] = 0
                best = start + value - targets[start]
                start, end = (best, best + 1) if start <= best < end else (start, start)
            for slot in range(start, end):
                below = exponents[targets[slot]] if kind == SUM else 0.0
                scale = max(scale, below + weight_exponents[slot_weights[slot]])
            for slot in range(start, end):
                term = weight_mantissas[slot_weights[slot]]
                shift = weight_exponents[slot_weights[slot]] - scale
                if kind == SUM:
                    term *= mantissas[targets[slot]]
                    shift += exponents[targets[slot]]
                shares[slot] = term = math.ldexp(term, int(max(shift, -1100.0)))
                total += term
                best = slot if term > shares[best] else best
            choices[node] = best - offsets[node]
            if takes_max[node] and total != 0:
                total = shares[best]
                shares[start:end] = 0
                shares[best] = 1
            elif total != 0:
                for slot in range(start, end):
                    shares[slot] /= total
            if kind in LEAVES and value < 0 and not takes_max[node]:
                total /= sizes[leaf_variables[node]]
        mantissas[node], extra = math.frexp(total)
        exponents[node] = scale + extra if total != 0 else -np.inf


@array_loop
def _descend(kinds: Bytes, offsets: Int64s, targets: Int32s, wanted: Bools, flows: Floats) -> None:
    """Turn shares into flows, in place."""
    arriving = np.zeros(len(kinds))
    arriving[-1] = 1.0
    for node in range(len(kinds) - 1, -1, -1):
        flow = arriving[node] if wanted[node] else 0.0
        for slot in range(offsets[node], offsets[node + 1]):
            flows[slot] *= flow
            if kinds[node] in INNER:
                arriving[targets[slot]] += flows[slot]
