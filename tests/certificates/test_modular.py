"""The verifier's modular arithmetic agrees with Python's integers."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck.certificates.modular import Modular
from circuitcheck.limits import UNLIMITED

LARGEST = 2**50 - 27
primes = st.sampled_from([2, 3, 7, 65537, 2**31 - 1, 2**49 + 69, LARGEST])


def entries(prime, seed, *shape):
    """Most lie near the ends of the range that is allowed, where rounding is worst."""
    random = np.random.default_rng(seed)
    gaps = random.integers(2 * prime, size=shape) >> random.integers(50, size=shape)
    return (2 * prime - 1 - gaps) * random.choice([-1, 1], shape)


def assert_stands_for(found, exact, prime):
    assert (abs(found) < 2 * prime).all()
    assert (Modular(prime).reduced(found) == exact % prime).all()


@given(primes, st.integers(0, 2**32))
def test_products_stay_in_range(prime, seed):
    ring, (x, y) = Modular(prime), entries(prime, seed, 2, 40, 1)
    assert_stands_for(ring.times(x, y.T), x.astype(object) * y.T, prime)
    assert_stands_for(ring.plus(x, y.T), x.astype(object) + y.T, prime)
    weight = Fraction(-seed, 11)
    exact = x.astype(object) * -seed * pow(11, -1, prime)
    assert_stands_for(ring.scaled(x, weight), exact, prime)


@pytest.mark.parametrize("count", [1, 2, 1024, 1025, 9000])
def test_long_sums_do_not_overflow(count):
    ring, terms = Modular(LARGEST), np.full((count, 2), 2 * LARGEST - 1) * [1, -1]
    assert_stands_for(ring.total(terms), terms.astype(object).sum(0), LARGEST)


@given(primes, st.integers(0, 2**32), st.sampled_from([0, 1, 5, 1024, 2500]))
def test_matrix_products(prime, seed, inner):
    left, right = entries(prime, seed, 3, inner), entries(prime, seed + 1, inner, 2)
    found = Modular(prime).matrix_product(left, right, UNLIMITED)
    assert (found == left.astype(object) @ right.astype(object) % prime).all()
