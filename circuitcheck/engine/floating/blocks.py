"""Any circuit as blocks, where a block is a vector of nodes that have one scope.

A block is the sum or the entrywise product of linear maps of earlier blocks. A variable is a block
too, with an indicator for each value. Layers give dense maps, and other circuits give sparse ones.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from circuitcheck.engine.growth import levels
from circuitcheck.engine.lifting import row_layers
from circuitcheck.ir.arrays import Floats, Indices, take_rows
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import LEAVES, PRODUCT
from circuitcheck.ir.layer_algebra import stretched, stretched_totals, weighted
from circuitcheck.ir.layers import Layer, Layers, kronecker_strides
from circuitcheck.ir.scopes import compute_scopes
from circuitcheck.ir.tensors import Tensor
from circuitcheck.limits import Budget

Apply = Callable[[Floats, Floats], Floats]
"""A linear map, from its weights and from values at [unit, lane]."""

_STAGE = "arranging the nodes"


@dataclass(frozen=True)
class Map:
    """What the block `source` hands to a later one. Without `forward`, that is its own units."""

    source: int
    forward: Apply | None = None
    backward: Apply | None = None
    """The transpose."""
    tensor: Tensor | None = None
    columns: slice | None = None
    """Of the tensor, or None for all."""
    size: int = 1
    """The most terms of a sum in either direction, and the most floats that a lane takes."""


@dataclass(frozen=True)
class Block:
    """A product has no map, and is 1, or has one or two. A sum of no maps is 0."""

    units: int
    maps: tuple[Map, ...] = ()
    is_product: bool = False
    variable: int = -1


def blocks_of(circuit: Circuit, budget: Budget) -> list[Block]:
    """Inputs come first and the root last. The blocks are decomposable if the circuit is."""
    layers = circuit._layers or row_layers(circuit)
    # A lifted layer may hold nodes of several scopes, which can make its skeleton overlap.
    if layers and compute_scopes(layers.skeleton, budget).first_overlapping_product is None:
        return _of_layers(layers, _Blocks(circuit), budget)
    return _of_scalars(circuit, _Blocks(circuit), budget)


class _Blocks:
    """Each method returns the number of a block."""

    def __init__(self, circuit: Circuit) -> None:
        self.blocks: list[Block] = []
        self._sizes, self._variables = circuit.variables.sizes, dict[int, int]()

    def add(self, block: Block) -> int:
        self.blocks.append(block)
        return len(self.blocks) - 1

    def variable(self, index: int) -> int:
        if index not in self._variables:
            self._variables[index] = self.add(Block(self._sizes[index], variable=index))
        return self._variables[index]

    def product(self, units: int, maps: list[Map]) -> int:
        """In a balanced tree, so that a factor's derivative is not a product of all the others."""
        while len(maps) > 2:
            pairs = zip(maps[::2], maps[1::2], strict=False)
            merged = [Map(self.add(Block(units, pair, is_product=True))) for pair in pairs]
            maps = merged + maps[2 * len(merged) :]
        return self.add(Block(units, tuple(maps), is_product=True))


def _of_layers(layers: Layers, made: _Blocks, budget: Budget) -> list[Block]:
    block_of: list[int] = []
    for layer in budget.through(_STAGE, layers):
        sources = [block_of[number] for number in layer.inputs]
        if layer.operation == "input":
            sources = [made.variable(layer.variable)]
        sizes = [made.blocks[source].units for source in sources]
        if layer.operation == "hadamard":
            block_of.append(made.product(layer.units, list(map(Map, sources))))
        elif layer.operation == "kronecker":
            maps = list(map(_stretched, sources, kronecker_strides(sizes)))
            block_of.append(made.product(layer.units, maps))
        else:
            block_of.append(made.add(Block(layer.units, _dense_maps(layer, sources, sizes))))
    return made.blocks


def _dense_maps(layer: Layer, sources: list[int], sizes: list[int]) -> tuple[Map, ...]:
    forward = partial(weighted, groups=layer.groups, units=layer.units, product=np.matmul)
    backward, maps, first = partial(forward, transposed=True), [], 0
    for source, size in zip(sources, sizes, strict=True):
        columns = slice(first, first := first + size // layer.groups)
        maps.append(Map(source, forward, backward, layer.tensor, columns, max(size, layer.units)))
    return tuple(maps)


def _stretched(source: int, shape: tuple[int, int, int]) -> Map:
    """An input of a Kronecker product, repeated to the product's length."""
    return Map(
        source,
        lambda _, values: stretched(values, shape),
        lambda _, values: stretched_totals(values, shape),
        size=math.prod(shape),
    )


def _of_scalars(circuit: Circuit, made: _Blocks, budget: Budget) -> list[Block]:
    graph, scopes = circuit._scalars(), circuit._scopes(budget).of_node
    block_of, unit_of = np.zeros((2, len(graph)), np.int64)

    def maps_to(height: int, rows: Indices, slots: Indices, is_weighted: bool) -> list[Map]:
        """A map for each block that the slots lead to."""
        children, maps = graph.targets[slots], []
        for source in np.unique(block_of[children]).tolist():
            own = block_of[children] == source
            tensor = weights_at(slots[own]) if is_weighted else None
            shape = height, made.blocks[source].units
            maps.append(_sparse(source, shape, rows[own], unit_of[children[own]], tensor))
        return maps

    def weights_at(slots: Indices) -> Tensor:
        return Tensor(graph.slot_weights[slots][:, None], table=graph.weights)

    for nodes in budget.through(_STAGE, _alike_nodes(circuit, budget), every=64):
        kind, count = graph.kinds[nodes[0]], len(nodes)
        offsets, slots = take_rows(graph.offsets, nodes)
        rows = np.repeat(np.arange(count), np.diff(offsets))
        if kind in LEAVES:
            source = made.variable(graph.leaf_variables.item(nodes[0]))
            shape = count, made.blocks[source].units
            only = _sparse(source, shape, rows, graph.targets[slots], weights_at(slots))
            number = made.add(Block(count, (only,)))
        elif kind == PRODUCT:
            slots = slots.reshape(count, -1)
            by_scope = np.take_along_axis(slots, scopes[graph.targets[slots]].argsort(axis=1), 1)
            factors = []
            for column in by_scope.T:
                maps = maps_to(count, np.arange(count), column, is_weighted=False)
                factors += maps if len(maps) == 1 else [Map(made.add(Block(count, tuple(maps))))]
            number = made.product(count, factors)
        else:
            number = made.add(Block(count, tuple(maps_to(count, rows, slots, is_weighted=True))))
        block_of[nodes], unit_of[nodes] = number, np.arange(count)
    return made.blocks


def _alike_nodes(circuit: Circuit, budget: Budget) -> list[Indices]:
    """The nodes by level, scope and kind, with products also by the scopes of their factors."""
    graph, scopes = circuit._scalars(), circuit._scopes(budget).of_node.tolist()
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    described = zip(levels(graph).tolist(), scopes, graph.kinds.tolist(), strict=True)
    for node, (level, scope, kind) in enumerate(budget.through(_STAGE, described)):
        key: tuple[int, ...] = level, scope, -1 if kind in LEAVES else kind
        if kind == PRODUCT:
            key += tuple(sorted(scopes[child] for child in graph.children(node)))
        groups[key].append(node)
    return [np.array(groups[key]) for key in sorted(groups)]


def _sparse(
    source: int, shape: tuple[int, int], rows: Indices, columns: Indices, tensor: Tensor | None
) -> Map:
    """A matrix of this shape. The tensor is a column of its entries, or None if they are all 1."""
    forward, backward = _scatter(shape[0], rows, columns), _scatter(shape[1], columns, rows)
    return Map(source, forward, backward, tensor, size=max(len(rows), *shape))


def _scatter(height: int, rows: Indices, columns: Indices) -> Apply:
    order = np.argsort(rows, kind="stable")
    filled, starts = np.unique(rows[order], return_index=True)
    picked = columns[order]

    def apply(weights: Floats, values: Floats) -> Floats:
        terms = values[picked] * (weights[order] if len(weights) > 1 else weights)
        sums = np.zeros((height, values.shape[1]))
        sums[filled] = terms if len(filled) == len(order) else np.add.reduceat(terms, starts)
        return sums

    return apply
