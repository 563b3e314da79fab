"""The width at each vtree node: how many items its subtree exports to the rest of the circuit."""

from __future__ import annotations

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.ir.arrays import Bytes, Int32s, Int64s
from circuitcheck.ir.graph import SUM
from circuitcheck.structure.layout import Layout


def widths(layout: Layout) -> Int64s:
    """The width at each vtree node, in post-order. The circuit must respect the vtree.

    An item is a node, or a set of two or more children of a product. It is exported all along a
    path of the vtree: from its `bottom`, where its scope first fits, to just under its `top`,
    the highest place at which something uses it.
    """
    graph, tree, at = layout.circuit._scalars(), layout.tree, layout.at
    beyond, joins = len(tree), layout.joins()

    bottom = np.concatenate([at, np.full(len(layout.followed), -1, np.int32)])
    top = np.full(len(bottom), -1, np.int32)
    top[graph.root] = beyond
    _export_terms(graph.kinds, graph.offsets, graph.targets, at, top)
    _export_factors(layout.factor_offsets, layout.factors, joins, len(graph), bottom, top)

    # A path leaves a subtree exactly if it starts in it and does not end in it.
    exported = (bottom >= 0) & (top > bottom)
    starts = np.bincount(bottom[exported] + 1, minlength=beyond + 2)
    running = np.cumsum(starts - np.bincount(top[exported] + 1, minlength=beyond + 2))
    items = running[1:-1] - running[tree.first]
    constant = layout.circuit._scopes().first_uneven_sum is not None
    result: Int64s = np.maximum(items + constant, 1)
    return result


@array_loop
def _export_terms(kinds: Bytes, offsets: Int64s, targets: Int32s, at: Int32s, top: Int32s) -> None:
    for node in range(len(kinds)):
        if kinds[node] == SUM:
            for child in targets[offsets[node] : offsets[node + 1]]:
                top[child] = max(top[child], at[node])


@array_loop
def _export_factors(
    offsets: Int64s, factors: Int32s, joins: Int32s, nodes: int, bottom: Int32s, top: Int32s
) -> None:
    """Bracket each product's factors as the vtree does, and make an item of each bracket.

    `joins` holds the vtree node between each factor and the next. The vtree brackets a set in
    only one way, so a set is known by its two halves.
    """
    pairs = {np.int64(-1): np.int64(-1)}
    waiting, waiting_joins = np.empty(len(factors), np.int64), np.empty(len(factors), np.int32)
    for row in range(len(offsets) - 1):
        depth = 0
        for slot in range(offsets[row], offsets[row + 1]):
            item = np.int64(factors[slot])
            while depth > 0 and waiting_joins[depth - 1] < joins[slot]:
                depth -= 1
                left, join = waiting[depth], waiting_joins[depth]
                top[left], top[item] = max(top[left], join), max(top[item], join)
                if depth > 0 or slot + 1 < offsets[row + 1]:  # the whole is the product itself
                    item = pairs.setdefault(left << 32 | item, np.int64(nodes + len(pairs) - 1))
                    bottom[item] = join
            waiting[depth], waiting_joins[depth] = item, joins[slot]
            depth += 1
