"""An upper bound on the rank of every node of any circuit, decomposable or not."""

from __future__ import annotations

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.ir.arrays import Bools, Bytes, Int32s, Int64s
from circuitcheck.ir.graph import LEAVES, PRODUCT, Graph

SATURATED = 2**31
"""Stands for "no bound". The product of two bounds then fits in 64 bits."""

_A, _B = 1, 2


def term_count_bounds(graph: Graph, in_a: Bools) -> Int64s:
    """A node that reads one side has rank at most 1; sums add ranks, and products multiply them."""
    sides = np.append(np.where(in_a, _A, _B), 0).astype(np.uint8)[graph.leaf_variables]
    bounds = np.zeros(len(graph), np.int64)
    columns = (graph.kinds, graph.offsets, graph.targets, graph.slot_weights)
    _propagate(*columns, graph.weights.is_zero(), sides, bounds)
    return bounds


@array_loop
def _propagate(
    kinds: Bytes,
    offsets: Int64s,
    targets: Int32s,
    slot_weights: Int32s,
    is_zero: Bools,
    sides: Bytes,
    bounds: Int64s,
) -> None:
    for node in range(len(kinds)):
        start, end = offsets[node], offsets[node + 1]
        if kinds[node] in LEAVES:
            for slot in range(start, end):
                if not is_zero[slot_weights[slot]]:
                    bounds[node] = 1
        elif kinds[node] == PRODUCT:
            bounds[node] = 1
            for child in targets[start:end]:
                sides[node] |= sides[child]
                bounds[node] = min(bounds[node] * bounds[child], SATURATED)
        else:
            # The terms that read only A add up to one such term, as do those that read only B.
            mixed = read = one_sided = constant = 0
            for slot in range(start, end):
                child = targets[slot]
                if bounds[child] == 0 or is_zero[slot_weights[slot]]:
                    continue
                read |= sides[child]
                if sides[child] == _A | _B:
                    mixed += bounds[child]
                else:
                    one_sided |= sides[child]
                    constant = 1
            sides[node] = read
            bounds[node] = min(mixed + (2 if one_sided == _A | _B else constant), SATURATED)
