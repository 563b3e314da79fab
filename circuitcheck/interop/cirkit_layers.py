"""cirkit's compiled circuits. Each layer becomes an array of nodes, by fold and unit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from circuitcheck.errors import InputError
from circuitcheck.interop.grids import Grids, Names
from circuitcheck.interop.objects import Library, floats, integers, require_shape, unknown_layer
from circuitcheck.interop.tables import Table, binomials
from circuitcheck.ir.arrays import Indices
from circuitcheck.ir.circuit import Circuit

_CIRKIT = Library("cirkit", "cirkit 0.3.1")
# These hold values in different ways, but all compute the same sums and products.
_SEMIRINGS = ("SumProductSemiring", "LSESumSemiring", "ComplexLSESumSemiring")


def from_cirkit(model: object, *, variables: Names = None, output: int | None = None) -> Circuit:
    """The circuit that a compiled cirkit model computes with its present weights.

    `variables` names the columns that the model reads, in order, and may map each name to its
    labels; by default column 0 is X1. Where there are several outputs, `output` is an index into
    `model(x)[0].flatten()`. Raises `InputError` for a layer that docs/interop.md does not list.
    """
    grids, results = Grids(), list[Indices]()
    with _CIRKIT.reading(model):
        *entries, last = _address_book(model)
    for entry in entries:
        with _CIRKIT.reading(entry.module):
            results.append(_layer(grids, entry, results))
    with _CIRKIT.reading(model):
        outputs = _gathered(last, results)
    return grids.finish(outputs, output, variables)


def _address_book(model: Any) -> Any:
    """The layers in order, each with where its inputs are. A last entry has the outputs."""
    if _CIRKIT.name_of(type(model)) != "TorchCircuit":
        raise InputError(
            "it is not a TorchCircuit. Pass what cirkit's `compile` returns, "
            "which holds the trained weights."
        )
    return model.address_book


def _gathered(entry: Any, results: list[Indices]) -> Indices:
    """A layer's inputs, by fold, input and unit. This undoes folding."""
    (sources,), (index,) = entry.in_module_ids, entry.in_fold_idx
    folds = np.concatenate([results[source] for source in sources])
    picked: Indices = folds[index if isinstance(index, tuple) else integers(index)]
    return picked


def _layer(grids: Grids, entry: Any, results: list[Indices]) -> Indices:
    layer = entry.module
    name = _CIRKIT.name_of(type(layer))
    if name not in _INNER and name not in _INPUTS and name not in _CONSTANTS:
        raise unknown_layer()
    if _CIRKIT.name_of(layer.semiring) not in _SEMIRINGS:
        raise InputError(f"its semiring, {layer.semiring.__name__}, is not a supported one.")
    if name in _INNER:
        inputs = _gathered(entry, results)
        require_shape(inputs, layer.num_folds, layer.arity, layer.num_input_units)
        nodes = _INNER[name](grids, layer, inputs)
    elif name in _INPUTS:
        columns = integers(layer.scope_idx)
        require_shape(columns, layer.num_folds, 1)
        nodes = grids.leaves(columns, _INPUTS[name](layer))
    else:
        nodes = grids.constants(_CONSTANTS[name](layer))
    require_shape(nodes, layer.num_folds, layer.num_output_units)
    return nodes


def _embedding(layer: Any) -> Table:
    return Table(floats(layer.weight()))


def _categorical(layer: Any) -> Table:
    if layer.logits is None:
        return Table(floats(layer.probs()))
    return Table(floats(layer.logits()), logarithmic=True)  # cirkit does not normalise them


def _binomial(layer: Any) -> Table:
    trials = np.array(layer.total_count, np.int64)
    if layer.logits is not None:
        return binomials(trials, floats(layer.logits()))
    chances = floats(layer.probs())
    if ((chances < 0) | (chances > 1)).any():
        raise InputError("one of its probabilities is not between 0 and 1.")
    margin = np.finfo(chances.dtype).eps  # torch keeps this far from 0 and from 1
    chances = chances.clip(margin, 1 - margin).astype(np.float64)
    return binomials(trials, np.log(chances) - np.log1p(-chances))


def _constant(layer: Any) -> Table:
    return Table(floats(layer.value()), layer.log_space)


def _evidence(layer: Any) -> Table:
    with _CIRKIT.reading(layer.layer):
        if (name := _CIRKIT.name_of(type(layer.layer))) not in _INPUTS:
            raise unknown_layer()
        table = _INPUTS[name](layer.layer)
    observed = integers(layer.observation())
    require_shape(observed, layer.num_folds, 1)
    if not 0 <= observed.min() <= observed.max() < table.values.shape[-1]:
        raise InputError("it observes a value that its variable does not have.")
    return table.holding(table.values[np.arange(layer.num_folds), :, observed[:, 0]])


def _hadamard(grids: Grids, layer: Any, inputs: Indices) -> Indices:
    return grids.products(list(inputs.swapaxes(0, 1)))


def _kronecker(grids: Grids, layer: Any, inputs: Indices) -> Indices:
    return grids.outer_products(list(inputs.swapaxes(0, 1)))


def _sum(grids: Grids, layer: Any, inputs: Indices) -> Indices:
    children, weights = inputs.reshape(len(inputs), 1, -1), floats(layer.weight())
    require_shape(weights, len(inputs), layer.num_output_units, children.shape[-1])
    return grids.sums(children, Table(weights))


def _cp_transposed(grids: Grids, layer: Any, inputs: Indices) -> Indices:
    return _sum(grids, layer, _hadamard(grids, layer, inputs))


def _tucker(grids: Grids, layer: Any, inputs: Indices) -> Indices:
    return _sum(grids, layer, _kronecker(grids, layer, inputs))


def _tensor_dot(grids: Grids, layer: Any, inputs: Indices) -> Indices:
    """The units are a matrix. The weights sum out its rows, and the result is transposed."""
    weights = floats(layer.weight())
    folds, _, rows = weights.shape
    columns = inputs.reshape(folds, rows, -1).swapaxes(1, 2)
    return grids.sums(columns[:, :, None], Table(weights[:, None])).reshape(folds, -1)


_INPUTS: dict[str | None, Callable[[Any], Table]] = {
    "TorchEmbeddingLayer": _embedding,
    "TorchCategoricalLayer": _categorical,
    "TorchBinomialLayer": _binomial,
}
_CONSTANTS: dict[str | None, Callable[[Any], Table]] = {
    "TorchConstantValueLayer": _constant,
    "TorchEvidenceLayer": _evidence,
}
_INNER: dict[str | None, Callable[[Grids, Any, Indices], Indices]] = {
    "TorchHadamardLayer": _hadamard,
    "TorchKroneckerLayer": _kronecker,
    "TorchSumLayer": _sum,
    "TorchCPTLayer": _cp_transposed,
    "TorchTuckerLayer": _tucker,
    "TorchTensorDotLayer": _tensor_dot,
}
