"""Theorem 3.1: marginals that are close in ratio make the total variation small."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from sympy import factor, solve, symbols

from circuitcheck import query_errors
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import (
    DRAWN,
    as_circuit,
    events,
    grid,
    normalised,
    pairs,
    tv,
)
from proofs.search import by_profile, fewer_examples, occurs

THEOREM = Claim(
    "Theorem 3.1",
    "3.1",
    Verdict.HOLDS,
    "If every marginal of Q is within a factor 1 + eps of P's, then TV(P, Q) <= eps / 2.",
    finding="The sharp bound is eps / (2 + eps). The paper's proof gives it, since the smaller of "
    "P(x) and Q(x) adds up to 1 - TV.",
    theorems=("theorem_3_1", "theorem_3_1_sharp"),
    proved="TV <= eps / (2 + eps) <= eps / 2 for any finite variables, and some pair attains the "
    "first bound for every eps and every number of bits. A marginal that is 0 under both P and Q "
    "counts as no error.",
)


def least_epsilon(p, q):
    """For two distributions with the same support."""
    marginals = [(p[e].sum(), q[e].sum()) for e in events(p.shape)]
    return max(max(both) / min(both) for both in marginals if any(both)) - 1


def theorem_3_1(p, q):
    epsilon = least_epsilon(p, q)
    smaller = np.minimum(p, q)
    assert (abs(p - q) <= epsilon * smaller).all()  # the proof's step
    assert smaller.sum() == 1 - tv(p, q)
    assert tv(p, q) <= epsilon / (2 + epsilon)


@THEOREM.property(f"positive {DRAWN}; `query_errors` finds the same eps")
@fewer_examples
@given(pairs(positive=True))
def test_the_theorem(pair):
    theorem_3_1(*pair)
    errors = query_errors(*map(as_circuit, pair))
    assert errors.marginal_relative.value == least_epsilon(*pair)
    assert errors.tv == tv(*pair) <= errors.tv_bound


@THEOREM.exhaustive("two bits with equal supports, in sixths, or in the thorough profile twelfths")
def test_the_theorem_on_a_grid():
    for p, q in product(grid((2, 2), by_profile(quick=6, thorough=12)), repeat=2):
        if ((p == 0) == (q == 0)).all():
            theorem_3_1(p, q)


@THEOREM.sympy("2 TV <= eps (1 - TV) gives the sharp bound, which is below eps / 2")
def test_the_sharp_bound():
    epsilon, distance = symbols("epsilon distance", positive=True)
    (bound,) = solve(2 * distance - epsilon * (1 - distance), distance)
    assert bound == epsilon / (2 + epsilon)
    assert factor(epsilon / 2 - bound).is_positive


@THEOREM.teeth("any smaller bound: odds of 1 + eps against their inverse attain eps / (2 + eps)")
@pytest.mark.parametrize("epsilon", [Fraction(1, 1000), Fraction(1, 2), 1])
def test_the_sharp_bound_is_attained(epsilon):
    p = normalised([1 + epsilon, 1])
    assert least_epsilon(p, p[::-1]) == epsilon
    assert tv(p, p[::-1]) == Fraction(epsilon, 2 + epsilon)


@THEOREM.teeth("only the marginals of single variables")
def test_it_needs_the_joint_marginals():
    same, different = normalised([[1, 0], [0, 1]]), normalised([[0, 1], [1, 0]])
    assert all(least_epsilon(same.sum(axis), different.sum(axis)) == 0 for axis in (0, 1))
    assert tv(same, different) == 1


@THEOREM.reach("a drawn pair within a tenth of eps / 2")
def test_drawn_pairs_come_near_the_bound():
    close = pairs([(2,)], within="1/50", positive=True)
    assert occurs(close, lambda pair: tv(*pair) > Fraction(9, 20) * least_epsilon(*pair))
