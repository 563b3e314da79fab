from fractions import Fraction
from random import Random

import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck.engine.modular import residues
from circuitcheck.engine.modular.residues import UnluckyPrime
from circuitcheck.ir.weights import WeightPool, exact
from tests.engine.modular.primes import LARGEST, PRIMES, extreme_residues
from tests.strategies import weights


@given(st.sampled_from(PRIMES), st.data())
def test_products_and_inverses_agree_with_python_integers(prime, data):
    pairs = data.draw(st.lists(st.tuples(*[extreme_residues(prime)] * 2), min_size=1, max_size=70))
    left, right = np.array(pairs, float).T
    products = residues.multiply(left, right, prime)
    assert [int(x) % prime for x in products] == [x * y % prime for x, y in pairs]
    assert np.abs(products).max() <= (prime + 1) // 2
    units = left[left != 0]
    inverses = residues.invert(units, prime)
    assert [int(x) % prime for x in inverses] == [pow(int(x), -1, prime) for x in units]


@given(
    st.lists(
        st.sampled_from(weights())
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.fractions()
    )
)
def test_a_weight_is_its_numerator_over_its_denominator(given_weights):
    pool = WeightPool()
    entries = [pool.add(weight) for weight in [*given_weights, "-7e300", "3e-4000"]]
    found = residues.weight_residues(pool.table(), LARGEST)
    for entry, weight in zip(
        entries, map(exact, [*given_weights, "-7e300", "3e-4000"]), strict=True
    ):
        assert int(found[entry]) * weight.denominator % LARGEST == weight.numerator % LARGEST


@pytest.mark.parametrize("denominator", [LARGEST, LARGEST * 3**90])
def test_a_prime_that_divides_a_denominator_is_reported(denominator):
    pool = WeightPool()
    pool.add(Fraction(1, denominator))
    with pytest.raises(UnluckyPrime):
        residues.weight_residues(pool.table(), LARGEST)


def test_random_primes_are_distinct_primes_of_fifty_bits():
    random = Random(0)
    primes = {residues.random_prime(random) for _ in range(200)}
    assert len(primes) == 200
    assert all(p.bit_length() == 50 and pow(3, p - 1, p) == 1 for p in primes)
