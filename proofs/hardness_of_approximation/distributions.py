"""Distributions as arrays of fractions, with an axis for each variable, and plain sums on them."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import strategies as st

from circuitcheck import CircuitBuilder
from circuitcheck.strategies import distribution_pairs

SHAPES = [(2,), (3,), (2, 2), (2, 3), (2, 2, 2)]
DRAWN = "pairs of distributions over 1 to 3 variables"


def exactly(*chances):
    return np.array([Fraction(chance) for chance in chances])


def normalised(weights):
    weights = np.array(weights, object)
    return weights * Fraction(1, weights.sum())


def tv(p, q):
    return Fraction(abs(p - q).sum(), 2)


def events(shape):
    """Each assignment to some of the variables, as an index that selects the cells that agree."""
    return product(*([slice(None), *(slice(x, x + 1) for x in range(size))] for size in shape))


def grid(shape, steps):
    """Every distribution whose chances are multiples of 1 / steps."""
    counts = product(range(steps + 1), repeat=math.prod(shape))
    return [normalised(each).reshape(shape) for each in counts if sum(each) == steps]


def pairs(shapes=SHAPES, **options):
    """`distribution_pairs`, laid out over several variables."""

    def over(shape):
        flat = distribution_pairs(math.prod(shape), **options)
        return flat.map(lambda pair: tuple(np.reshape(side, shape) for side in pair))

    return st.one_of([over(shape) for shape in shapes])


def as_circuit(p):
    """A term for each assignment, over X1, X2 and so on. It has every structural property."""
    b = CircuitBuilder(list(p.shape))
    terms = [b.product(map(b.indicator, b.variables.names, x)) for x in np.ndindex(p.shape)]
    return b.build(b.sum(terms, p.flat))


def coins(*chances):
    """Independent bits, each 1 with its chance."""
    b = CircuitBuilder(len(chances))
    return b.build(b.product(map(b.bernoulli, b.variables.names, chances)))


def indicator_coins(*chances):
    """The same as `coins`, within Definition 2.1, whose only leaves are indicators."""
    b = CircuitBuilder(len(chances))
    bits = [
        b.sum([b.indicator(name, 0), b.indicator(name, 1)], [1 - chance, chance])
        for name, chance in zip(b.variables.names, map(Fraction, chances), strict=True)
    ]
    return b.build(b.product(bits))
