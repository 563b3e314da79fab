"""Floors on the error of any model whose rank across a cut is at most d."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import arb, fmpq
from hypothesis import given, strategies as st

from circuitcheck import Vtree, compile, cut_matrix, families, separation_rank, spectrum
from circuitcheck.strategies import circuits, cuts
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.tables import rank, rational
from proofs.hardness_of_approximation.distributions import as_circuit, grid, normalised, tv
from proofs.search import by_profile, fewer_examples, occurs

OFF_THE_VTREE = (
    "For a structured circuit and a cut that is not one of its vtree's, d is the min-cut bound. "
    "The width of a node is not safe there."
)
TV_FLOOR = Claim(
    "Floor on TV",
    "beyond.3",
    Verdict.HOLDS,
    "If Q has rank at most d across a cut, TV(P, Q) is at least half the sum of P's singular "
    "values there after the first d.",
    finding="Singular values are enclosed in certified intervals. The floor holds since the "
    "absolute entries of P - Q add up to at least its nuclear norm, and no matrix of rank d is "
    "nearer to P in that norm than the tail of its spectrum. " + OFF_THE_VTREE,
    argued="The half is sharp: for the m by m table in the tests, the floor is over 1 - 2/m of "
    "the TV.",
    theorems=("floor_on_tv",),
    proved="The floor, for tables of any size and any Q of ordinary rank at most d. A singular "
    "value decomposition of P is a premise. That the half is sharp, and the singular values that "
    "`spectrum` computes, are left to the tests.",
)
KL_FLOOR = Claim(
    "Floor on KL",
    "beyond.4",
    Verdict.HOLDS,
    "If Q has rank at most d across (A, B), KL(P || Q) is at least I(A; B) - ln d, with the mutual "
    "information taken under P.",
    finding="The rank is the ordinary one, so circuits with negative weights are covered. To see "
    "the floor, take at most d of the rows Q(. | a) that span the largest volume. By Cramer's "
    "rule, every row is a combination of them with no coefficient above 1 in size. Hence Q(a, b) "
    "<= d Q(a) r(b) for some distribution r, and P is at least I(A; B) from any product "
    "distribution. " + OFF_THE_VTREE,
    theorems=("low_rank_is_near_a_product", "floor_on_kl"),
    proved="For tables of any size and any Q of ordinary rank at most d, Q(a, b) <= d Q(a) r(b) "
    "for some distribution r. The floor follows for every P with rational entries, with products "
    "in place of logarithms. The lemma `floor_on_kl_given_a_logarithm` has the usual form for any "
    "P, given that log(st) = log s + log t and log t <= t - 1. The numbers that `spectrum` "
    "computes are left to the tests.",
)
DRAWN = "tables of 2 by 2 to 4 by 4, with Q a mixture of 1 to 3 products, and P near it or not"
NOISY_COPIES = (
    "a noisy copy of 4 symbols, with Q fitted to one or two groups of its rows, so that the floor "
    "is positive and the divergence finite"
)
SQUARE = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 1]], object)


def tail(p, d):
    """An interval around the sum of the singular values after the first d."""
    roots = rational(p @ p.T).charpoly().complex_roots()
    values = [x.real.nonnegative_part().sqrt() for x, times in roots for _ in range(times)]
    return sum(sorted(values, key=arb.mid, reverse=True)[d:], arb(0))


def breaks_the_tv_floor(counts, q, d, factor=Fraction(1, 2)):
    p = normalised(counts)
    return tail(p, d) > fmpq(*(tv(p, q) / factor).as_integer_ratio())


def share_of_the_kl_floor(counts, q, d):
    """exp(N (floor - KL)) for N counts, which has no logarithms. The floor says it is at most 1."""
    p = normalised(counts)
    return math.prod(
        (q[a, b] / (d * p[a].sum() * p[:, b].sum())) ** count
        for (a, b), count in np.ndenumerate(counts)
        if count
    )


def tables_of_counts(shape):
    size = math.prod(shape)
    entries = st.lists(st.sampled_from([0, 1, 0, 2, 3, 9]), min_size=size, max_size=size)
    return entries.map(lambda x: np.array([x[0] + (not any(x)), *x[1:]], object).reshape(shape))


@st.composite
def counts_and_models(draw):
    """P is given as counts, which keeps the powers in the KL floor small."""
    rows, columns, d = (draw(st.integers(*ends)) for ends in [(2, 4), (2, 4), (1, 3)])
    q = sum(
        draw(tables_of_counts((rows, 1))) * draw(tables_of_counts((1, columns))) for _ in range(d)
    )
    counts = draw(tables_of_counts(q.shape)) + q * draw(st.integers(0, 1))
    return counts, normalised(q), rank(q)


@TV_FLOOR.property(DRAWN)
@KL_FLOOR.property(DRAWN)
@given(counts_and_models())
def test_the_floors(case):
    assert not breaks_the_tv_floor(*case)
    assert share_of_the_kl_floor(*case) <= 1


def with_rows_merged(counts, groups):
    """A mixture with a product for each group of rows: that of P's marginals within the group."""
    q = np.zeros(counts.shape, object)
    for group in set(groups):
        part = counts * np.equal(groups, group)[:, None]
        q += np.outer(part.sum(axis=1), part.sum(axis=0)) * Fraction(1, part.sum())
    return normalised(q)


@TV_FLOOR.property(NOISY_COPIES)
@KL_FLOOR.property(NOISY_COPIES)
@fewer_examples
@given(tables_of_counts((4, 4)), st.lists(st.integers(0, 1), min_size=4, max_size=4))
def test_floors_that_are_positive(noise, groups):
    counts = noise + 200 * np.eye(4, dtype=int)
    q = with_rows_merged(counts, groups)
    d = rank(q)
    assert tail(normalised(counts), d) > 0
    assert not breaks_the_tv_floor(counts, q, d)
    assert 0 < share_of_the_kl_floor(counts, q, d) <= 1
    assert share_of_the_kl_floor(counts, normalised(counts), d) > 1  # the floor is positive


@TV_FLOOR.exhaustive("two bits, with P in thirds and Q any product in quarters; finer if thorough")
@KL_FLOOR.exhaustive("two bits, with P in thirds and Q any product in quarters; finer if thorough")
def test_the_floors_on_a_grid():
    steps = by_profile(quick=3, thorough=8)
    for p, a, b in product(grid((2, 2), steps), *[grid((2,), steps + 1)] * 2):
        case = (p * steps // 1, np.outer(a, b), 1)
        assert not breaks_the_tv_floor(*case)
        assert share_of_the_kl_floor(*case) <= 1


@TV_FLOOR.property("`spectrum` reports the same floor, to 9 places")
@KL_FLOOR.property("`spectrum` reports the same floor, to 9 places")
@fewer_examples
@given(tables_of_counts((3, 4)), st.integers(1, 3))
def test_spectrum_reports_the_floors(counts, d):
    p = normalised(counts)
    result = spectrum(as_circuit(p), "X1", rank=d)
    # At Q = P the divergence is 0, which leaves the floor itself.
    share = share_of_the_kl_floor(counts, p, d)
    kl_floor = (math.log(share.numerator) - math.log(share.denominator)) / counts.sum()
    assert result.kl_floor == pytest.approx(max(kl_floor, 0), abs=1e-9)
    assert result.tv_floor == pytest.approx(float(tail(p, d)) / 2, abs=1e-9)


@TV_FLOOR.property("structured circuits over 4 bits, at any cut, with the min-cut bound for d")
@KL_FLOOR.property("structured circuits over 4 bits, at any cut, with the min-cut bound for d")
@fewer_examples
@given(circuits(4, structured=True, smooth=True, normalised=True), cuts(4, proper=True), st.data())
def test_the_min_cut_bound_serves_at_any_cut(model, a, data):
    q, d = cut_matrix(model, a), separation_rank(model, a).min_cut_bound
    # P stays inside Q's support, since elsewhere the divergence is infinite and beats any floor.
    counts = (1 + data.draw(tables_of_counts(q.shape))) * (q != 0)
    assert not breaks_the_tv_floor(counts, q, d)
    assert 0 < share_of_the_kl_floor(counts, q, d) <= 1
    assert not breaks_the_tv_floor(q, q, d)  # at P = Q, any d below the rank would break it


@TV_FLOOR.teeth("the width for d, off the vtree: two copied bits at width 2, and Q = P")
@KL_FLOOR.teeth("the width for d, off the vtree: two copied bits at width 2, and Q = P")
def test_the_width_is_not_safe_off_the_vtree():
    model = families.copy(4, task="local")
    model = compile(model, vtree=Vtree.balanced(model.variables), form="minimal")
    width = max(each.rank for each in separation_rank(model, cuts=["X1", "X2", "X3", "X4", "1..2"]))
    q = normalised(cut_matrix(model, ["X1", "X3"]))
    counts = q * 4 // 1
    assert (width, separation_rank(model, ["X1", "X3"]).min_cut_bound) == (2, 4)
    assert breaks_the_tv_floor(counts, q, width)
    assert share_of_the_kl_floor(counts, q, width) > 1


@TV_FLOOR.teeth("0.57 in place of 1/2: a uniform 16 by 16 table, with its diagonal raised and cut")
def test_the_half_is_nearly_attained():
    q = np.ones((16, 16), object)
    counts = q + np.diag([1, -1] * 8)
    assert not breaks_the_tv_floor(counts, normalised(q), 1)
    assert breaks_the_tv_floor(counts, normalised(q), 1, Fraction("0.57"))


@KL_FLOOR.teeth("any higher floor: a copied symbol of 6 values, and d = 1, 2, 3 or 6 blocks")
@pytest.mark.parametrize("d", [1, 2, 3, 6])
def test_the_kl_floor_is_attained(d):
    q = normalised(np.kron(np.eye(d, dtype=int), np.ones((6 // d, 6 // d), int)).tolist())
    assert rank(q) == d
    assert share_of_the_kl_floor(np.eye(6, dtype=object), q, d) == 1


@KL_FLOOR.exhaustive(
    "a Q of rank 3 that is no mixture of 3 products, with P uniform on any part of its support"
)
def test_the_ordinary_rank_is_enough():
    # No product covers three of these eight cells without covering a zero, so a mixture needs four.
    assert rank(SQUARE) == 3
    for chosen in filter(any, product([0, 1], repeat=8)):
        counts = SQUARE.copy()
        counts[SQUARE == 1] = chosen
        assert share_of_the_kl_floor(counts, normalised(SQUARE), 3) <= 1


@TV_FLOOR.reach("a drawn pair whose TV is less than three times the floor")
def test_drawn_pairs_come_near_the_tv_floor():
    assert occurs(
        counts_and_models(), lambda case: breaks_the_tv_floor(*case, factor=Fraction(3, 2))
    )


@KL_FLOOR.reach("a drawn pair with a positive floor, and a KL within ln 1.5 of it")
def test_drawn_pairs_come_near_the_kl_floor():
    def is_near(case):
        counts, _, d = case
        is_positive = share_of_the_kl_floor(counts, normalised(counts), d) > 1
        return is_positive and share_of_the_kl_floor(*case) > Fraction(2, 3) ** counts.sum()

    assert occurs(counts_and_models(), is_near)
