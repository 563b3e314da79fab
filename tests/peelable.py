"""Small trees of layers whose ranks can be enumerated, with the faults that peeling must bear."""

import itertools
import math

import numpy as np
from flint import fmpz_mat
from hypothesis import strategies as st

from circuitcheck import LayerBuilder
from tests.strategies import Choices

FAULTS = ("zeros", "signs", "repeated rows", "singular", "few values", "kronecker", "even")


class Model:
    """A circuit with its whole table, which is built beside it with NumPy alone."""

    def __init__(self, circuit, table, in_a):
        self.circuit, self.table, self.in_a = circuit, table, in_a

    @property
    def rank(self):
        sizes = self.circuit.variables.sizes
        order = np.argsort(~self.in_a, kind="stable")
        rows = math.prod(size for size, is_in in zip(sizes, self.in_a, strict=True) if is_in)
        return fmpz_mat(
            self.table.reshape(sizes).transpose(order).reshape(rows, -1).tolist()
        ).rank()

    def __repr__(self):
        return f"Model({self.circuit._layers[:]}, {self.in_a})"


class _Grower:
    def __init__(self, random, sizes, width, faults):
        self._random, self._width, self._faults = random, width, faults
        self.builder, self._sizes = LayerBuilder(sizes), sizes
        self._points = np.array(list(itertools.product(*map(range, sizes))))

    def _has(self, fault, chance=0.4):
        return fault in self._faults and self._random.random() < chance

    def _weights(self, rows, columns):
        random = self._random
        weights = random.integers(1, 10**6, (rows, columns))
        if self._has("signs"):
            weights = random.choice([-1, 1, 1, 2], (rows, columns))
        if self._has("singular"):
            weights = random.integers(1, 9, (rows, 2)) @ random.integers(1, 9, (2, columns))
        if self._has("zeros", 0.6):
            weights *= random.random((rows, columns)) < random.choice([0.5, 0.8, 0.9])
        if self._has("repeated rows"):
            weights[-1] = weights[0]
        if self._has("even"):  # which makes the smallest primes unlucky
            weights[0] *= 3 * 5 * 7
        return weights

    def sum(self, variables, units):
        layer, table = self._product(variables)
        weights = self._weights(units, len(table))
        return self.builder.sum([layer], weights), weights.astype(object) @ table

    def _input(self, variable):
        weights = self._weights(self._width, self._sizes[variable])
        layer = self.builder.input(self.builder.variables.names[variable], weights)
        return layer, weights.astype(object)[:, self._points[:, variable]]

    def _product(self, variables):
        if len(variables) == 1:
            return self._input(variables[0])
        count = min(len(variables), self._random.choice([2, 2, 3, 4]))
        ends = np.sort(self._random.choice(range(1, len(variables)), count - 1, replace=False))
        parts = [
            self._product(part) if self._random.random() < 0.3 else self.sum(part, self._width)
            for part in np.split(variables, ends)
        ]
        layers, tables = zip(*parts, strict=True)
        if count == 2 and self._has("kronecker"):
            table = np.array([x * y for x in tables[0] for y in tables[1]])
            weights = self._weights(self._width, len(table))
            below = self.builder.kronecker(layers)
            return self.builder.sum([below], weights), weights.astype(object) @ table
        return self.builder.hadamard(layers), math.prod(tables)


@st.composite
def models(draw, faults=FAULTS, terms=1):
    """A tree with some of the faults, and a cut. Several terms each have a tree of their own."""
    choose = Choices(draw)
    faults = {fault for fault in faults if choose.chance(3)}
    width, count = choose.of([(2, 8), (2, 10), (3, 6), (3, 7), (4, 5), (2, 4), (3, 3)])
    sizes = [width] * count
    if "few values" in faults:
        width, sizes = width + choose.between(0, 2), [choose.of([2, 2, 2, 1, 3]) for _ in range(9)]
    random = np.random.default_rng(choose.between(0, 2**16))
    grower = _Grower(random, sizes, width, faults)
    roots = [grower.sum(random.permutation(len(sizes)), 1) for _ in range(terms)]
    (root, table), b = roots[0], grower.builder
    if terms > 1:
        root, table = b.sum([x for x, _ in roots], [[1] * terms]), sum(x for _, x in roots)
    return Model(b.build(root), table[0], random.random(len(sizes)) < 0.5)
