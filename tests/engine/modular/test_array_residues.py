from fractions import Fraction
from random import Random
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sympy import isprime, nextprime, prevprime

from circuitcheck.engine.modular import residues
from circuitcheck.engine.modular.residues import (
    array_residues,
    multiply,
    reduce,
    scaled_residues,
    small_prime,
)

# Each side of each size at which the route changes.
PRIMES = [3, *(f(2**bits) for bits in (22, 27, 29) for f in (prevprime, nextprime))]
PRIMES += [prevprime(2**bits) for bits in (28, 30, 31, 50)]
DTYPES = [np.float32, np.float64, np.int32, np.int64]


def assert_congruent(found, numbers, prime):
    assert found.dtype == np.float64
    assert np.all(np.abs(found) <= (prime + 1) // 2)
    for residue, number in zip(found.ravel().tolist(), numbers, strict=True):
        top, bottom = Fraction(number).as_integer_ratio()
        assert residue == int(residue)
        assert (int(residue) * bottom - top) % prime == 0


@given(st.sampled_from(PRIMES), st.sampled_from(DTYPES), st.data())
def test_each_entry_gets_the_residue_of_its_exact_value(prime, dtype, data):
    finite = {"allow_nan": False, "allow_infinity": False}
    values = data.draw(arrays(dtype, array_shapes(min_dims=0, min_side=0), elements=finite)).T
    found = array_residues(values, prime)
    assert found.shape == values.shape
    assert_congruent(found, values.ravel().tolist(), prime)


@pytest.mark.parametrize("prime", PRIMES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_ends_of_each_type(prime, dtype):
    if np.issubdtype(dtype, np.integer):
        values = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, -1, 0], dtype)
    else:
        info = np.finfo(dtype)
        full = np.ldexp(dtype(1) - info.epsneg, np.arange(info.minexp, info.maxexp, 13))
        values = np.array([0, info.smallest_subnormal, info.smallest_normal, info.max], dtype)
        values = np.concatenate([values, -values, full, -full])
    assert_congruent(array_residues(values, prime), values.tolist(), prime)


@pytest.mark.parametrize("prime", [prevprime(2**22), prevprime(2**50)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_strided_array_of_several_chunks(prime, dtype):
    values = (np.random.default_rng(0).normal(size=(300, 260)) * 1e6).astype(dtype).T[::2]
    by_rows = [array_residues(row, prime) for row in values]
    assert np.array_equal(array_residues(values, prime), by_rows)


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_finite_numbers_have_residues(value, dtype):
    with pytest.raises(ValueError, match="no residue"):
        array_residues(np.array([1, value], dtype), 5)


@given(st.sampled_from([5, 7, *PRIMES]), st.sampled_from([np.float32, np.int32]), st.data())
def test_the_kernel_scales_and_reduces_exactly(prime, dtype, data):
    values = data.draw(arrays(dtype, (3, 5), elements=st.integers(-(2**24), 2**24))).T
    scale = 2 ** data.draw(st.integers(0, 28))
    with mock.patch.object(residues, "worth_fusing", return_value=True):
        found = scaled_residues(values, float(scale), prime)
    assert_congruent(found, [int(value) * scale for value in values.ravel()], prime)


@pytest.mark.parametrize("prime", [5, 7, *PRIMES])
def test_reducing_and_multiplying_at_their_limits(prime):
    top, half = 2**53 - prime, (prime + 1) // 2
    halfway = (top - half) // prime * prime + half
    numbers = [sign * (n - less) for sign in (1, -1) for n in (top, halfway) for less in range(4)]
    assert_congruent(reduce(np.array(numbers, np.float64), prime), numbers, prime)
    for is_fused in (False, True):
        with mock.patch.object(residues, "worth_fusing", return_value=is_fused):
            values = np.array(numbers, np.float64)
            assert_congruent(scaled_residues(values / 8, 8.0, prime), numbers, prime)
            assert_congruent(reduce(values, prime, out=values), numbers, prime)
    factors = [sign * (half - less) for sign in (1, -1) for less in range(3)]
    array = np.array(factors, np.float64)
    products = [x * y for x in factors for y in factors]
    assert_congruent(multiply(array[:, None], array, prime), products, prime)


@pytest.mark.parametrize("prime", [prevprime(2**22), prevprime(2**50)])
def test_chunks_broadcast_and_can_overwrite_a_view(prime):
    whole = np.random.default_rng(0).integers(-prime // 2, prime // 2, (200, 400)).astype(float)
    view, column, untouched = whole[:, :200], whole[:, 200:201], whole[:, 200:].copy()
    by_rows = [multiply(row, factor, prime) for row, factor in zip(view, column, strict=True)]
    assert np.array_equal(multiply(view, column, prime), by_rows)
    multiply(view, column, prime, out=view)
    assert np.array_equal(whole, np.hstack([by_rows, untouched]))


def test_small_primes_have_22_bits():
    primes = {small_prime(Random(seed)) for seed in range(20)}
    assert len(primes) == 20
    assert all(isprime(prime) and prime.bit_length() == 22 for prime in primes)
