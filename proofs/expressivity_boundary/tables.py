"""The function at every node of a small circuit, by brute force, and exact linear algebra on it.

This shares no code with `circuitcheck.table`. It serves the claims that need inner nodes, and those
that compare one of circuitcheck's answers with brute force.
"""

import math
from fractions import Fraction
from functools import reduce

import numpy as np
from flint import fmpq, fmpq_mat


def node_tables(circuit, keeps=lambda parent, child: True):
    """For each node, an array with an axis for each variable, of length 1 outside its scope.

    An edge that `keeps` rejects carries 0.
    """
    variables, tables = circuit.variables, {}
    zero, one = (np.full([1] * len(variables), Fraction(x)) for x in (0, 1))
    for node in circuit.nodes:
        below = [tables[child] if keeps(node, child) else zero for child in node.children]
        if node.type == "product":
            tables[node] = reduce(np.multiply, below or [one])
        elif node.type == "sum":
            tables[node] = reduce(np.add, [*map(np.multiply, below, node.weights)] or [zero])
        else:
            shape = [size if name == node.variable else 1 for name, size in variables.items()]
            tables[node] = np.reshape(leaf_values(node, variables), shape)
    return tables


def leaf_values(leaf, variables):
    values = range(variables[leaf.variable])
    return np.array(leaf.weights or [Fraction(value == leaf.value) for value in values])


def table(circuit):
    return np.broadcast_to(node_tables(circuit)[circuit.root], circuit.variables.sizes)


def unfolded(array, axes):
    """A matrix with a row for each assignment to these axes."""
    rows = math.prod(array.shape[axis] for axis in axes)
    return np.moveaxis(array, axes, range(len(axes))).reshape(rows, -1)


def rational(matrix):
    entries = [fmpq(*entry.as_integer_ratio()) for entry in matrix.flat]
    return fmpq_mat(*matrix.shape, entries)


def rank(matrix):
    return rational(matrix).rank()


def independent(functions):
    """Those that are no combination of the ones before, by Gram-Schmidt, and so without `rank`."""
    kept, orthogonal = [], []
    for f in functions:
        rest = rational(f.reshape(1, -1))
        for other in orthogonal:
            rest -= other * (_dot(rest, other) / _dot(other, other))
        if _dot(rest, rest):
            kept.append(f)
            orthogonal.append(rest)
    return kept


def _dot(first, second):
    return (first * second.transpose())[0, 0]
