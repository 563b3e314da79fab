"""Proposition 3.2 and Appendix A.3.1: a small total variation bounds no ratio of marginals."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sympy import Function, expand, factor, solve, symbols

from circuitcheck import families, query_errors
from circuitcheck.strategies import distributions
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import as_circuit, exactly, grid, tv
from proofs.hardness_of_approximation.divergences import PEARSON, TABLE_1
from proofs.search import fewer_examples

PROPOSITION = Claim(
    "Proposition 3.2",
    "3.2",
    Verdict.HOLDS,
    "A total variation below eps puts no bound on the relative error of a marginal.",
    reading="The wording ranges over any approximator of P. We take it to mean that the error is "
    "unbounded among them, as the proposition's title and its proof do, and not that each one is "
    "far off, which P itself is not.",
    finding="For every eps and K, some P and Q within eps have a marginal that is off by the "
    "factor K. The sentence after the proposition allows any P, but the construction needs one "
    "with an event of chance about eps or less. The proposition asks only for some P.",
    theorems=("proposition_3_2", "proposition_3_2_for_divergences"),
    proved="For every eps > 0, K >= 1 and number of bits, some P and Q within eps have a marginal "
    "with P(y) / Q(y) = K. That is proved for TV, and for every f-divergence.",
)
CONSTRUCTION = Claim(
    "Appendix A.3.1",
    "A.3.1",
    Verdict.HOLDS,
    "Divide P by K on an event of chance delta, and rescale the rest. D_f is then "
    "delta f(K) / K + (1 - delta / K) f((1 - delta) / (1 - delta / K)), which goes to 0 with "
    "delta.",
    reading="K is at least 1, since it is the factor by which Q is to be off.",
    finding="The total variation is delta (1 - 1 / K).",
    theorems=("appendix_A_3_1", "proposition_3_2_for_divergences"),
    proved="For any P, any event of chance delta < 1 and K >= 1, Q is a distribution, the TV is "
    "delta (1 - 1/K), and D_f has the paper's formula. For every convex f with f(1) = 0, a small "
    "enough delta brings D_f below any eps.",
)


def lowered(p, size, ratio):
    """The construction, on the event made of the first `size` outcomes."""
    delta = p[:size].sum()
    return np.concatenate([p[:size] / ratio, p[size:] * (1 - delta / ratio) / (1 - delta)])


def closed_form(f, delta, ratio):
    return delta * f(ratio) / ratio + (1 - delta / ratio) * f((1 - delta) / (1 - delta / ratio))


@PROPOSITION.teeth("every approximator in place of some: Q = P has no error")
def test_not_every_approximator_is_off():
    p = families.relative_gap().p
    errors = query_errors(p, p)
    assert errors.tv == errors.marginal_relative.value == 0


@PROPOSITION.property("eps from 10^-9 to 1/2, and K from 2 to 10^12")
@fewer_examples
@given(st.integers(2, 10**9), st.integers(2, 10**12))
def test_some_approximator_is_off_by_any_factor(inverse, ratio):
    epsilon = Fraction(1, inverse)
    errors = query_errors(*families.relative_gap(epsilon, ratio))
    assert errors.tv == epsilon * (1 - Fraction(1, ratio)) < epsilon
    assert 1 + errors.marginal_relative.value == ratio


@PROPOSITION.teeth("a fair coin, which has no rare event: within 1/10, no ratio is above 5/4")
def test_it_needs_a_rare_event():
    fair = exactly("1/2", "1/2")
    close = [q for q in grid((2,), 40) if tv(fair, q) <= Fraction(1, 10)]
    errors = [query_errors(as_circuit(fair), as_circuit(q)).marginal_relative for q in close]
    assert 1 + max(error.value for error in errors) == Fraction(5, 4)


@CONSTRUCTION.property("every row of Table 1, on positive distributions over 4 outcomes")
@fewer_examples
@given(
    st.sampled_from(TABLE_1),
    distributions(4, positive=True).map(np.array),
    st.integers(1, 3),
    st.integers(1, 1000).map(Fraction),
)
def test_the_construction(row, p, size, ratio):
    q, delta = lowered(p, size, ratio), p[:size].sum()
    assert q.sum() == 1
    assert tv(p, q) == delta * (1 - 1 / ratio)
    expected = closed_form(row.f_at, delta, ratio)
    assert abs(row.between(p, q).upper - expected) <= Fraction(1, 10**25) * (1 + expected)


@CONSTRUCTION.sympy(
    "any f and K, and any P over 4 outcomes, 2 of them in the event: Definition 2.4 gives the "
    "formula, once the rest is rescaled to make Q a distribution"
)
def test_the_formula_for_any_f():
    f, (delta, ratio, scale, x, y) = Function("f"), symbols("delta K scale x y", positive=True)
    p = [x, delta - x, y, 1 - delta - y]
    q = [p[0] / ratio, p[1] / ratio, scale * p[2], scale * p[3]]
    (needed,) = solve(sum(q) - 1, scale)
    q = [chance.subs(scale, needed) for chance in q]
    divergence = sum(b * f(factor(a / b)) for a, b in zip(p, q, strict=True))
    assert factor(expand(divergence - closed_form(lambda u: f(factor(u)), delta, ratio))) == 0


def with_an_event_of(delta, ratio):
    """P and Q over one bit, whose value 0 is the event."""
    p = exactly(delta, 1 - delta)
    return p, lowered(p, 1, ratio)


@CONSTRUCTION.instances(
    "every row of Table 1, at K = 2 and 10^6: `distance` falls at least in proportion to delta, "
    "from 1/2 to 10^-30, and the marginal stays off by the factor K"
)
@pytest.mark.parametrize("row", TABLE_1, ids=repr)
@pytest.mark.parametrize("ratio", [2, 10**6])
def test_the_divergence_vanishes_with_delta(row, ratio):
    # P and Q are linear in delta and equal at 0, and D_f is convex, so D_f / delta cannot rise.
    half = Fraction(1, 2)
    slope = row.between(*with_an_event_of(half, ratio)).upper / half
    for delta in (Fraction(1, 100), Fraction(1, 10**30)):
        p, q = with_an_event_of(delta, ratio)
        assert 0 < row.between(p, q).upper <= slope * delta
    assert 1 + query_errors(as_circuit(p), as_circuit(q)).marginal_relative.value == ratio


@CONSTRUCTION.teeth("K = 1 / delta, in place of a fixed K: Pearson's divergence stays above 1/2")
def test_the_factor_must_stay_fixed():
    for ratio in (10, 10**6, 10**30):
        assert PEARSON.between(*with_an_event_of(Fraction(1, ratio), ratio)).value > Fraction(1, 2)


@CONSTRUCTION.teeth("K below delta, which gives a negative chance")
def test_the_factor_cannot_be_below_delta():
    assert lowered(exactly("1/2", "1/2"), 1, Fraction(1, 3)).min() < 0
