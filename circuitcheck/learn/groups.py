"""Dense layers, found in a flat graph: sums that have the same children in the same order."""

from __future__ import annotations

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.ir.arrays import Bools, Int32s, Int64s
from circuitcheck.ir.graph import Graph


def find_leaders(graph: Graph, may_join: Bools) -> Int64s:
    """For each node that may join a group, the first such with its children; else the node."""
    leaders = np.arange(len(graph))
    table = np.full(2 << len(graph).bit_length(), -1, np.int32)
    _find_leaders(may_join, graph.offsets, graph.targets, table, leaders)
    return leaders


@array_loop
def _find_leaders(
    may_join: Bools, offsets: Int64s, targets: Int32s, table: Int32s, leaders: Int64s
) -> None:
    for node in np.flatnonzero(may_join):
        start, end, code = offsets[node], offsets[node + 1], 0
        for slot in range(start, end):
            code = (code * 1000003 + int(targets[slot])) & 0x7FFFFFFF
        code = code * 1103515245 >> 16
        while table[code % len(table)] >= 0:
            other = table[code % len(table)]
            if np.array_equal(targets[start:end], targets[offsets[other] : offsets[other + 1]]):
                leaders[node] = other
                break
            code += 1
        table[code % len(table)] = leaders[node]
