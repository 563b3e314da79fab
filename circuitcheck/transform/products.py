"""The product of circuits on one vtree, with a node for each pair of nodes that meet.

A pair is expanded on one side at a time. Dense layers of width k then cost 2 k^3 edges rather than
k^4, and only leaves get new weights.
"""

from __future__ import annotations

import functools
import heapq
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from circuitcheck.engine.growth import levels
from circuitcheck.ir.arrays import Indices, Int64s, take_rows
from circuitcheck.ir.circuit import Circuit, require_circuit
from circuitcheck.ir.draft import Draft, require_buildable
from circuitcheck.ir.graph import PRODUCT, SUM, Graph
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from circuitcheck.ir.weights import WeightPool
from circuitcheck.limits import Budget, Listener, OutOfTime, timed
from circuitcheck.structure.compatibility import common_vtree_or_witness
from circuitcheck.structure.decomposability import StructureError, find_overlap
from circuitcheck.structure.determinism import find_nondeterminism
from circuitcheck.structure.structured import respected_vtree
from circuitcheck.transform.carrying import carried, include, joint_variables, over
from circuitcheck.transform.cleaning import pruned, simplified
from circuitcheck.transform.smoothing import aligned

_DETERMINISM_SECONDS = 5.0


def multiply(
    first: Circuit, *others: Circuit, time_limit: float | None = None, progress: Listener = None
) -> Circuit:
    """The product of the functions, over all their variables, as a smooth and structured circuit.

    It needs compatible circuits. It keeps determinism if all have it, and non-negative weights.
    Its size is at most the product of their sizes once they are smooth.
    """
    for circuit in (first, *others):
        require_circuit(circuit)
    with timed(time_limit, progress) as budget:
        circuits = (first, *others)
        variables, draft = joint_variables(circuits), Draft()
        roots = [include(draft, circuit, variables) for circuit in circuits]
        together = draft.circuit(draft.sum(roots), variables)
        vtree = respected_vtree(together, budget, [circuit.vtree for circuit in circuits])
        if vtree is None and variables:
            raise _incompatibility(circuits, budget)
        product = functools.reduce(lambda x, y: _times(x, y, variables, vtree, budget), circuits)
        product = product if others or vtree is None else aligned(product, vtree, budget)
    return carried(product, *circuits, vtree=vtree)


def _times(
    one: Circuit, other: Circuit, variables: Variables, vtree: Vtree | None, budget: Budget
) -> Circuit:
    sides = [simplified(over(side, variables), budget) for side in (one, other)]
    if vtree is not None and all(side._graph.read_variables() for side in sides):
        pairs = _Pairs(*(aligned(side, vtree, budget)._graph for side in sides))
        return pruned(pairs.draft.circuit(pairs.build(budget), variables))
    draft = Draft()  # one is a constant
    scaled = draft.circuit(draft.product([draft.include(side._graph) for side in sides]), variables)
    return scaled if vtree is None else aligned(scaled, vtree, budget)


def _incompatibility(circuits: tuple[Circuit, ...], budget: Budget) -> StructureError:
    variables, draft = joint_variables(circuits), Draft()
    roots, so_far = [include(draft, circuits[0], variables)], circuits[0]
    for other in circuits[1:] or circuits:
        witness = common_vtree_or_witness(so_far, other, budget)
        if hasattr(witness, "kind"):
            break
        roots.append(include(draft, other, variables))
        so_far = draft.circuit(draft.sum(roots), variables)
    return StructureError(f"multiplying needs compatible circuits, but {witness}.", witness)


def square(
    circuit: Circuit, *, time_limit: float | None = None, progress: Listener = None
) -> Circuit:
    """The square of the function, which is non-negative whatever the weights' signs.

    It needs a structured circuit, as `multiply` does, or else a decomposable and deterministic
    one, whose size then stays the same. It keeps decomposability, determinism and the vtree.
    """
    require_circuit(circuit)
    with timed(time_limit, progress) as budget, suppress(OutOfTime):
        patience = budget.at_most(_DETERMINISM_SECONDS)
        if not (find_overlap(circuit, budget) or find_nondeterminism(circuit, patience)):
            graph, pool = circuit._graph, WeightPool()
            weights = map(graph.weights.__getitem__, range(len(graph.weights)))
            entries = np.array([pool.add(weight * weight) for weight in weights], np.int32)
            squared = replace(graph, slot_weights=entries[graph.slot_weights], weights=pool.table())
            return carried(Circuit(squared, circuit.variables, circuit._ids), circuit)
    return multiply(circuit, circuit, time_limit=time_limit, progress=progress)


class _Rows(NamedTuple):
    """Pairs of one kind. A pair of nodes a and b has the key `a << 32 | b`."""

    kind: int
    keys: Int64s
    counts: Indices
    children: Int64s
    weights: Indices


class _Pairs:
    """Both graphs are aligned on one vtree, and have no constants."""

    def __init__(self, first: Graph, second: Graph) -> None:
        self.draft, self._graphs = Draft(), (first, second)
        self._entries = [self.draft.weights.include(graph.weights) for graph in self._graphs]
        self._levels = levels(first), levels(second)

    def build(self, budget: Budget) -> int:
        """Going down by level meets each pair after all of its parents, and so only once."""
        first, second = self._graphs
        root = np.array([first.root << 32 | second.root])
        top = int(self._level(root)[0])
        waiting: dict[int, list[Int64s]] = defaultdict(list, {top: [root]})
        queue, found, edges = [-top], list[_Rows](), 0
        while (level := -heapq.heappop(queue)) > 0:
            budget.step("multiplying", top - level, top)
            for rows in self._expand(np.unique(np.concatenate(waiting.pop(level))), edges):
                found.append(rows)
                edges += len(rows.children)
                below = self._level(rows.children)
                for lower in np.unique(below).tolist():
                    if lower not in waiting:
                        heapq.heappush(queue, -lower)
                    waiting[lower].append(rows.children[below == lower])

        leaves = np.unique(np.concatenate(waiting[0]))
        keys = np.concatenate([*(rows.keys for rows in found), leaves])
        order = np.argsort(keys)
        ordered, inner = keys[order], len(keys) - len(leaves)
        # Leaves come first, since a pair of them may need two nodes.
        made = [self._leaf(key, budget) for key in leaves.tolist()]
        nodes = np.concatenate([len(self.draft) + np.arange(inner), made])[order]
        for rows in found:
            children = nodes[np.searchsorted(ordered, rows.children)]
            self.draft.extend(rows.kind, rows.counts, children, rows.weights)
        return int(nodes[np.searchsorted(ordered, root[0])])

    def _level(self, keys: Int64s) -> Indices:
        total: Int64s = self._levels[0][keys >> 32] + self._levels[1][keys & 0xFFFFFFFF]
        return total

    def _expand(self, keys: Int64s, edges: int) -> list[_Rows]:
        nodes = np.stack([keys >> 32, keys & 0xFFFFFFFF])
        is_left, found = np.ones(len(keys), np.bool_), []
        for side, graph in enumerate(self._graphs):
            chosen = is_left & (graph.kinds[nodes[side]] == SUM)
            is_left &= ~chosen
            counts = graph.offsets[nodes[side, chosen] + 1] - graph.offsets[nodes[side, chosen]]
            require_buildable(edges + counts.sum())
            _, slots = take_rows(graph.offsets, nodes[side, chosen])
            below = np.repeat(nodes[:, chosen], counts, axis=1)
            below[side] = graph.targets[slots]
            weights = self._entries[side][graph.slot_weights[slots]]
            found.append(_Rows(SUM, keys[chosen], counts, below[0] << 32 | below[1], weights))
        one, other = (
            graph.targets[take_rows(graph.offsets, side[is_left])[1]].astype(np.int64)
            for graph, side in zip(self._graphs, nodes, strict=True)
        )
        counts = np.full(is_left.sum(), 2)
        found.append(_Rows(PRODUCT, keys[is_left], counts, one << 32 | other, np.zeros_like(one)))
        return [rows for rows in found if len(rows.keys)]

    def _leaf(self, key: int, budget: Budget) -> int:
        budget.step("multiplying leaves")
        draft, (first, second), (a, b) = self.draft, self._graphs, divmod(key, 1 << 32)
        one, other = first.slots(a), second.slots(b)
        starts = first.targets.item(one.start), second.targets.item(other.start)
        ends = first.targets.item(one.stop - 1), second.targets.item(other.stop - 1)
        entries = [
            draft.weights.add(
                first.weights[first.slot_weights.item(one.start + value - starts[0])]
                * second.weights[second.slot_weights.item(other.start + value - starts[1])]
            )
            for value in range(max(starts), min(ends) + 1)  # a leaf's values are consecutive
        ]
        variable = first.leaf_variables.item(a)
        if len(entries) > 1:
            return draft.categorical(variable, entries)
        return draft.sum([draft.indicator(variable, max(starts))] * len(entries), entries)
