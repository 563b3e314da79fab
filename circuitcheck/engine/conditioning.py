"""Put values in for variables. Their leaves become constants, and every node keeps its id."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from circuitcheck.ir.arrays import offsets_of
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import PRODUCT, SUM, Graph
from circuitcheck.ir.layers import Layer, Layers, unused_name
from circuitcheck.ir.names import NumberedIds
from circuitcheck.ir.proved import inherit_determinism

EVERY_VALUE = -2
"""As a variable's value, this makes each of its leaves the total of its weights."""

_OPEN = -1


def conditioned(circuit: Circuit, evidence: Mapping[int, int]) -> Circuit:
    """The circuit with the evidence put in. Its variables stay declared, but nothing reads them.

    A constant is a sum over the empty product, which is a new first node.
    """
    if not evidence:
        return circuit
    if (layers := circuit._dense) and EVERY_VALUE not in evidence.values():
        return inherit_determinism(
            Circuit(_of_layers(layers, evidence), circuit.variables), circuit
        )
    graph = circuit._scalars()
    values = np.full(len(circuit.variables) + 1, _OPEN, np.int32)  # the last serves inner nodes
    values[list(evidence)] = list(evidence.values())
    observed, counts = values[graph.leaf_variables], np.diff(graph.offsets)
    is_fixed = observed != _OPEN
    slot_is_fixed = np.repeat(is_fixed, counts)
    kept = np.repeat(observed < 0, counts) | (graph.targets == np.repeat(observed, counts))
    targets = np.where(slot_is_fixed, 0, graph.targets + graph.is_edge())
    result = Graph(
        np.insert(np.where(is_fixed, SUM, graph.kinds), 0, PRODUCT),
        np.insert(np.where(is_fixed, -1, graph.leaf_variables), 0, -1),
        np.insert(offsets_of(kept.view(np.int8))[graph.offsets], 0, 0),
        targets[kept],
        graph.slot_weights[kept],
        graph.weights,
    )
    origins = np.maximum(np.arange(-1, len(graph), dtype=np.int32), 0)
    if circuit._ids is None:
        fixed = Circuit(result, circuit.variables, NumberedIds(origins, np.zeros_like(origins)))
    else:
        fixed = Circuit(result, circuit.variables, circuit._ids.take(origins))
    return fixed if EVERY_VALUE in evidence.values() else inherit_determinism(fixed, circuit)


def _of_layers(layers: Layers, evidence: Mapping[int, int]) -> Layers:
    result = [Layer(unused_name("one", {layer.name for layer in layers}), "hadamard", 1)]
    for layer in layers:
        if layer.operation == "input" and layer.variable in evidence:
            value = evidence[layer.variable]
            column = layer.weights.columns(slice(value, value + 1))
            result.append(Layer(layer.name, "sum", layer.units, (0,), column))
        else:
            result.append(replace(layer, inputs=tuple(number + 1 for number in layer.inputs)))
    return Layers(result, len(layers))
