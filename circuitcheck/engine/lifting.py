"""The layers of a circuit that was written out as scalars, as model.json and older archives are.

From the root down, a vector of nodes is a layer if they are alike and their children line up. The
result only speeds up evaluation: it computes the same function, and has no ids of the circuit's.
"""

from __future__ import annotations

import math
from weakref import WeakKeyDictionary

import numpy as np

from circuitcheck.ir import layers as layered
from circuitcheck.ir.arrays import Indices, Int32s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, INDICATOR, PRODUCT, SUM, Graph
from circuitcheck.ir.layers import Layer, Layers, kronecker_strides
from circuitcheck.ir.tensors import Tensor

_LEAST_NARROW_LAYER, _LEAST_NARROW_CIRCUIT = 32, 1 << 12  # slots, as for `Layers.is_dense`
_LEAST_SLOTS_PER_NODE = 4
_MOST_GROWTH = 1.25  # a node that stands in several vectors is computed in each

_LIFTED = WeakKeyDictionary[Graph, Layers | None]()
_NODES = WeakKeyDictionary[Layers, list[Indices]]()  # that the units of lifted layers stand for


class _NotLayered(Exception):
    pass


def dense_layers(circuit: Circuit) -> Layers | None:
    """Layers to evaluate the circuit on, its own or lifted, or None if scalars serve better."""
    is_large = circuit._slot_count >= layered.LEAST_DENSE_CIRCUIT
    layers = circuit._layers or (_lifted(circuit) if is_large else None)
    return layers if layers and layers.is_dense else None


def row_layers(circuit: Circuit) -> Layers | None:
    """The same for rows of data, where an exponent for each scalar makes narrow layers pay too."""
    if circuit._dense or circuit._slot_count < _LEAST_NARROW_CIRCUIT:
        return circuit._dense
    layers = circuit._layers or _lifted(circuit)
    return layers if layers and layers.slot_count >= _LEAST_NARROW_LAYER * len(layers) else None


def layers_with_nodes(circuit: Circuit) -> tuple[Layers, list[Indices]] | None:
    """Its own layers or lifted ones, and the node that each unit is. A node may be several."""
    if layers := circuit._layers:
        return layers, layers.unit_nodes()
    return (layers, _NODES[layers]) if (layers := _lifted(circuit)) else None


def _lifted(circuit: Circuit) -> Layers | None:
    if (graph := circuit._scalars()) not in _LIFTED:
        _LIFTED[graph] = None
        if len(graph.targets) >= _LEAST_SLOTS_PER_NODE * len(graph):
            _LIFTED[graph] = _lift(circuit, is_mixture=False)
            if _LIFTED[graph] is None and graph.kinds[graph.root] == SUM:
                _LIFTED[graph] = _lift(circuit, is_mixture=True)
    return _LIFTED[graph]


def _lift(circuit: Circuit, is_mixture: bool) -> Layers | None:
    try:
        return _Lifter(circuit, is_mixture).run()
    except _NotLayered:
        return None


class _Lifter:
    """Layers are numbered as they are met, and `Layers` then puts them in order.

    Args:
        circuit: A circuit of scalars.
        is_mixture: Take each child of the root for the top of layers of its own.
    """

    def __init__(self, circuit: Circuit, is_mixture: bool) -> None:
        self._is_mixture = is_mixture
        self._graph = graph = circuit._scalars()
        self._sizes, self._scopes = circuit.variables.sizes, circuit._scopes().of_node
        self._counts = np.diff(graph.offsets)
        self._vectors: list[Int32s] = []
        self._numbers: dict[bytes, int] = {}
        self._tensors: dict[tuple[int, int], Tensor] = {}
        self._room = _MOST_GROWTH * len(graph.targets)

    def run(self) -> Layers:
        self._number(np.array([self._graph.root], np.int32))
        layers: list[Layer] = []
        while len(layers) < len(self._vectors):
            layers.append(self._layer(str(len(layers)), self._vectors[len(layers)]))
            self._room -= layers[-1].units * layers[-1].fan_in
            too_many = len(layers) * _LEAST_NARROW_LAYER > len(self._graph.targets)
            if self._room < 0 or too_many:
                raise _NotLayered
        found = Layers(layers, 0)
        _NODES[found] = [self._vectors[int(layer.name)] for layer in found]
        return found

    def _number(self, vector: Int32s) -> int:
        if (key := vector.tobytes()) not in self._numbers:
            self._numbers[key] = len(self._vectors)
            self._vectors.append(vector)
        return self._numbers[key]

    def _layer(self, name: str, nodes: Int32s) -> Layer:
        graph, units = self._graph, len(nodes)
        columns = graph.kinds[nodes], self._counts[nodes], graph.leaf_variables[nodes]
        if any((column != column[0]).any() for column in columns):
            raise _NotLayered
        kind, count, variable = (int(column[0]) for column in columns)
        slots = graph.offsets[nodes, None] + np.arange(count)
        if kind == INDICATOR:
            is_value = graph.targets[slots] == np.arange(self._sizes[variable])
            return Layer(name, "input", units, (), Tensor(is_value.astype(np.int32)), variable)
        if kind == CATEGORICAL:
            return Layer(name, "input", units, (), self._tensor(slots), variable)
        if count == 0 and (kind != PRODUCT or units > 1):
            raise _NotLayered
        if kind == PRODUCT:
            return self._product(name, graph.targets[slots])
        return self._sum(name, graph.targets[slots], self._tensor(slots))

    def _product(self, name: str, children: Int32s) -> Layer:
        factors = [_distinct(column) for column in children.T]
        sizes, units = list(map(len, factors)), len(children)
        if math.prod(sizes) == units > 1:
            shapes = zip(factors, kronecker_strides(sizes), strict=True)
            outer = [np.tile(factor.repeat(after), before) for factor, (before, _, after) in shapes]
            if np.array_equal(outer, children.T):
                return Layer(name, "kronecker", units, tuple(map(self._number, factors)))
        return Layer(name, "hadamard", units, tuple(map(self._number, children.T)))

    def _sum(self, name: str, children: Int32s, tensor: Tensor) -> Layer:
        is_like_first = (children == children[0]).all(axis=1)
        run = len(children) if is_like_first.all() else int(is_like_first.argmin())
        heads = children[::run]
        if not np.array_equal(heads.repeat(run, axis=0), children):
            raise _NotLayered
        is_root, below = len(self._vectors) == 1, heads.T.ravel()
        inputs = list(below[:, None]) if is_root and self._is_mixture else self._split(below)
        if any(len(vector) % len(heads) for vector in inputs):
            raise _NotLayered
        numbers = tuple(map(self._number, inputs))
        return Layer(name, "sum", len(children), numbers, tensor, groups=len(heads))

    def _split(self, nodes: Int32s) -> list[Int32s]:
        """Into runs of nodes that are alike, and whose first children have one scope."""
        graph = self._graph
        has_child = (graph.leaf_variables[nodes] < 0) & (self._counts[nodes] > 0)
        firsts = np.where(has_child, graph.targets.take(graph.offsets[nodes], mode="clip"), nodes)
        keys = np.stack([graph.kinds[nodes], self._counts[nodes], self._scopes[firsts]])
        return np.split(nodes, np.flatnonzero(np.diff(keys).any(axis=0)) + 1)

    def _tensor(self, slots: Indices) -> Tensor:
        """Layers with the same entries share one tensor."""
        entries = self._graph.slot_weights[slots]
        tensor = Tensor(entries, table=self._graph.weights)
        known = self._tensors.setdefault((len(entries), hash(entries.tobytes())), tensor)
        return known if np.array_equal(known.values, entries) else tensor


def _distinct(nodes: Int32s) -> Int32s:
    """In the order in which they first stand."""
    return nodes[np.sort(np.unique(nodes, return_index=True)[1])]
