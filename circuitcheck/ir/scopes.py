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
from circuitcheck.ir.arrays import Bytes, Indices, Int32s, Int64s, frozen, take_rows
from circuitcheck.ir.graph import LEAVES, PRODUCT, Graph
from circuitcheck.limits import UNLIMITED, Budget

EMPTY = 0
"""The number of the empty scope. The variable at place p, alone, is scope p + 1."""

WORD = 63
FULL = (1 << WORD) - 1

_NODES_PER_STEP = 1 << 16
_RECENT_UNIONS = 1 << 16
_HASH_PRIME = 2**31 - 1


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
    node = 0
    while node < len(graph):
        budget.step("finding scopes", node, len(graph))
        if piece_offsets[state[0]] + words > len(pieces):
            pieces = np.pad(pieces, ((0, len(pieces) + words + len(graph)), (0, 0)))
        stop = min(node + _NODES_PER_STEP, len(graph))
        tables = (of_node, sizes, makers, bases, piece_offsets, pieces, hash_table, recent, state)
        node = _unite(node, stop, words, graph.kinds, graph.offsets, graph.targets, *tables)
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


@array_loop
def _unite(
    start: int,
    stop: int,
    words: int,
    kinds: Bytes,
    offsets: Int64s,
    targets: Int32s,
    of_node: Int32s,
    sizes: Int32s,
    makers: Int32s,
    bases: Int32s,
    piece_offsets: Int64s,
    pieces: Int64s,
    hash_table: Int32s,
    recent: Int32s,
    state: Int64s,
) -> int:
    """Find the scopes of nodes from `start`. Return `stop`, or the node at which `pieces` is full.

    `state` holds the number of scopes, the first uneven sum and the first overlapping product.
    """
    word_bits, word_ends = np.zeros(words, np.int64), np.zeros(words, np.int64)
    touched = np.zeros(words, np.int64)
    for node in range(start, stop):
        if kinds[node] in LEAVES or offsets[node] == offsets[node + 1]:
            continue
        scope = of_node[targets[offsets[node]]]
        slot = offsets[node] + 1
        if kinds[node] != PRODUCT:
            while slot < offsets[node + 1] and of_node[targets[slot]] == scope:
                slot += 1
        if slot == offsets[node + 1]:
            of_node[node] = scope
            continue

        bottom = piece_offsets[state[0]]
        if bottom + words > len(pieces):
            return node

        # Many nodes unite the same scopes, and the first has also told whether they fit.
        # Within one word, a union is quicker to make again than to find.
        start_slot, arity = offsets[node], offsets[node + 1] - offsets[node]
        if words > 1:
            key = alike = 0
            for slot in range(start_slot, start_slot + arity):
                key = (key * 40503 + int(of_node[targets[slot]])) & len(recent) - 1
            twin, recent[key] = recent[key], node
            if kinds[twin] == kinds[node] and offsets[twin + 1] - offsets[twin] == arity:
                for i in range(arity):
                    alike += of_node[targets[offsets[twin] + i]] == of_node[targets[start_slot + i]]
            if alike == arity:
                of_node[node] = of_node[twin]
                continue

        # Lay the children's pieces over each other, by their first words.
        count = total = read = 0
        for slot in range(start_slot, start_slot + arity):
            part = of_node[targets[slot]]
            total += int(sizes[part])
            if sizes[part] > sizes[scope]:
                scope = part
            while part != EMPTY:
                for piece in range(piece_offsets[part], piece_offsets[part + 1]):
                    word = pieces[piece, 0]
                    if word_bits[word] == 0:
                        touched[count] = word
                        count += 1
                    word_bits[word] |= pieces[piece, 2]
                    word_ends[word] = max(word_ends[word], pieces[piece, 1])
                    read += 1
                part = bases[part]
        if count == 2:  # the common case, for which a call to sort costs more than all the rest
            touched[0], touched[1] = min(touched[0], touched[1]), max(touched[0], touched[1])
        elif count > 2:
            touched[:count].sort()

        # Write the union's pieces after the last scope's.
        top, reach = bottom, 0
        for place in range(count):
            word = touched[place]
            bits, end = word_bits[word], word_ends[word]
            word_bits[word] = word_ends[word] = 0
            if end <= reach:
                continue
            if top > bottom and word <= reach and bits == FULL and pieces[top - 1, 2] == FULL:
                pieces[top - 1, 1] = end
            else:
                pieces[top, 0], pieces[top, 1], pieces[top, 2] = word, end, bits
                top += 1
            reach = end
        size = code = 0
        for piece in range(bottom, top):
            bits, ones = pieces[piece, 2], 0
            code = (code * 1000003 + bits % _HASH_PRIME + pieces[piece, 0]) % _HASH_PRIME
            code = (code * 1103515245 + pieces[piece, 1]) % _HASH_PRIME
            while bits:
                bits &= bits - 1
                ones += 1
            size += ones * (pieces[piece, 1] - pieces[piece, 0])

        # Unless the union is the largest child's scope, look it up, and keep it if it is new.
        largest = scope
        while sizes[scope] != size:
            code &= len(hash_table) - 1
            other = hash_table[code]
            if other == EMPTY:
                scope = hash_table[code] = state[0]
                sizes[scope], makers[scope], piece_offsets[scope + 1] = size, node, top
                state[0] += 1
            elif sizes[other] == size:  # then it is the union if it lies within it
                part, is_within = other, True
                while part != EMPTY and is_within:
                    for piece in range(piece_offsets[part], piece_offsets[part + 1]):
                        low, high = bottom, top
                        while high - low > 1:
                            middle = (low + high) // 2
                            if pieces[middle, 0] <= pieces[piece, 0]:
                                low = middle
                            else:
                                high = middle
                        is_within &= pieces[low, 0] <= pieces[piece, 0]
                        is_within &= pieces[low, 1] >= pieces[piece, 1]
                        is_within &= pieces[piece, 2] & ~pieces[low, 2] == 0
                    part = bases[part]
                if is_within:
                    scope = other
            code += 1

        # Put in its stead what the other children add to the largest, if that is far less.
        if makers[scope] == node and read <= 2 * (top - bottom):
            added, part = read, largest
            while part != EMPTY:
                added -= piece_offsets[part + 1] - piece_offsets[part]
                part = bases[part]
            if 4 * added <= top - bottom:
                top = bottom
                for slot in range(start_slot, start_slot + arity):
                    part = of_node[targets[slot]]
                    while part != EMPTY and part != largest:
                        for piece in range(piece_offsets[part], piece_offsets[part + 1]):
                            pieces[top] = pieces[piece]
                            top += 1
                        part = bases[part]
                bases[scope], piece_offsets[scope + 1] = largest, top
        of_node[node] = scope
        if kinds[node] != PRODUCT:
            state[1] = min(state[1], node)
        elif total != size:
            state[2] = min(state[2], node)
    return stop
