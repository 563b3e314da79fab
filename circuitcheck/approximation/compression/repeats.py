"""Merging the repeated units of layers and dropping the unused ones, which changes no output."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from fractions import Fraction

import numpy as np

from circuitcheck.approximation.compression.quotient import REMOVED, Merge, Quotient, Spaces
from circuitcheck.approximation.latent.of_layers import is_mixing, model_of_layers
from circuitcheck.ir.arrays import Indices
from circuitcheck.ir.layers import Layer, Layers
from circuitcheck.ir.tensors import Tensor
from circuitcheck.ir.weights import WeightPool
from circuitcheck.limits import Budget


def without_repeats(layers: Layers, budget: Budget) -> Layers:
    """The same function. Layers with sums in groups, other than mixing layers, stay as they are."""
    if not all(_is_regular(layers, layer) for layer in layers):
        return layers
    # One pass finds all, unless a tie makes a layer's columns depend on what is above it.
    while (smaller := _one_pass(layers, budget)).node_count < layers.node_count:
        layers = smaller
    return layers


def _is_regular(layers: Layers, layer: Layer) -> bool:
    if layer.operation == "hadamard":
        return all(layers[below].operation != "kronecker" for below in layer.inputs)
    return layer.groups == 1 or is_mixing(layers, layer)


def _one_pass(layers: Layers, budget: Budget) -> Layers:
    model = model_of_layers(layers, budget)
    quotient, flows = Quotient(model, spaces := Spaces(model)), model.flows(budget)

    def with_columns_merged(number: int) -> Tensor:
        layer = layers[number]
        if layer.operation == "input" or layer.groups > 1:
            return layer.weights
        return _columns_added(layer.weights, quotient.of_columns(number))

    for space, ties in budget.through("merging repeated units", spaces.ties.items(), every=4):
        alive = np.flatnonzero(spaces.flows(space, flows))
        tensors = [with_columns_merged(tie[0]) for tie in ties]
        heads, first_with = np.full(layers[ties[0][0]].units, REMOVED), dict[bytes, int]()
        for unit in alive.tolist() or [0]:
            rows = (tensor.values[unit % len(tensor.values)].tobytes() for tensor in tensors)
            heads[unit] = first_with.setdefault(hashlib.sha256(b"".join(rows)).digest(), unit)
        quotient.merges[space] = Merge.into(heads)
    if not any(merge.changes for merge in quotient.merges.values()):
        return layers
    new_tensors: dict[int, Tensor] = {}
    for ties in budget.through("merging repeated units", spaces.ties.values(), every=4):
        for tie in ties:
            tensor, merge = with_columns_merged(tie[0]), quotient.of_block(tie[0])
            if merge.changes and len(tensor.values) > 1:
                tensor = tensor.rows(merge.heads)
            new_tensors |= dict.fromkeys(tie, tensor)
    found = []
    for number, layer in enumerate(layers):
        units = len(quotient.of_block(number).heads)
        groups = units if layer.groups > 1 else 1
        found.append(replace(layer, units=units, tensor=new_tensors.get(number), groups=groups))
    return Layers(found, len(found) - 1)


def _columns_added(tensor: Tensor, merge: Merge) -> Tensor:
    """Exactly, and in the tensor's own type where the sums fit it."""
    if not merge.changes:
        return tensor
    others = np.setdiff1d(merge.kept, merge.heads)
    if not len(others):
        return tensor.columns(merge.heads)
    if tensor.table is None and (found := _added_in_floats(tensor, merge, others)):
        return found
    rows, pool = range(tensor.shape[0]), WeightPool()
    sums = np.full((len(rows), len(merge.heads)), Fraction(0), object)
    for column in merge.kept.tolist():
        sums[:, merge.targets[column]] += [tensor.number(row, column) for row in rows]
    entries = np.array(list(map(pool.add, sums.flat)), np.int32)
    return Tensor(entries.reshape(sums.shape), table=pool.table())


def _added_in_floats(tensor: Tensor, merge: Merge, others: Indices) -> Tensor | None:
    sums = tensor.values[:, merge.heads].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        for column in others.tolist():
            old, term = sums[:, merge.targets[column]], tensor.values[:, column]
            new = old + term
            # Taking the larger term from a rounded sum is exact, so this shows any rounding.
            if (new - np.maximum(old, term) != np.minimum(old, term)).any():
                return None
            old[:] = new
        own_type = sums.astype(tensor.values.dtype)
    if np.array_equal(own_type, sums):
        return Tensor(np.ascontiguousarray(own_type), tensor.decimals)
    return None if tensor.decimals else Tensor(np.ascontiguousarray(sums))
