"""The modules of SPFlow 1. Each becomes an array of nodes, by feature, channel and repetition."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from circuitcheck.errors import InputError
from circuitcheck.interop.grids import Grids, Names
from circuitcheck.interop.objects import (
    Library,
    children_first,
    floats,
    integers,
    require_shape,
    unknown_layer,
)
from circuitcheck.interop.spflow_leaves import (
    LEAVES,
    leaf_nodes,
    require_declared_shape,
    softmax_table,
)
from circuitcheck.interop.spflow_nodes import LEGACY, root_node
from circuitcheck.interop.tables import Table
from circuitcheck.ir.arrays import Indices
from circuitcheck.ir.circuit import Circuit

_SPFLOW = Library("spflow", "SPFlow 1.1.0")
_WRAPPERS = ("RatSPN", "Einet", "NaiveBayes")


def from_spflow(model: object, *, variables: Names = None, output: int | None = None) -> Circuit:
    """The circuit of an SPFlow model's likelihood, with its present weights.

    `model` is a module of SPFlow 1, or a node of SPFlow 0.0. `variables` names the columns that it
    reads, in order, and may map each name to its labels; by default column 0 is X1. Where there
    are several outputs, `output` is an index into `model.log_likelihood(x)[0].flatten()`. The
    constants that pad a `CLTree`'s array are not outputs. Raises `InputError` for a module that
    docs/interop.md does not list.
    """
    grids = Grids()
    if LEGACY.name_of(type(model)):
        return grids.finish(root_node(grids, model), output, variables)
    results: dict[int, list[Indices]] = {}  # a split has several arrays, and any other has one
    for module in children_first(model, _inputs):
        inputs = [nodes for child in _inputs(module) for nodes in results[id(child)]]
        with _SPFLOW.reading(module):
            results[id(module)] = _module(grids, module, inputs)
    with _SPFLOW.reading(model):
        (outputs,) = results[id(model)]
    # A Chow-Liu tree has its likelihood at its first feature, and constants at the others.
    return grids.finish(outputs, output, variables, is_padded=True)


def _inputs(module: Any) -> list[Any]:
    name = _SPFLOW.name_of(type(module))
    with _SPFLOW.reading(module):
        if name in LEAVES:
            return []
        if name in _WRAPPERS:
            return [module.root_node]
        if name not in _INNER and name not in _SPLITS:
            raise unknown_layer()
        is_list = type(module.inputs).__name__ == "ModuleList"
        return list(module.inputs) if is_list else [module.inputs]


def _module(grids: Grids, module: Any, inputs: list[Indices]) -> list[Indices]:
    name = type(module).__name__
    if name in LEAVES:
        return [leaf_nodes(grids, name, module)]
    if name in _WRAPPERS:
        return inputs
    if name in _SPLITS:
        if module.dim != 1:
            raise InputError("only a split of the features, with dim=1, is supported.")
        (nodes,) = inputs
        return _SPLITS[name](module, nodes)
    return [_INNER[name](grids, module, inputs)]


def _consecutive(split: Any, nodes: Indices) -> list[Indices]:
    # Where the count does not divide, SPFlow makes further pieces of the same size.
    size = len(nodes) // split.num_splits
    return [nodes[first : first + size] for first in range(0, len(nodes), size)]


def _interleaved(split: Any, nodes: Indices) -> list[Indices]:
    return [nodes[first :: split.num_splits] for first in range(split.num_splits)]


def _by_index(split: Any, nodes: Indices) -> list[Indices]:
    return [nodes[features] for features in split.indices]


def _cat(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    return np.concatenate(inputs, axis=module.dim - 1)  # `dim` counts the axis of the batch


def _product(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    (nodes,) = inputs
    return grids.products(list(nodes))[None]


def _elementwise_product(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    for nodes in inputs:  # only channels broadcast
        require_shape(nodes[:, 0], *inputs[0][:, 0].shape)
    products = grids.products(inputs)
    require_declared_shape(products, module)
    return products


def _outer_product(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    products = grids.outer_products([nodes.swapaxes(1, 2) for nodes in inputs]).swapaxes(1, 2)
    require_declared_shape(products, module)
    return products


def _factorize(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    (nodes,) = inputs
    members = integers(module.indices)  # by feature, group and repetition
    if not np.isin(members, (0, 1)).all():
        raise InputError("its table of groups holds more than zeros and ones.")
    features, groups, _ = members.shape
    (repetitions,) = np.broadcast_shapes(members.shape[2:], nodes.shape[2:])
    members = np.broadcast_to(members == 1, (features, groups, repetitions))
    nodes = np.broadcast_to(nodes, (features, nodes.shape[1], repetitions))
    products = np.empty((groups, nodes.shape[1], repetitions), np.int32)
    for group, repetition in np.ndindex(groups, repetitions):
        factors = nodes[members[:, group, repetition], :, repetition]
        products[group, :, repetition] = grids.products(list(factors))
    return products


def _weights(module: Any, *axes: int) -> Table:
    table = softmax_table(module.weights, lambda: module.log_weights)
    return table.holding(table.values.transpose(axes))


def _channels_last(nodes: Indices) -> Indices:
    """By feature, a place for the output's channel, repetition and channel."""
    return nodes.swapaxes(1, 2)[:, None]


def _sum(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    (nodes,) = inputs
    return grids.sums(_channels_last(nodes), _weights(module, 0, 2, 3, 1))


def _repetition_mixing(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    (nodes,) = inputs
    return grids.sums(nodes, _weights(module, 0, 1, 2))[..., None]


def _elementwise_sum(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    """Each channel is mixed with the same channel of the other inputs, in several ways."""
    children = np.stack(np.broadcast_arrays(*inputs), axis=-1)[:, :, None]
    sums = grids.sums(children, _weights(module, 0, 1, 2, 4, 3))
    return sums.reshape(len(sums), -1, sums.shape[-1])


def _linsum(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    left, right = map(_channels_last, inputs)
    return grids.sums(grids.products([left, right]), _weights(module, 0, 1, 2, 3))


def _einsum(grids: Grids, module: Any, inputs: list[Indices]) -> Indices:
    left, right = map(_channels_last, inputs)
    weights = floats(module.weights)  # this layer does not compute with their logarithms
    require_shape(weights, *weights.shape[:3], left.shape[-1], right.shape[-1])
    table = Table(weights.reshape(*weights.shape[:3], -1))
    return grids.sums(grids.outer_products([left, right]), table)


_SPLITS: dict[str, Callable[[Any, Indices], list[Indices]]] = {
    "SplitConsecutive": _consecutive,
    "SplitInterleaved": _interleaved,
    "SplitByIndex": _by_index,
}
_INNER: dict[str, Callable[[Grids, Any, list[Indices]], Indices]] = {
    "Cat": _cat,
    "Product": _product,
    "ElementwiseProduct": _elementwise_product,
    "OuterProduct": _outer_product,
    "Factorize": _factorize,
    "Sum": _sum,
    "RepetitionMixingLayer": _repetition_mixing,
    "ElementwiseSum": _elementwise_sum,
    "LinsumLayer": _linsum,
    "EinsumLayer": _einsum,
}
