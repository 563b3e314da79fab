"""The square of a layered circuit, as layers, in the form that `structure/squares.py` recognises.

Layers that read the same variables side by side are first merged into one, which leaves a tree.
The square of a layer of k units has k^2, one for each pair. A sum keeps its tensor, and applies it
to one side and then to the other, so the only new weights are the input layers'.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Floats, Indices, offsets_of
from circuitcheck.ir.layers import Layer, Layers, Operation, kronecker_strides
from circuitcheck.ir.scopes import compute_scopes
from circuitcheck.ir.tensors import Tensor
from circuitcheck.ir.weights import WeightPool, WeightTable
from circuitcheck.limits import MAX_BUILT_WEIGHTS, MAX_UNITS, Budget
from circuitcheck.structure.squares import SHORT_BITS, SHORT_RANGE

Group: TypeAlias = tuple[int, ...]
"""Layers whose units, end to end, make one vector."""

_STAGE = "squaring the layers"


class _NoTree(Exception):
    """The layers are not smooth, or split one set of variables in two ways."""


def squared_layers(layers: Layers, budget: Budget, outputs: Tensor | None = None) -> Layers | None:
    """The square, or None if the layers do not line up as a tree.

    Args:
        layers: The circuit. With `outputs`, its last layer may have several units.
        budget: For the work.
        outputs: Each row weighs the last layer's units, and the result adds up the rows' squares.
    """
    scopes = compute_scopes(layers.skeleton, budget)
    if scopes.first_overlapping_product is not None or scopes.first_uneven_sum is not None:
        return None
    squarer = _Squarer(*_plain_layers(layers, scopes.of_node.tolist()), budget)
    try:
        top = squarer.run()
    except _NoTree:
        return None
    if outputs is not None:
        rows = [squarer.both_sides(top, outputs.row(i)) for i in range(outputs.shape[0])]
        top = squarer.add("sum", 1, rows, Tensor(np.ones((1, len(rows)), np.int32)))
    return Layers(squarer.made, top)


def _plain_layers(layers: Layers, scopes: list[int]) -> tuple[list[Layer], int]:
    """The same function and its last layer, with dense sums and Hadamard products alone.

    One layer is the constant 1. Other products have several inputs, in the order of their scopes.
    """
    plain, place_of = [Layer("", "hadamard", 1)], list[int]()
    for layer in layers:
        inputs = [place_of[number] for number in layer.inputs]
        if layer.tensor is None and len(inputs) < 2:
            place_of.append(inputs[0] if inputs else 0)
            continue
        if layer.operation == "kronecker":
            shapes = kronecker_strides([plain[number].units for number in inputs])
            for place, (before, size, after) in enumerate(shapes):
                _require_weights(layer.units * size)
                picks = np.tile(np.eye(size, dtype=np.int32).repeat(after, axis=0), (before, 1))
                if size < layer.units:
                    plain.append(Layer("", "sum", layer.units, (inputs[place],), Tensor(picks)))
                    inputs[place] = len(plain) - 1
        if layer.tensor is None:
            split = [scopes[number] for number in layer.inputs]
            layer = replace(layer, operation="hadamard")
            inputs = [inputs[place] for place in np.argsort(split, kind="stable")]
        elif layer.groups > 1:
            layer = replace(layer, tensor=_ungrouped(layer), groups=1)
        plain.append(replace(layer, inputs=tuple(inputs)))
        place_of.append(len(plain) - 1)
    return plain, place_of[-1]


def _ungrouped(layer: Layer) -> Tensor:
    units = np.arange(layer.units)[:, None]
    columns = np.arange(layer.fan_in) * layer.groups + units // (layer.units // layer.groups)
    rows = replace(layer.weights, values=layer.weights.values[units[:, 0] % layer.weights.shape[0]])
    return _assembled((layer.units, layer.fan_in * layer.groups), [_Part(units, columns, rows)])


class _Part(NamedTuple):
    """A tensor, and where its weights go in a larger one. The indices broadcast."""

    rows: Indices
    columns: Indices
    tensor: Tensor


def _assembled(shape: tuple[int, int], parts: Sequence[_Part]) -> Tensor:
    """The weights are zero where no part has one."""
    _require_weights(shape[0] * shape[1])
    tensors = [part.tensor for part in parts]
    if all(t.table is None for t in tensors) and len({t.decimals for t in tensors}) == 1:
        values = np.zeros(shape, np.result_type(*(tensor.values for tensor in tensors)))
        for rows, columns, tensor in parts:
            values[rows, columns] = tensor.values
        return Tensor(values, tensors[0].decimals)
    pool = WeightPool()
    entries = np.full(shape, pool.add(0), np.int32)
    for rows, columns, tensor in parts:
        entries[rows, columns] = tensor.add_to(pool)
    return Tensor(entries, table=pool.table())


def _require_weights(count: int) -> None:
    if count > MAX_BUILT_WEIGHTS:
        raise LimitError(
            f"the square would have over {MAX_BUILT_WEIGHTS:,} weights. Use fewer units."
        )


class _Squarer:
    """`made` has the layers of the square so far."""

    def __init__(self, layers: list[Layer], root: int, budget: Budget) -> None:
        self._layers, self._root, self._budget = layers, root, budget
        self.made: list[Layer] = []
        self._leaves: dict[Tensor, tuple[Tensor, Tensor | None]] = {}
        self._weights = 0

    def run(self) -> int:
        squares: dict[Group, int] = {}
        waiting: list[Group] = [(self._root,)]
        while waiting:
            self._budget.step(_STAGE, len(squares))
            below = self._below(group := waiting[-1])
            if missing := [other for other in below if other not in squares]:
                waiting += missing
            elif waiting.pop() not in squares:
                squares[group] = self._square(group, below, [squares[other] for other in below])
        return squares[self._root,]

    def _operation(self, group: Group) -> Operation:
        """Beside a sum, or where it stands twice, a layer is taken as the sum of itself alone."""
        layers = [self._layers[number] for number in group]
        operations = {layer.operation for layer in layers}
        if "sum" in operations or len(set(group)) < len(group):
            return "sum"
        if len({(layer.variable, len(layer.inputs)) for layer in layers}) > 1:
            raise _NoTree  # products that split their variables in two ways end here too
        return operations.pop()

    def _below(self, group: Group) -> list[Group]:
        if self._operation(group) == "sum":
            return [tuple(dict.fromkeys(term for number in group for term in self._terms(number)))]
        return list(zip(*(self._layers[number].inputs for number in group), strict=True))

    def _terms(self, number: int) -> tuple[int, ...]:
        layer = self._layers[number]
        if layer.operation == "sum" and len(set(layer.inputs)) < len(layer.inputs):
            raise _NoTree
        return layer.inputs if layer.operation == "sum" else (number,)

    def _square(self, group: Group, below: list[Group], inputs: list[int]) -> int:
        operation, rows = self._operation(group), self._places(group)
        height = sum(map(len, rows))
        if operation == "hadamard":
            return self.add("hadamard", height**2, inputs)
        first = self._layers[group[0]]
        if operation == "input":
            return self._input(first.variable, group)
        if len(group) == 1:
            return self.both_sides(inputs[0], first.weights)
        columns, parts = dict(zip(below[0], self._places(below[0]), strict=True)), []
        for number, own in zip(group, rows, strict=True):
            layer, read = self._layers[number], np.hstack([columns[t] for t in self._terms(number)])
            if layer.operation == "sum":
                parts.append(_Part(own[:, None], read, layer.weights))
            else:
                parts.append(_Part(own[None], read, Tensor(np.ones((1, len(own)), np.float32))))
        shape = height, sum(map(len, columns.values()))
        return self.both_sides(inputs[0], _assembled(shape, parts))

    def _places(self, group: Group) -> list[Indices]:
        """Of each layer's units, in the group's vector."""
        ends = offsets_of(np.array([self._layers[number].units for number in group]))
        return np.split(np.arange(ends[-1]), ends[1:-1])

    def _input(self, variable: int, group: Group) -> int:
        tensors = [self._layers[number].weights for number in group]
        tensor, values = tensors[0], np.arange(tensors[0].shape[1])
        if len(group) > 1:
            places = zip(self._places(group), tensors, strict=True)
            parts = [_Part(rows[:, None], values, own) for rows, own in places]
            tensor = _assembled((sum(own.shape[0] for own in tensors), len(values)), parts)
        if tensor not in self._leaves:
            self._weights += tensor.shape[0] * tensor.values.size
            _require_weights(self._weights)
            self._leaves[tensor] = _pairs_of_rows(tensor, self._budget)
        pairs, adding = self._leaves[tensor]
        number = self.add("input", pairs.shape[0], (), pairs, variable)
        return number if adding is None else self.both_sides(number, adding)

    def both_sides(self, inner: int, weights: Tensor) -> int:
        """W N W^T. A sum with tied groups sums over the rows of a matrix, and transposes it."""
        rows, columns = weights.shape
        half = self.add("sum", columns * rows, [inner], weights, groups=columns)
        return self.add("sum", rows * rows, [half], weights, groups=rows)

    def add(
        self,
        operation: Operation,
        units: int,
        inputs: Iterable[int],
        tensor: Tensor | None = None,
        variable: int = -1,
        groups: int = 1,
    ) -> int:
        if units > MAX_UNITS:
            raise LimitError(
                f"a layer of the square would have {units:,} units; the limit is {MAX_UNITS:,}."
            )
        name = f"square{len(self.made)}"
        self.made.append(Layer(name, operation, units, tuple(inputs), tensor, variable, groups))
        return len(self.made) - 1


def _pairs_of_rows(tensor: Tensor, budget: Budget) -> tuple[Tensor, Tensor | None]:
    """The exact products of each two rows, of the tensor or else of parts of it.

    The product of two long floats is no float. Each row is then split into two of short floats,
    and the second result is the matrix that adds the parts up again.
    """
    if tensor.table is None and not tensor.decimals:
        values = tensor.values.astype(np.float64)
        high = _shortened(values)
        parts = np.vstack([high, values - high]) if (high != values).any() else values
        sizes = np.abs(parts[parts != 0])
        if ((sizes >= 1 / SHORT_RANGE) & (sizes <= SHORT_RANGE)).all():
            pairs = Tensor((parts[:, None] * parts).reshape(len(parts) ** 2, -1))
            adding = np.tile(np.eye(len(values), dtype=np.float32), 2)
            return pairs, None if parts is values else Tensor(adding)
    own, pool = WeightPool(), WeightPool()
    entries = outer_products(tensor.add_to(own), own.table(), pool, budget)
    return Tensor(entries.astype(np.int32), table=pool.table()), None


def _shortened(values: Floats) -> Floats:
    """Rounded to `SHORT_BITS` bits. The remainder has no more, as it can have either sign."""
    mantissas, exponents = np.frexp(values.clip(-SHORT_RANGE * 2, SHORT_RANGE * 2))
    short: Floats = np.ldexp(np.rint(np.ldexp(mantissas, SHORT_BITS)), exponents - SHORT_BITS)
    return short


def outer_products(
    entries: Indices, table: WeightTable, pool: WeightPool, budget: Budget
) -> Indices:
    """The entries in `pool` of the products of each two rows of a matrix of the table's entries."""
    used, places = np.unique(entries, return_inverse=True)
    weights, places = [table[entry] for entry in used.tolist()], places.reshape(entries.shape)
    keys = np.minimum(places[:, None], places) * len(used) + np.maximum(places[:, None], places)
    distinct, which = np.unique(keys, return_inverse=True)
    pairs = (
        divmod(key, len(used)) for key in budget.through("multiplying leaves", distinct.tolist())
    )
    products = np.array([pool.add(weights[one] * weights[other]) for one, other in pairs])
    return products[which].reshape(len(entries) ** 2, -1)
