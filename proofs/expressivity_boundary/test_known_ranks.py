"""Separation ranks that help in reading the paper. The figures are ours."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck import families, separation_rank
from circuitcheck.strategies import cuts
from proofs.claims import Claim, Verdict
from proofs.definitions import integer_rank, row_and_column_tests
from proofs.expressivity_boundary.spaces import Spaces, dense
from proofs.search import by_profile, fewer_examples

SAUERHOFF = Claim(
    "Ranks of Sauerhoff's function",
    "values",
    Verdict.HOLDS,
    "Across the first k of n rows, with k and n - k at least 2, R has rank 2, C has 3^n, and R + C "
    "has 3^n + 1. S has 95, 329 and 1,041 for k = 2 and n = 4, 5, 6, and 1,458 for k = 3, n = 6.",
    finding="Each is the exact rank of a matrix written from the definition, and `separation_rank` "
    "gives the same.",
)
HMM = Claim(
    "Ranks of a hidden Markov model",
    "values",
    Verdict.HOLDS,
    "A generic model of d states, V symbols and length T has rank min(d, V^k, V^(T - k)) across a "
    "prefix of k, and d^2 across a long middle block.",
)
COPY = Claim(
    "Ranks of the copy tasks",
    "values",
    Verdict.HOLDS,
    "The rank is V to the power of the number of pairs that the cut splits.",
    theorems=("copy_rank",),
    proved="For any pairing of the tokens and any cut, the rank is V to the number of pairs that "
    "the cut splits.",
)
TWO_INPUTS = Claim(
    "Ranks of functions of two inputs",
    "values",
    Verdict.HOLDS,
    "With one n-bit input on each side, equality and disjointness have rank 2^n. The inner product "
    "modulo 2, as 0 or 1, and strict greater-than have 2^n - 1.",
    theorems=("equality_rank",),
    proved="Equality has rank 2^n for every n. The other functions are left to the tests.",
)
GAPS = Claim(
    "Gaps under the frontier product",
    "values",
    Verdict.HOLDS,
    "The min-cut can be below Lemma A.2's frontier product, and a generic circuit's rank can be "
    "below the min-cut.",
)


def rank(circuit, cut):
    return separation_rank(circuit, cut, seed=0).rank


def sauerhoff_ranks(n, k):
    parts = ("rows", "columns", "sum", "function")
    return [rank(families.sauerhoff(n, part), f"1..{k * n}") for part in parts]


def ranks_of_the_four(r, c):
    """Of R, C, R + C and S, given the matrices of R and C."""
    return [integer_rank(f) for f in (r, c, r.astype(int) + c, r | c)]


def summaries(n, rows):
    """What R and C can see of so many rows: R's own parity, and each column's sum modulo 3."""
    bits = np.indices([2] * rows * n).reshape(rows, n, -1)
    odd = (bits.sum(axis=1) % 3 == 0).sum(axis=0) % 2
    found = np.unique(np.vstack([odd, bits.sum(axis=0) % 3]), axis=1)
    return found[0], found[1:]


def matrices_across(n, k):
    """R and C across the first k rows, with one row and one column for each summary."""
    (odd_above, sums_above), (odd_below, sums_below) = summaries(n, k), summaries(n, n - k)
    sums = sums_above[:, :, None] + sums_below[:, None, :]
    return odd_above[:, None] != odd_below, (sums % 3 == 0).sum(axis=0) % 2 == 1


RANKS_OF_S = [(4, 2, 95), (5, 2, 329), (6, 2, 1041), (6, 3, 1458)]


@SAUERHOFF.instances(
    "exact ranks of the matrices, with equal rows and columns merged, and `separation_rank` on the "
    "circuits: n = 4, and in the thorough profile n = 5 and 6"
)
@pytest.mark.parametrize(("n", "k", "of_s"), by_profile(quick=RANKS_OF_S[:1], thorough=RANKS_OF_S))
def test_sauerhoffs_function(n, k, of_s):
    assert ranks_of_the_four(*matrices_across(n, k)) == [2, 3**n, 3**n + 1, of_s]
    assert sauerhoff_ranks(n, k) == [2, 3**n, 3**n + 1, of_s]


@SAUERHOFF.exhaustive("the whole truth tables have the same ranks, for n = 4 and k = 1 and 2")
@pytest.mark.parametrize("k", [1, 2])
def test_merging_equal_rows_and_columns_keeps_the_ranks(k):
    whole = (f.reshape(2 ** (4 * k), -1) for f in row_and_column_tests(4))
    assert ranks_of_the_four(*whole) == ranks_of_the_four(*matrices_across(4, k))


@SAUERHOFF.teeth("k = 1 and n = 4, where C has rank 2^n")
def test_one_row_is_too_few():
    _, c = matrices_across(4, 1)
    assert rank(families.sauerhoff(4, "columns"), "1..4") == integer_rank(c) == 2**4


# Weights have nine random digits, so a seed whose model is not generic is not to be expected.
@HMM.property("up to 5 states, 3 symbols and length 9")
@fewer_examples
@given(st.integers(1, 5), st.integers(2, 3), st.integers(2, 9), st.integers(0, 10**6), st.data())
def test_a_prefix_of_an_hmm(states, symbols, length, seed, data):
    k = data.draw(st.integers(1, length - 1))
    model = families.hmm(length, states, symbols, seed=seed)
    assert rank(model, f"1..{k}") == min(states, symbols**k, symbols ** (length - k))


@HMM.instances("the middle 6 of 14 bits, with 1 to 4 states")
@pytest.mark.parametrize("states", range(1, 5))
def test_a_middle_block_of_an_hmm(states):
    assert rank(families.hmm(14, states), "5..10") == states**2


@HMM.teeth("a model whose states all move alike")
def test_the_model_must_be_generic():
    assert rank(families.hmm(6, transitions=[["1/3", "2/3"]] * 2), "1..3") == 1


def split_pairs(task, length, a):
    half = length // 2
    pairs = [
        (2 * i + 1, 2 * i + 2) if task == "local" else (i + 1, half + i + 1) for i in range(half)
    ]
    return sum((f"X{i}" in a) != (f"X{j}" in a) for i, j in pairs)


@COPY.property("any cut, for up to 10 tokens and 4 symbols")
@fewer_examples
@given(st.sampled_from(["local", "induction"]), st.integers(1, 5), st.integers(1, 4), st.data())
def test_a_copy_task(task, half, symbols, data):
    a = data.draw(cuts(2 * half))
    expected = symbols ** split_pairs(task, 2 * half, a)
    assert rank(families.copy(2 * half, symbols, task=task), a) == expected


@COPY.teeth("the mixture, whose rank is neither task's")
def test_the_mixture_is_not_a_copy_task():
    a = ["X1", "X4"]
    assert split_pairs("local", 4, a) == split_pairs("induction", 4, a) == 2
    assert rank(families.copy(4, task="mixed"), a) < 2**2


def rank_of(function, n):
    return separation_rank(function, "x", variables={"x": 2**n, "y": 2**n}).rank


@TWO_INPUTS.instances("n = 1 to 5")
@pytest.mark.parametrize("n", range(1, 6))
def test_functions_of_two_inputs(n):
    assert rank(families.equality(n), "A") == rank(families.disjointness(n), "A") == 2**n
    assert rank(families.inner_product(n), "A") == rank_of(lambda x, y: x > y, n) == 2**n - 1


@TWO_INPUTS.teeth("the inner product as a sign, and greater-or-equal")
def test_the_encoding_matters():
    assert rank_of(lambda x, y: (-1) ** (x & y).bit_count(), 3) == 2**3
    assert rank_of(lambda x, y: x >= y, 3) == 2**3


def min_cut(spaces, a):
    """Over all ways to give each inner node a side, the least product of d_v on the edges cut."""
    inner = [v for v, children in spaces.children.items() if children]

    def cost(sides):
        side = {v: v <= a for v in spaces.children} | dict(zip(inner, sides, strict=True))
        cut = [child for v in inner for child in spaces.children[v] if side[child] != side[v]]
        return math.prod(map(spaces.d, cut))

    return min(map(cost, product([False, True], repeat=len(inner))))


def bounds_and_rank(circuit, cut):
    """The frontier product, min-cut and rank by brute force, which `separation_rank` must match."""
    spaces, a = Spaces(circuit), frozenset(cut.split(","))
    found = spaces.frontier_bound(a), min_cut(spaces, a), spaces.sep[a]
    result = separation_rank(circuit, cut, prove=True)
    assert (result.frontier_bound, result.min_cut_bound, result.rank) == found
    return found


@GAPS.instances("a chain of 6 bits of width 2, A = {X1, X3, X4}: frontier 8, min-cut 4, rank 4")
def test_the_min_cut_can_be_below_the_frontier_product():
    chain = ((((("X1", "X2"), "X3"), "X4"), "X5"), "X6")
    assert bounds_and_rank(dense(6, chain, 2), "X1,X3,X4") == (8, 4, 4)


TWO_PAIRS = (("X1", "X2"), ("X3", "X4"))


@GAPS.instances("two pairs of 3, 5, 5 and 3 values and width 2, A = {X1, X3}: min-cut 15, rank 14")
def test_the_rank_can_be_below_the_min_cut():
    assert bounds_and_rank(dense([3, 5, 5, 3], TWO_PAIRS, 2), "X1,X3") == (15, 15, 14)


@GAPS.teeth("width 3 closes the second gap")
def test_the_gap_is_not_the_tables():
    assert bounds_and_rank(dense([3, 5, 5, 3], TWO_PAIRS, 3), "X1,X3") == (15, 15, 15)
