"""The frontier product and the min-cut of a circuit on one vtree. docs/bounds.md derives them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck._numerals import product_of
from circuitcheck.ir.arrays import Bools, Floats, Indices, Int32s, Int64s, offsets_of
from circuitcheck.structure.layout import Layout
from circuitcheck.structure.widths import widths


@dataclass(frozen=True)
class VtreeCut:
    frontier: int
    min_cut: int
    edges: tuple[tuple[int, int], ...]  # the vtree node below each edge, and its capacity
    at_vtree_node: bool


class VtreeCapacities:
    """A vtree in which the edge above each node has a capacity that bounds the rank across it."""

    def __init__(self, layout: Layout) -> None:
        self.vtree = layout.vtree
        self._tree = tree = layout.tree
        self._leaf_variables = layout.leaf_variables
        self.capacities = widths(layout)
        domains = np.array(layout.circuit.variables.sizes)[layout.leaf_variables]
        self.capacities[tree.leaves] = np.minimum(self.capacities[tree.leaves], domains)
        self._own = self.capacities.copy()
        _limit_by_children(tree.left, tree.right, self.capacities)
        self._costs = np.log(self.capacities)
        self._parents = np.full(len(tree), len(tree) - 1)
        inner = np.flatnonzero(tree.left >= 0)
        self._parents[tree.left[inner]] = self._parents[tree.right[inner]] = inner

    def cut(self, in_a: Bools) -> VtreeCut:
        tree = self._tree
        sides = np.zeros(len(tree), np.bool_)
        sides[tree.leaves] = in_a[self._leaf_variables]
        running = offsets_of(sides.astype(np.int64))
        count_a = running[1:] - running[tree.first]
        leaf_count = (np.arange(len(tree)) - tree.first) // 2 + 1
        pure_a, pure_b = count_a == leaf_count, count_a == 0
        frontiers = [self._crossed(pure_a), self._crossed(pure_b)]
        _cheapest_sides(tree.left, tree.right, self._costs, sides)
        # Logarithms choose the cut, and integers measure it: rounding cannot make it unsound.
        cuts = [self._crossed(sides), *frontiers]
        sizes = [product_of(self.capacities[cut].tolist()) for cut in cuts]
        least = self._lowered(cuts[sizes.index(min(sizes))])
        edges = tuple(zip(least.tolist(), self.capacities[least].tolist(), strict=True))
        return VtreeCut(min(sizes[1:]), min(sizes), edges, min(map(len, frontiers)) <= 1)

    def _lowered(self, cut: Indices) -> Indices:
        """The same cut, with each edge that owes its capacity to those below replaced by them."""
        kept = [cut[:0]]
        while len(cut):
            is_own = self._own[cut] == self.capacities[cut]
            kept.append(cut[is_own])
            cut = np.concatenate([self._tree.left[cut[~is_own]], self._tree.right[cut[~is_own]]])
        return np.unique(np.concatenate(kept))

    def _crossed(self, sides: Bools) -> Indices:
        """The nodes that are not on their parent's side."""
        return np.flatnonzero(sides != sides[self._parents])


@array_loop
def _limit_by_children(left: Int32s, right: Int32s, capacities: Int64s) -> None:
    for node in range(len(left)):
        if left[node] >= 0:
            below = capacities[left[node]] * capacities[right[node]]
            capacities[node] = min(capacities[node], below)


@array_loop
def _cheapest_sides(left: Int32s, right: Int32s, costs: Floats, sides: Bools) -> None:
    """Given the leaves' sides, put the inner nodes where the edges between sides cost least."""
    # What a subtree's cheapest cut costs with its root on side A, less that with it on side B.
    excess = np.where(sides, -np.inf, np.inf)
    for node in range(len(left)):
        if left[node] >= 0:
            excess[node] = 0
            for child in (left[node], right[node]):
                excess[node] += min(max(excess[child], -costs[child]), costs[child])
    sides[-1] = excess[-1] < 0
    for node in range(len(left) - 1, 0, -1):
        if left[node] >= 0:
            for child in (left[node], right[node]):
                follows = abs(excess[child]) <= costs[child]
                sides[child] = sides[node] if follows else excess[child] < 0
