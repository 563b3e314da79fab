"""Table 1: how convex each of ten f-divergences is."""

from fractions import Fraction

import pytest
from hypothesis import given, strategies as st
from sympy import DiracDelta, Rational, exp, factor, powsimp

from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import DRAWN, exactly, pairs
from proofs.hardness_of_approximation.divergences import (
    CURVED,
    TABLE_1,
    TOTAL_VARIATION,
    M,
    s,
    t,
)
from proofs.search import fewer_examples

TABLE = Claim(
    "Table 1",
    "A.1",
    Verdict.HOLDS,
    "Each of ten functions f is k-convex on the interval listed, for the k listed.",
    reading="Sason's f is (s + t)^2 log(s + t), less its value at t = 1.",
    finding="Every constant is also the largest possible. Total variation has k = 0, so no bound "
    "that divides by k applies to it.",
)
each_row = pytest.mark.parametrize("row", TABLE_1, ids=repr)


@TABLE.sympy("the nine smooth rows, for all t, M, s and alpha: f'' is least at M, and is k there")
@pytest.mark.parametrize("row", CURVED, ids=repr)
def test_k_is_the_least_second_derivative(row):
    second = powsimp(factor(row.f.diff(t, 2)))
    assert row.f.subs(t, 1) == 0
    assert factor(powsimp(second.subs(t, M) - row.k)) == 0
    slope = factor(second.diff(t))
    assert slope.is_nonnegative if row.from_m else slope.is_nonpositive


@TABLE.sympy("total variation: f'' is 0 but for a positive spike at 1")
def test_total_variation_is_convex_and_no_more():
    assert TOTAL_VARIATION.f.diff(t, 2) == DiracDelta(t - 1)


@TABLE.sympy("Sason's condition on s is just what keeps k positive for every M")
def test_sasons_condition():
    (sason,) = (row for row in CURVED if row.measure == "sason")
    assert sason.k.diff(s).is_positive
    assert sason.k.subs({M: 0, s: exp(Rational(-3, 2))}) == 0


def distance_follows_the_table(row, p, q):
    result = row.between(p, q)
    divergence = sum(y * row.f_at(x / y) for x, y in zip(p.flat, q.flat, strict=True))
    assert abs(result.upper - divergence) <= Fraction(1, 10**25) * (1 + divergence)
    assert result.k == pytest.approx(float(row.k_for(p, q)), rel=1e-12, abs=0)


@TABLE.instances("`distance` reports each row's divergence and k, at ratios from 2/3 to 2")
@each_row
def test_distance_reports_each_row(row):
    distance_follows_the_table(row, exactly("1/2", "1/2"), exactly("1/4", "3/4"))


@TABLE.property(f"`distance` reports each row's divergence and k, on positive {DRAWN}")
@fewer_examples
@given(st.sampled_from(TABLE_1), pairs(positive=True))
def test_distance_reports_the_same_constant(row, pair):
    distance_follows_the_table(row, *pair)


@TABLE.teeth("each k raised by a thousandth, in Definition 2.7's inequality near M = 2")
@each_row
def test_no_constant_can_be_raised(row):
    x = Fraction(2)
    y = x + Fraction(1 if row.from_m else -1, 10**6)

    def is_convex_by(k):
        return row.f_at((x + y) / 2) <= (row.f_at(x) + row.f_at(y)) / 2 - k * (x - y) ** 2 / 8

    assert is_convex_by(row.k_at(x))
    assert not is_convex_by(row.k_at(x) + Fraction(1, 1000))
