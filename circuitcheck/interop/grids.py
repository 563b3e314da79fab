"""A circuit made from arrays of nodes, in the way that tensor libraries think of layers."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.families.arguments import require_edges
from circuitcheck.interop.tables import Table
from circuitcheck.ir.arrays import Bools, Indices, spans
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, PRODUCT, SUM, subgraphs
from circuitcheck.ir.graph_builder import GraphBuilder, check_slots
from circuitcheck.ir.variables import Domain, Variables, is_integer
from circuitcheck.ir.weights import ONE
from circuitcheck.limits import MAX_DOMAIN_SIZE

Names: TypeAlias = Sequence[str] | Mapping[str, Domain] | None

UNIT = 0
"""The node of the constant 1, an empty product."""

_MOST_LISTED = 8


class _Inner(NamedTuple):
    children: Indices
    kept: Bools
    weights: Table | None  # None for products


class _Leaves(NamedTuple):
    columns: Indices
    weights: Table


class Grids:
    """Each method adds an array of nodes, and returns their indices in that shape.

    Arguments broadcast. No edge is written until `finish`, so a model that is too large is
    refused at little more than the cost of looking at it.
    """

    def __init__(self) -> None:
        self._blocks: list[_Inner | _Leaves] = []
        self._sizes: dict[int, int] = {}  # the number of values of each column of the data
        self._nodes = 1
        self._slots = 0

    def leaves(self, columns: Indices, weights: Table) -> Indices:
        *shape, size = weights.values.shape
        if size > MAX_DOMAIN_SIZE:
            raise LimitError(f"its variable has {size:,} values; the limit is {MAX_DOMAIN_SIZE:,}.")
        self._reserve(weights.values.size)
        weights.require_finite()
        for column in np.unique(columns).tolist():
            if column < 0:
                raise InputError(f"it reads column {column}, but columns are numbered from 0.")
            self._sizes[column] = max(size, self._sizes.get(column, 0))
        return self._add(_Leaves(np.broadcast_to(columns, shape), weights), shape)

    def constants(self, values: Table) -> Indices:
        return self.sums(np.array([UNIT]), values.holding(values.values[..., None]))

    def sums(self, children: Indices, weights: Table) -> Indices:
        """Sum out the last axis."""
        weights.require_finite()
        # A mixing layer is a matrix that is nearly all zeros. A sum of nothing but zeros keeps
        # its edges, and so its scope.
        zero = weights.is_zero()
        kept = ~zero | zero.all(axis=-1, keepdims=True)
        edges = int(np.count_nonzero(kept))
        children, kept = np.broadcast_arrays(children, kept)
        self._reserve(edges * (kept.size // zero.size))
        return self._add(_Inner(children, kept, weights), children.shape[:-1])

    def products(self, factors: Sequence[Indices]) -> Indices:
        """Multiply place by place."""
        if len(factors) == 1:
            return factors[0]
        shape = np.broadcast_shapes(*{factor.shape for factor in factors})
        self._reserve(math.prod(shape) * len(factors))
        children = np.stack([np.broadcast_to(factor, shape) for factor in factors], axis=-1)
        return self._add(_Inner(children, children != UNIT, None), shape)

    def outer_products(self, factors: Sequence[Indices]) -> Indices:
        """Multiply every choice along the last axes. The last factor's choice moves fastest."""
        shape = np.broadcast_shapes(*{factor.shape[:-1] for factor in factors})
        stride = count = math.prod(factor.shape[-1] for factor in factors)
        require_edges(self._slots + math.prod(shape) * count * len(factors))
        chosen = []
        for factor in factors:
            stride //= factor.shape[-1]
            chosen.append(factor[..., np.arange(count) // stride % factor.shape[-1]])
        return self.products(chosen)

    def finish(
        self, outputs: Indices, output: int | None, names: Names, *, is_padded: bool = False
    ) -> Circuit:
        """The circuit of one output, over the columns that it reads.

        `is_padded` says that a place which reads no variable only fills out the array.
        """
        places = list(range(outputs.size))
        if is_padded and outputs.size > 1:
            places = np.flatnonzero(self._reads_a_variable()[outputs]).tolist() or places
        root = _chosen(outputs, output, places)
        columns = np.array(sorted(self._sizes), np.int64)
        variables = _named({column: self._sizes[column] for column in columns.tolist()}, names)
        draft, sizes = GraphBuilder(), np.array(variables.sizes, np.int64)
        leaves = (block for block in self._blocks if isinstance(block, _Leaves))
        self._reserve(  # the zeros that pad short leaves
            sum(
                int(sizes[np.searchsorted(columns, read)].sum()) - weights.values.size
                for read, weights in leaves
            )
        )
        draft.product([])
        for block in self._blocks:
            if isinstance(block, _Leaves):
                read = np.searchsorted(columns, block.columns.ravel())
                _write_leaves(draft, read, sizes[read], block.weights)
            else:
                _write_inner(draft, block)
        graph, _ = next(subgraphs(draft.graph(), [[root]]))
        used = graph.read_variables()
        renumbered = np.where(graph.is_leaf(), np.searchsorted(used, graph.leaf_variables), -1)
        graph = replace(graph, leaf_variables=renumbered.astype(np.int32))
        variables = variables.subset(used)
        check_slots(graph, variables, str)
        return Circuit(graph, variables)

    def _reads_a_variable(self) -> Bools:
        """For each node."""
        reads, first = np.zeros(self._nodes, np.bool_), UNIT + 1
        for block in self._blocks:
            if isinstance(block, _Leaves):
                own = np.ones(block.columns.size, np.bool_)
            else:
                own = np.ravel((reads[block.children] & block.kept).any(axis=-1))
            reads[first : first + len(own)] = own
            first += len(own)
        return reads

    def _reserve(self, slots: int) -> None:
        self._slots += slots
        require_edges(self._slots)

    def _add(self, block: _Inner | _Leaves, shape: Sequence[int]) -> Indices:
        self._blocks.append(block)
        first, self._nodes = self._nodes, self._nodes + math.prod(shape)
        return np.arange(first, self._nodes, dtype=np.int32).reshape(shape)


def _write_leaves(draft: GraphBuilder, variables: Indices, sizes: Indices, weights: Table) -> None:
    """Where another leaf of its variable has more values, a leaf is zero at those."""
    width = weights.values.shape[-1]
    entries = draft.weights.include(weights.exact())[1:]
    _, values = spans(np.zeros_like(sizes), sizes, dtype=np.int32)
    padded = np.full(len(values), draft.weights.add(0), np.int32)
    padded[values < width] = entries
    draft.extend(CATEGORICAL, sizes, values, padded, variables)


def _write_inner(draft: GraphBuilder, block: _Inner) -> None:
    children, kept, weights = block
    counts = np.ravel(kept.sum(axis=-1))
    if weights is None:
        draft.extend(PRODUCT, counts, children[kept], ONE)
    else:
        used = np.broadcast_to(weights.values, kept.shape)[kept]
        entries = draft.weights.include(weights.holding(used).exact())[1:]
        draft.extend(SUM, counts, children[kept], entries)


def _chosen(outputs: Indices, output: int | None, places: list[int]) -> int:
    """The node of one output. `places` are those of the flat array that may be chosen."""
    first, last = places[0], places[-1]
    if first == last:
        choices = f"{first}"
    elif last - first + 1 == len(places):
        choices = f"a whole number from {first} to {last}"
    else:
        choices = f"one of {', '.join(map(str, places[:_MOST_LISTED]))}"
        if len(places) > _MOST_LISTED:
            choices += f", ..., {last}"
    if output is None:
        if len(places) > 1:
            shape = f", in the shape {outputs.shape}" if len(places) == outputs.size else ""
            raise InputError(
                f"the model has {len(places):,} outputs{shape}, and a circuit has one. "
                f"Choose it with output=, which is {choices}."
            )
        return int(outputs.flat[first])
    if not (is_integer(output) and 0 <= output < outputs.size):
        raise InputError(f"the output is {choices}, not {quoted(output)}.")
    if output not in places:
        raise InputError(
            f"place {output} only pads the model's array of outputs, and reads no variable. "
            f"The output is {choices}."
        )
    return int(outputs.flat[output])


def _named(sizes: Mapping[int, int], names: Names) -> Variables:
    if names is None:
        return Variables({f"X{column + 1}": size for column, size in sizes.items()})
    is_list = isinstance(names, Sequence) and not isinstance(names, str)
    if not (is_list or isinstance(names, Mapping)) or not all(isinstance(n, str) for n in names):
        raise InputError(
            "the variables must be a list of names, or map each name to its labels, "
            f"not {quoted(names)}."
        )
    if len(names) != len(sizes):
        raise InputError(
            f"the model reads {len(sizes):,} variables, but the number of names is {len(names):,}."
        )
    if not isinstance(names, Mapping):
        distinct = Variables(list(names))
        return Variables(dict(zip(distinct, sizes.values(), strict=True)))
    variables = Variables(names)
    for (name, given), size in zip(variables.items(), sizes.values(), strict=True):
        if given != size:
            raise InputError(
                f"variable {quoted(name)} has {size} values in the model, not {given}."
            )
    return variables
