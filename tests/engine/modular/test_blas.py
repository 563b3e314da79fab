import numpy as np
import pytest
from hypothesis import given, strategies as st
from sympy import prevprime

from circuitcheck.engine.modular.blas import choose_splitting, matrix_product

# The largest prime of each length is the worst case of that length.
LARGEST = [prevprime(2**bits) for bits in range(2, 51)]


def assert_is_product(found, left, right, prime):
    expected = left.astype(np.int64).astype(object) @ right.astype(np.int64).astype(object)
    assert found.shape == expected.shape
    assert np.all(found == np.rint(found))
    assert np.all(np.abs(found) <= (prime + 1) // 2)
    assert not np.any((found.astype(np.int64).astype(object) - expected) % prime)


def extremes(prime):
    """The largest residues, and those whose limbs are all as large as limbs get, odd and even."""
    half, bits = (prime + 1) // 2, prime.bit_length()
    values = {half, half - 1}
    for count in (2, 3):
        width = -(-bits // count)
        top = half >> (width * (count - 1))
        for limb in (2 ** (width - 1), 2 ** (width - 1) - 1):
            low = sum(limb << (width * place) for place in range(count - 1))
            values |= {(high << (width * (count - 1))) + low for high in (top - 1, top - 2)}
    values = [value for value in values if abs(value) <= half]
    return np.array(values + [-value for value in values], np.float64)


@pytest.mark.parametrize("prime", LARGEST)
def test_products_are_exact_at_the_extremes(backend, prime):
    values = extremes(prime)
    runs = {choose_splitting(prime, inner).run for inner in range(1, 200)}
    lengths = {n for run in runs if run < 20_000 for n in (run, run + 1, 2 * run, 2 * run + 1)}
    exact = values.astype(np.int64).astype(object)
    for inner in lengths | {1, 127, 128, 129}:
        left = np.repeat(values[:, None], inner, axis=1)
        for rows in (len(values), len(values) - 1):  # either side can be the smaller
            found = matrix_product(left[:rows], left.T, prime)
            assert np.all(np.abs(found) <= (prime + 1) // 2)
            expected = np.outer(exact[:rows], exact) * inner
            assert not np.any((found.astype(np.int64).astype(object) - expected) % prime)


def test_a_small_prime_takes_one_product_and_a_large_one_six():
    assert choose_splitting(prevprime(2**22), 10**6) == (1, 1, 2048)
    assert choose_splitting(prevprime(2**50), 32) == (2, 2, 32)
    assert choose_splitting(prevprime(2**50), 33) == (2, 3, 8192)


@given(
    st.sampled_from(LARGEST),
    st.sampled_from([((), ()), ((2,), ()), ((), (3,)), ((2, 1), (3,))]),
    st.tuples(st.integers(0, 5), st.integers(0, 300), st.integers(0, 5)),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_stacks_and_views_multiply_as_integers_do(
    backend, prime, stacks, sizes, is_transposed, seed
):
    height, inner, width = sizes
    random, half = np.random.default_rng(seed), (prime + 1) // 2
    left = random.integers(-half, half + 1, (*stacks[0], height, inner)).astype(np.float64)
    right = random.integers(-half, half + 1, (*stacks[1], inner, 2 * width)).astype(np.float64)
    right = right[..., ::2]
    if is_transposed:
        left, right = right.mT, left.mT
    left.flags.writeable = right.flags.writeable = False
    assert_is_product(matrix_product(left, right, prime), left, right, prime)


@pytest.mark.parametrize("bits", [22, 50])
def test_a_result_of_several_chunks(backend, bits):
    prime, random = prevprime(2**bits), np.random.default_rng(0)
    left = random.integers(-prime // 2, prime // 2, (190, 3)).astype(np.float64)
    assert_is_product(matrix_product(left, left.T, prime), left, left.T, prime)


@given(st.sampled_from([1, 63, 64, 65, 128, 131]), st.integers(0, 30), st.integers(0, 2**32))
def test_columns_on_both_sides_of_a_tile(backend, width, inner, seed):
    prime, random = LARGEST[-1], np.random.default_rng(seed)
    left, right = (random.choice(extremes(prime), shape) for shape in [(3, inner), (inner, width)])
    assert_is_product(matrix_product(left, right, prime), left, right, prime)


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="cannot multiply"):
        matrix_product(np.ones((1, 2048)), np.ones((2049, 1)), prevprime(2**22))
