"""From the lines of a file to a circuit, a whole kind of node at a time."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from circuitcheck.errors import InputError, LimitError
from circuitcheck.formats.lines import Lines
from circuitcheck.formats.source import Source
from circuitcheck.formats.text_weights import TextWeights
from circuitcheck.ir.arrays import Indices, Int32s, Int64s, offsets_of, spans
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, INDICATOR, PRODUCT, SUM, Graph
from circuitcheck.ir.graph_builder import NodeError, finish
from circuitcheck.ir.names import NumberedIds
from circuitcheck.ir.variables import Variables
from circuitcheck.limits import MAX_DOMAIN_SIZE, MAX_VARIABLES


class Numbering:
    """The id of each line's node, and the way back. Without `ids`, a node's id is its place."""

    def __init__(self, lines: Lines, ids: Int64s | None = None) -> None:
        self._lines = lines
        self.ids = lines.rows if ids is None else ids
        self._is_positional = ids is None or np.array_equal(ids, lines.rows)
        if not self._is_positional:
            lines.refuse(self.ids < 0, "an id cannot be negative.")
            first = self._rows(self.ids)
            lines.refuse(
                first != lines.rows,
                lambda row: (
                    f"the id {self.ids[row]} is taken by line "
                    f"{lines.words.line(lines.first[first[row]])}; each node needs its own."
                ),
            )

    def resolve(self, words: Indices, what: str = "child") -> Indices:
        """The rows of the nodes that these words name."""
        ids = self._lines.words.integers(words, f"a {what}'s id")
        rows = ids if self._is_positional else self._rows(ids)
        if len(rows) and not 0 <= rows.min() <= rows.max() < len(self.ids):
            missing = np.flatnonzero((rows < 0) | (rows >= len(self.ids)))
            place = missing[words[missing].argmin()]
            nearest = self.ids[np.abs(self.ids - ids[place]).argmin()]
            raise self._lines.words.error(
                words[place],
                f"the {what} {ids[place]} does not exist. The nearest id is {nearest}.",
            )
        return rows.astype(np.int32, copy=False)

    def _rows(self, ids: Indices) -> Indices:
        """The first row with each id, or -1."""
        if self._table is not None:
            return self._table.take(ids + 1, mode="clip")
        rows = self._order.take(np.searchsorted(self.ids[self._order], ids), mode="clip")
        return np.where(self.ids[rows] == ids, rows, -1)

    @cached_property
    def _table(self) -> Int32s | None:
        """Where ids are dense enough, each one's row at id + 1, with -1 at both ends."""
        if self.ids.max() > 16 * len(self.ids):
            return None
        table = np.full(self.ids.max() + 3, len(self.ids), np.int32)
        np.minimum.at(table, self.ids + 1, np.arange(len(self.ids), dtype=np.int32))
        table[table == len(self.ids)] = -1
        return table

    @cached_property
    def _order(self) -> Int64s:
        return np.argsort(self.ids, kind="stable")


class _Block(NamedTuple):
    kind: int
    nodes: Indices
    variables: Indices | None
    counts: Indices
    targets: Indices
    weights: Indices | None


class Assembly:
    """A circuit with a node for each line, numbered by row, and any unnamed nodes after them.

    `declared` is the number of variables, where the file itself states it.
    """

    def __init__(
        self, source: Source, lines: Lines, ids: Int64s | None = None, declared: int | None = None
    ) -> None:
        self._source, self._lines = source, lines
        self._numbering = Numbering(lines, ids)
        self.resolve = self._numbering.resolve
        self.weights = TextWeights(lines.words)
        self._declared = source.variables if declared is None else declared
        self._blocks: list[_Block] = []
        self._numbers = [self._numbering.ids]
        self._parts = [np.zeros(len(lines), np.int32)]
        self._size = len(lines)

    def variables(self, words: Indices, base: int) -> Int64s:
        """Read variables that the file numbers from `base`, as indices from 0."""
        return self._checked(words, self._lines.words.integers(words, "a variable") - base, base)

    def literals(self, words: Indices) -> tuple[Int64s, Int64s]:
        """Read signed variables from 1, as indices from 0 and values."""
        literals = self._lines.words.integers(words, "a literal")
        return self._checked(words, np.abs(literals) - 1, 1), (literals > 0).astype(np.int64)

    def _checked(self, words: Indices, variables: Int64s, base: int) -> Int64s:
        count = MAX_VARIABLES if self._declared is None else self._declared
        for place in np.flatnonzero((variables < 0) | (variables >= count))[:1]:
            subject, kind = f"variable {variables[place] + base}", InputError
            if variables[place] < 0:
                message = f"there is no {subject}: this format numbers them from {base}."
            elif self._declared is None:
                message, kind = f"{subject} is past the limit of {count:,} variables.", LimitError
            else:
                message = f"there is no {subject}: {count} are declared, numbered from {base}."
            raise self._lines.words.error(words[place], message, kind)
        return variables

    def indicators(self, nodes: Indices, variables: Indices, values: Indices) -> None:
        values = values.clip(-1, MAX_DOMAIN_SIZE)  # still wrong if it was, and it fits 32 bits
        self._blocks.append(_Block(INDICATOR, nodes, variables, np.ones_like(nodes), values, None))

    def categoricals(
        self, nodes: Indices, variables: Indices, counts: Indices, weights: Indices
    ) -> None:
        _, values = spans(np.zeros_like(counts), counts)
        self._blocks.append(_Block(CATEGORICAL, nodes, variables, counts, values, weights))

    def products(self, nodes: Indices, counts: Indices, children: Indices) -> None:
        self._blocks.append(_Block(PRODUCT, nodes, None, counts, children, None))

    def sums(
        self, nodes: Indices, counts: Indices, children: Indices, weights: Indices | None = None
    ) -> None:
        self._blocks.append(_Block(SUM, nodes, None, counts, children, weights))

    def constants(self, nodes: Indices, value: bool) -> None:
        """True is an empty product, and false an empty sum."""
        (self.products if value else self.sums)(nodes, np.zeros_like(nodes), nodes[:0])

    def elements(self, parents: Indices, positions: Indices) -> Int64s:
        """Reserve nodes called `<parent>.<k>`, where k is the position among the children."""
        return self.reserve(self._numbering.ids[parents], positions)

    def reserve(self, numbers: Indices, parts: Indices) -> Int64s:
        """Reserve nodes that have no line. `NumberedIds` says what they are called."""
        self._numbers.append(numbers)
        self._parts.append(parts.astype(np.int32))
        self._size += len(numbers)
        return np.arange(self._size - len(numbers), self._size)

    def mentioned(self) -> int:
        """The number of variables up to the last that a leaf reads."""
        read = [block.variables for block in self._blocks if block.variables is not None]
        return max((int(variables.max(initial=-1)) + 1 for variables in read), default=0)

    def finish(self, root: int | None = None, variables: Variables | None = None) -> Circuit:
        """The circuit below the row `root`, by default the last."""
        self._source.budget.step("ordering nodes")
        nodes = np.concatenate([block.nodes for block in self._blocks])
        place = np.empty(len(nodes), np.int32)
        place[nodes] = np.arange(len(nodes), dtype=np.int32)
        ids = NumberedIds(np.concatenate(self._numbers)[nodes], np.concatenate(self._parts)[nodes])
        variables = Variables(self._sizes()) if variables is None else variables
        top = int(place[len(self._lines) - 1 if root is None else root])
        try:
            return finish(self._graph(place), top, variables, ids)
        except NodeError as error:
            rows = np.flatnonzero(self._numbering.ids == ids.numbers[error.node])
            raise self._lines.error(rows[0], error.message) from None

    def _sizes(self) -> list[int]:
        """A categorical fixes its variable's size. Otherwise it is 2, or what indicators need."""
        sizes = np.full(self.mentioned() if self._declared is None else self._declared, 2)
        for block in sorted(self._blocks, key=lambda block: block.kind):
            if block.variables is None:
                continue
            needed = block.targets + 1 if block.kind == INDICATOR else block.counts
            for row in block.nodes[needed > MAX_DOMAIN_SIZE][:1]:
                message = f"a variable may have only {MAX_DOMAIN_SIZE:,} values."
                raise self._lines.error(row, message, LimitError)
            if block.kind == INDICATOR:
                np.maximum.at(sizes, block.variables, needed)
            else:
                variables, first = np.unique(block.variables, return_index=True)
                sizes[variables] = needed[first]
        found: list[int] = sizes.tolist()
        return found

    def _graph(self, place: Int32s) -> Graph:
        """The blocks end to end. `place` says where each node comes."""
        lengths = [len(block.nodes) for block in self._blocks]
        kinds = np.repeat(np.array([block.kind for block in self._blocks], np.uint8), lengths)
        offsets = offsets_of(np.concatenate([block.counts for block in self._blocks]))
        leaf_variables = np.full(len(place), -1, np.int32)
        targets, slot_weights = np.empty(offsets[-1], np.int32), np.zeros(offsets[-1], np.int32)
        first = 0
        while self._blocks:
            block = self._blocks.pop(0)
            last = first + len(block.nodes)
            slots = slice(offsets[first], offsets[last])
            if block.variables is None:
                targets[slots] = place[block.targets]
            else:
                targets[slots], leaf_variables[first:last] = block.targets, block.variables
            if block.weights is not None:
                slot_weights[slots] = block.weights
            first = last
        return Graph(kinds, leaf_variables, offsets, targets, slot_weights, self.weights.table())


def node_ids(lines: Lines, column: int = 1) -> Int64s:
    lines.require_words(2, "a kind of node and an id", exactly=False)
    return lines.integers(column, "a node's id")
