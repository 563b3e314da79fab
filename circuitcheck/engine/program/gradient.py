"""A circuit's program for rows of data, followed by the backward pass that its gradient needs.

Training moves each weight by itself, so here no two are tied. Each value that holds weights knows
the nodes that they belong to.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from circuitcheck.engine.lifting import layers_with_nodes
from circuitcheck.engine.program.adjoints import backward, both_uses
from circuitcheck.engine.program.lower import lower_to_lookups
from circuitcheck.engine.program.lower_layers import lower_layers
from circuitcheck.engine.program.operators import Lookup, Matrix
from circuitcheck.engine.program.program import FIRST_OPERATOR, A, Program, needed_by, terms_of
from circuitcheck.ir.arrays import Bytes, Indices, Int32s, Int64s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, SUM, Graph
from circuitcheck.ir.layers import Layers
from circuitcheck.ir.weights import ONE

# What a value stands for. A `WEIGHT` has one weight of a sum for each unit, a `LEAF` has the output
# of a leaf for each unit, and a `MATRIX` is an operator with a sum's weights in each row.
OTHER, WEIGHT, LEAF, MATRIX = range(4)


@dataclass(frozen=True, eq=False)
class _Forward:
    """A program in which weights and leaves have no terms, and the nodes that each stands for."""

    program: Program
    zero: int
    roles: Bytes
    nodes: Indices
    first_nodes: Int64s
    """For each value that has a role, where the nodes of its units start in `nodes`."""
    columns: Int64s
    """For a `WEIGHT`, which of those nodes' weights it holds."""


class GradientProgram:
    """The output, and then the adjoint of each value that the gradient needs.

    Attributes:
        program: Each value has its `units`. One that applies an operator has no other term.
        root: The circuit's output.
        seed: An input, which is the adjoint of the root. The values after it are adjoints.
        zero: The number 0.
        roles: What each value stands for.
        adjoint: The adjoint of each value before the seed.
        weight_slopes: Rows (weight, x, y). The derivative by a weight is the sum of its x * y.
        matrix_inputs: For each `MATRIX`, the value that the forward pass applies it to.
        read: The values that the gradient is made from, once for each time that they are read.
    """

    def __init__(self, circuit: Circuit) -> None:
        if found := layers_with_nodes(circuit):
            self._forward = forward = _LayerWriter(*found, len(circuit.variables)).run()
        else:
            self._forward = forward = _of_scalars(circuit._scalars())
        program, roles = forward.program, forward.roles
        self.root, self.seed, self.zero = program.output, program.output + 1, forward.zero

        # The backward pass starts from the product of the seed and the root.
        uses, top = both_uses(program), self.seed + 1
        carries = roles == LEAF
        carries[program.terms[:, 0]] = True
        handed_down = np.vstack([uses[carries[uses[:, 2]]], [[top, self.seed, self.root]]])
        down = backward(program, handed_down, top + 1)
        self.adjoint: Int32s = down.adjoint

        targets, others, weights = uses[roles[uses[:, 2]] == WEIGHT].T
        self.weight_slopes = terms_of(weights, others, self.adjoint[targets])
        _, matrices, inputs = program.terms[roles[program.terms[:, 1]] == MATRIX].T
        self.matrix_inputs = np.zeros(program.constant_count, np.int64)
        self.matrix_inputs[matrices] = self.matrix_inputs[program.transposed(matrices)] = inputs
        leaves = np.flatnonzero(roles == LEAF)
        leaves = leaves[circuit._wiring().kinds[self.nodes(leaves)] == CATEGORICAL]
        self.read = np.hstack([self.weight_slopes[:, 1:].ravel(), inputs, self.adjoint[leaves]])

        shaped_like = np.append([ONE, ONE], down.carriers)
        count = len(roles) + len(shaped_like)
        is_needed = needed_by(down.terms, np.append(self.read, self.adjoint[inputs]), count)
        terms = np.vstack([program.terms, down.terms[is_needed[down.terms[:, 0]]]])
        self.program = program.extended(terms, np.full(len(shaped_like), A, np.uint8), shaped_like)
        self.roles: Bytes = np.pad(roles, (0, len(shaped_like)), constant_values=OTHER)

    def nodes(self, values: Indices, units: Indices | int = 0) -> Indices:
        """The node that each unit of each value stands for. The two broadcast."""
        found: Indices = self._forward.nodes[self._forward.first_nodes[values] + units]
        return found

    def columns(self, weights: Indices) -> Indices:
        """Which of its nodes' weights each `WEIGHT` holds."""
        found: Indices = self._forward.columns[weights]
        return found


def _of_scalars(graph: Graph) -> _Forward:
    owners = graph.owners()
    slots = np.flatnonzero(graph.kinds[owners] == SUM)
    weights, constants = 1 + np.arange(len(slots)), np.full(len(owners), ONE, np.int32)
    constants[slots] = weights
    program = lower_to_lookups(graph, constants, 1 + len(slots))

    leaf_nodes = np.flatnonzero(graph.is_leaf())
    which_leaf = program.terms[:, 1] - (program.constant_count - len(leaf_nodes))
    is_lookup = (which_leaf >= 0) & (which_leaf < len(leaf_nodes))
    leaves, count = program.terms[is_lookup, 0], len(program.sides)

    roles, (nodes, columns) = np.full(count, OTHER, np.uint8), np.zeros((2, count), np.int64)
    roles[leaves], nodes[leaves] = LEAF, leaf_nodes[which_leaf[is_lookup]]
    roles[weights], nodes[weights] = WEIGHT, owners[slots]
    columns[weights] = slots - graph.offsets[owners[slots]]
    program = replace(program, terms=program.terms[~is_lookup], units=np.ones(count, np.int64))
    return _Forward(program, 1 + len(slots), roles, nodes, np.arange(count), columns)


class _LayerWriter:
    """Writes a layered program again, with values of their own before and after each operator.

    So a value that applies an operator has one term, in the backward pass too.
    """

    def __init__(self, layers: Layers, nodes: list[Indices], variable_count: int) -> None:
        untied = layers.with_tensors([layer.tensor and replace(layer.tensor) for layer in layers])
        self._old, _ = lower_layers(untied, np.full(variable_count, A, np.uint8))
        self._nodes_of = {layer.tensor: own for layer, own in zip(untied, nodes, strict=True)}
        self._units = [1] * self._old.first_computed
        self._terms: list[tuple[int, int, int]] = []
        self._roles: dict[int, tuple[int, Indices, int]] = {}

    def run(self) -> _Forward:
        old = self._old
        assert old.units is not None
        new = list(range(old.first_computed))
        for value, terms in groupby(old.terms.tolist(), itemgetter(0)):
            units = int(old.units[value])
            new.append(self._value(units, [self._term(x, y, new, units) for _, x, y in terms]))

        count, nodes, end = len(self._units), [np.empty(0, np.int64)], 0
        roles, (firsts, columns) = np.full(count, OTHER, np.uint8), np.zeros((2, count), np.int64)
        for value, (role, own, column) in self._roles.items():
            roles[value], firsts[value], columns[value] = role, end, column
            nodes.append(own)
            end += len(own)
        program = replace(
            old,
            sides=np.full(count, A, np.uint8),
            terms=np.array(self._terms, np.int32),
            units=np.array(self._units, np.int64),
        )
        zero = FIRST_OPERATOR - 1  # a constant that a layered program leaves unused
        return _Forward(program, zero, roles, np.hstack(nodes), firsts, columns)

    def _value(self, units: int, terms: list[tuple[int, int]]) -> int:
        self._terms += [(len(self._units), x, y) for x, y in terms]
        self._units.append(units)
        return len(self._units) - 1

    def _term(self, x: int, y: int, new: list[int], units: int) -> tuple[int, int]:
        """An old term of so many units, as a product of two new values."""
        if not 0 <= x - FIRST_OPERATOR < len(self._old.operators):
            return new[x], new[y]
        operator = self._old.operators[x - FIRST_OPERATOR]
        if isinstance(operator, Lookup):
            leaf = self._value(units, [])
            self._roles[leaf] = LEAF, self._nodes_of[operator.tensor], 0
            return ONE, leaf
        if isinstance(operator, Matrix):
            nodes = self._nodes_of[operator.tensor]
            if operator.column_count == 1 and operator.groups == units:  # as in a mixing layer
                weight = self._value(units, [])
                self._roles[weight] = WEIGHT, nodes, operator.first_column
                return weight, new[y]
            self._roles[x] = self._roles[x + 1] = MATRIX, nodes, operator.first_column
        before = self._value(self._units[new[y]], [(ONE, new[y])])
        return ONE, self._value(units, [(x, before)])
