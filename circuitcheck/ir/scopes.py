"""The scope of every node, interned, in space that stays linear on chains and trees.

A variable's *place* is its rank by first appearance among the leaves, and a scope is a bit mask
over places, cut into words. It is stored as *pieces* `(first, end, bits)`: the words from `first`
up to `end` all equal `bits`. Empty words are left out, and only full words share a piece. Nodes
are stored depth first, so most scopes are a few long runs of places and take a few pieces, where
plain masks would take space quadratic in the length of a chain.

A circuit that reads its variables in two orders has scopes of many pieces. One that adds little to
an earlier scope, its *base*, stores only what it adds, so long as reading back through the bases
takes at most twice the pieces. That keeps a chain in any order linear too.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.ir.arrays import Indices, Int32s, Int64s, frozen, take_rows
from circuitcheck.ir.graph import Graph
from circuitcheck.ir.scope_unions import (
    EMPTY,
    FULL,
    SCOPE_COUNT,
    WORD,
    Nodes,
    Scratch,
    Table,
    unite,
)
from circuitcheck.limits import UNLIMITED, Budget

_NODES_PER_STEP = 1 << 16
_RECENT_UNIONS = 1 << 16


@dataclass(frozen=True, eq=False)
class Scopes:
    """`of_node[i]` numbers the scope of node i; equal scopes have equal numbers."""

    graph: Graph
    of_node: Int32s
    sizes: Int32s
    variable_at: Int32s  # from place to the variable's index
    makers: Int32s  # the first node with each scope of two variables or more
    bases: Int32s
    piece_offsets: Int64s
    piece_table: Int64s
    first_uneven_sum: int | None  # its children's scopes are not all equal
    first_overlapping_product: int | None  # its children's scopes are not disjoint

    def __len__(self) -> int:
        return len(self.sizes)

    def pieces(self, scope: int) -> list[list[int]]:
        """They come in no order, and may overlap."""
        rows: list[list[int]] = []
        while scope != EMPTY:
            start, end = self.piece_offsets[scope : scope + 2]
            rows += self.piece_table[start:end].tolist()
            scope = self.bases.item(scope)
        return rows

    def mask(self, scope: int) -> int:
        """A scope as one integer, whose bit p stands for place p."""
        mask = 0
        for first, end, bits in self.pieces(scope):
            mask |= (bits if end == first + 1 else (1 << WORD * (end - first)) - 1) << WORD * first
        return mask

    def variables(self, scope: int) -> list[int]:
        """The indices of the variables in a scope, by place."""
        places: list[int] = []
        for first, end, bits in self.pieces(scope):
            run = range(WORD * first, WORD * end)
            places += run if bits == FULL else [p for p in run if bits >> p - run.start & 1]
        members: list[int] = self.variable_at[sorted({*places})].tolist()
        return members

    def some_variable(self, mask: int) -> int:
        """The index of the variable at the lowest place in a non-empty mask."""
        return int(self.variable_at[(mask & -mask).bit_length() - 1])

    def parts(self) -> tuple[Int64s, Int32s]:
        """For each scope, smaller scopes with lower numbers whose union it is: a ragged array.

        The empty scope and the single variables have no parts.
        """
        simple = len(self.variable_at) + 1
        offsets, slots = take_rows(self.graph.offsets, self.makers[simple:])
        return np.pad(offsets, (simple, 0)), self.of_node[self.graph.targets[slots]]

    def extremes(self, values: Indices) -> tuple[Int64s, Int64s]:
        """The least and the greatest of `values[variable]` over each scope. Values are at least 0.

        The empty scope has greatest -1, and a least above every value.
        """
        least = np.full(len(self), np.iinfo(np.int64).max)
        greatest = np.full(len(self), -1, np.int64)
        singles = slice(1, len(self.variable_at) + 1)
        least[singles] = greatest[singles] = values[self.variable_at]
        _spread_extremes(*self.parts(), least, greatest)
        return least, greatest


@array_loop
def _spread_extremes(offsets: Int64s, parts: Int32s, least: Int64s, greatest: Int64s) -> None:
    for scope in range(len(least)):
        for slot in range(offsets[scope], offsets[scope + 1]):
            least[scope] = min(least[scope], least[parts[slot]])
            greatest[scope] = max(greatest[scope], greatest[parts[slot]])


def compute_scopes(graph: Graph, budget: Budget = UNLIMITED) -> Scopes:
    variable_at, of_node = _place_leaves(graph)
    places = np.arange(len(variable_at))
    words = len(places) // WORD + 1
    # There may be as many scopes as nodes. Pages of zeros cost nothing until they are written.
    sizes, makers, bases = (np.zeros(len(graph) + 2, np.int32) for _ in range(3))
    piece_offsets = np.zeros(len(graph) + 3, np.int64)
    hash_table = np.zeros(2 << len(graph).bit_length(), np.int32)
    recent = np.zeros(min(len(hash_table), _RECENT_UNIONS), np.int32)
    sizes[places + 1], piece_offsets[places + 2] = 1, places + 1
    pieces = np.stack([places // WORD, places // WORD + 1, 1 << places % WORD], axis=1)
    state = np.array([len(places) + 1, len(graph), len(graph)])
    nodes = Nodes(graph.kinds, graph.offsets, graph.targets, of_node)
    bits, ends, touched = np.zeros((3, words), np.int64)
    scratch, node = Scratch(bits, ends, touched, recent), 0
    while node < len(graph):
        budget.step("finding scopes", node, len(graph))
        if piece_offsets[state[SCOPE_COUNT]] + words > len(pieces):
            pieces = np.pad(pieces, ((0, len(pieces) + words + len(graph)), (0, 0)))
        stop = min(node + _NODES_PER_STEP, len(graph))
        table = Table(sizes, makers, bases, piece_offsets, pieces, hash_table, state)
        node = unite(node, stop, nodes, table, scratch)
    count, uneven, overlapping = state.tolist()
    return Scopes(
        graph,
        frozen(of_node),
        frozen(sizes[:count].copy()),
        frozen(variable_at),
        frozen(makers[:count].copy()),
        frozen(bases[:count].copy()),
        frozen(piece_offsets[: count + 1].copy()),
        frozen(pieces[: piece_offsets[count]].copy()),
        uneven if uneven < len(graph) else None,
        overlapping if overlapping < len(graph) else None,
    )


def _place_leaves(graph: Graph) -> tuple[Int32s, Int32s]:
    """The variable at each place, and the scope of each node, filled in for the leaves only."""
    leaves = np.flatnonzero(graph.is_leaf())
    read, firsts, which = np.unique(
        graph.leaf_variables[leaves], return_index=True, return_inverse=True
    )
    order = np.argsort(firsts)
    of_node = np.zeros(len(graph), np.int32)
    of_node[leaves] = np.argsort(order)[which] + 1
    return read[order], of_node
