"""Theorem 5.5: a small total variation does not keep conditionals close."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck import families, query_errors
from circuitcheck.strategies import distributions
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import (
    DRAWN,
    as_circuit,
    events,
    exactly,
    grid,
    normalised,
    pairs,
    tv,
)
from proofs.search import by_profile, fewer_examples, occurs

THEOREM = Claim(
    "Theorem 5.5",
    "5.5",
    Verdict.REPAIRED,
    "Within a TV of eps, the absolute error of a conditional marginal or a conditional MAP value "
    "can be arbitrarily large. Moving k eps P(e) from (y1, e) to (y*, e) makes it k eps.",
    reading="As the theorem's title has it, the point is that no bound on the error shrinks with "
    "eps. An error between two probabilities is at most 1, so it is large in relation to eps.",
    finding="The point stands: for any eps, the error can be as near to 1 as one likes. The proof "
    "lets k grow freely, but Q is a distribution only while k eps <= P(y1 | e), which keeps that "
    "construction's error to 1/2. A large error takes rare evidence, since the TV between the two "
    "conditionals is at most TV(P, Q) / max(P(e), Q(e)).",
    theorems=(
        "theorem_5_5",
        "theorem_5_5_near_one",
        "theorem_5_5_construction",
        "theorem_5_5_counterexample",
        "conditional_bound",
    ),
    proved="Within any eps, a conditional and a conditional MAP value can both be off by 1 - 2^-n "
    "for every n >= 1, and so by more than any number below 1. The paper's Q is a distribution "
    "just while k eps <= P(y1 | e), and then errs by k eps <= 1/2; at k = 6 and eps = 1/10 it has "
    "the entry -1/70. The TV between conditionals, and both errors, are at most TV / max(P(e), "
    "Q(e)).",
)


def given_rare_evidence(conditional, chance):
    """A joint distribution of E and Y. Given E = 0, Y is 0."""
    elsewhere = np.eye(len(conditional), dtype=int)[0]
    return np.array([elsewhere * (1 - chance), conditional * chance])


def construction(conditional, k, epsilon):
    """y* is the likeliest value given e, and y1 the next, which allows the largest k."""
    *_, y1, best = np.argsort(conditional)
    p = given_rare_evidence(conditional, Fraction(1, k + 1))
    q = p.copy()
    q[1, [best, y1]] += np.array([1, -1]) * k * epsilon * p[1].sum()
    return p, q


def scaled_errors(p, q):
    """For each evidence that both allow: the conditionals' TV, times the larger chance of it."""
    for e in events(p.shape):
        if p[e].any() and q[e].any():
            yield tv(normalised(p[e]), normalised(q[e])) * max(p[e].sum(), q[e].sum())


@THEOREM.counterexample("a fair Y, eps = 1/10 and k = 6: Q has a negative entry")
def test_k_cannot_grow_at_will():
    _, q = construction(exactly("1/2", "1/2"), 6, Fraction(1, 10))
    assert q.min() == Fraction(-1, 70)


@THEOREM.property("the construction over 3 values of Y, for k to 1,000 and k eps <= P(y1 | e)")
@fewer_examples
@given(distributions(3, positive=True).map(np.array), st.integers(1, 1000), st.integers(1, 4))
def test_the_construction_within_its_range(conditional, k, quarters):
    epsilon = sorted(conditional)[-2] / k * Fraction(quarters, 4)
    p, q = construction(conditional, k, epsilon)
    errors = query_errors(as_circuit(p), as_circuit(q))
    assert errors.tv == k * epsilon * p[1].sum() < epsilon
    assert errors.conditional_map_absolute.value == k * epsilon <= Fraction(1, 2)


@THEOREM.instances("`families.conditional_gap`: an error of 1/2 within a TV of 10^-2 and 10^-9")
@pytest.mark.parametrize("k", [50, 5 * 10**8])
def test_an_error_of_a_half_at_any_distance(k):
    errors = query_errors(*families.conditional_gap(Fraction(1, 2 * k), k))
    assert errors.tv < Fraction(1, 2 * k)
    assert errors.conditional_map_absolute.value == Fraction(1, 2)


@THEOREM.instances("an error of 1 - 1/m within a TV of 10^-9, for m = 2, 10 and 100 values of Y")
@pytest.mark.parametrize("values", [2, 10, 100])
def test_the_error_comes_as_near_to_one_as_one_likes(values):
    epsilon = Fraction(1, 10**9)
    flat, peaked = normalised([1] * values), normalised([1] + [0] * (values - 1))
    errors = query_errors(*(as_circuit(given_rare_evidence(y, epsilon)) for y in (flat, peaked)))
    assert errors.tv < epsilon
    assert errors.conditional_map_absolute.value == 1 - Fraction(1, values)


@THEOREM.property(f"the bound on conditionals, for all evidence, on {DRAWN}")
@fewer_examples
@given(pairs())
def test_likely_evidence_keeps_conditionals_close(pair):
    assert max(scaled_errors(*pair)) <= tv(*pair)
    worst = query_errors(*map(as_circuit, pair)).conditional_map_absolute
    assert worst.value <= worst.bound


@THEOREM.exhaustive(
    "the bound on conditionals on two bits, in thirds, or in the thorough profile sixths"
)
def test_the_bound_on_a_grid():
    for p, q in product(grid((2, 2), by_profile(quick=3, thorough=6)), repeat=2):
        assert max(scaled_errors(p, q)) <= tv(p, q)


@THEOREM.teeth("P(e) + Q(e) in place of the larger")
@THEOREM.reach("a drawn pair that attains the bound, given a value of one variable")
def test_the_bound_is_sharp():
    def attains_it(pair):
        p, q = (side[1] for side in pair)
        if not (p.any() and q.any()):
            return False
        error = tv(normalised(p), normalised(q))
        return error == tv(*pair) / max(p.sum(), q.sum()) > tv(*pair) / (p.sum() + q.sum())

    assert occurs(pairs([(2, 2)]), attains_it)
