"""Theorems 5.1 and 5.3, and their corollaries: close distributions have close marginals and MAP."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck import query_errors
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import (
    DRAWN,
    as_circuit,
    events,
    exactly,
    grid,
    pairs,
    tv,
)
from proofs.hardness_of_approximation.divergences import CURVED, NEYMAN, PEARSON
from proofs.search import by_profile, fewer_examples, occurs

READING = "f is k-convex on an interval that holds every ratio P(x) / Q(x), as in Section 2.2."
FINDING = "D_f < 2k eps^2 is enough, and 2 is the largest such factor."
THEOREM_5_1 = Claim(
    "Theorem 5.1",
    "5.1",
    Verdict.HOLDS,
    "If D_f(P || Q) < k eps^2, every marginal of Q is within eps of P's.",
    reading=READING,
    finding=FINDING,
    theorems=("theorem_5_1",),
    proved="The whole claim, for any finite variables, with k > 0 and f k-convex on a set that "
    "holds every ratio.",
)
COROLLARY_5_2 = Claim(
    "Corollary 5.2",
    "5.2",
    Verdict.HOLDS,
    "If TV(P, Q) < eps, every marginal of Q is within eps of P's.",
    theorems=("corollary_5_2", "definition_2_5"),
    proved="The whole claim, for any finite variables and every assignment to a subset of them. "
    "Also that Definition 2.5's two forms of TV agree.",
)
THEOREM_5_3 = Claim(
    "Theorem 5.3",
    "5.3",
    Verdict.HOLDS,
    "If D_f(P || Q) < k eps^2, the largest P(y, e) and the largest Q(y, e) are within eps, for "
    "any evidence e.",
    reading=READING,
    finding=FINDING,
    theorems=("theorem_5_3",),
    proved="The whole claim, for any finite variables, with k > 0 and f k-convex on a set that "
    "holds every ratio.",
)
COROLLARY_5_4 = Claim(
    "Corollary 5.4",
    "5.4",
    Verdict.HOLDS,
    "If TV(P, Q) < eps, the largest P(y, e) and the largest Q(y, e) are within eps, for any "
    "evidence e.",
    finding="It is about the MAP value. The two maximising assignments may differ.",
    theorems=("corollary_5_4",),
    proved="The whole claim, for any finite variables and all evidence.",
)
FAIR, BENT = exactly("1/2", "1/2"), exactly("1/4", "3/4")
EPSILON = Fraction(1, 8)
# A marginal adds up the cells that agree with the evidence, and MAP takes the largest.
QUERIES = (np.sum, np.max)
each_query = pytest.mark.parametrize("query", QUERIES, ids=["marginal", "map"])


def mark(claims, kind, covers):
    """One test serves the marginals and MAP alike."""
    first, second = (getattr(claim, kind)(covers) for claim in claims)
    return lambda test: first(second(test))


THEOREMS, COROLLARIES = (THEOREM_5_1, THEOREM_5_3), (COROLLARY_5_2, COROLLARY_5_4)


def worst_error(query, p, q):
    return max(abs(query(p[e]) - query(q[e])) for e in events(p.shape))


def theorems(row, p, q):
    """An error is below every eps that meets the premise, just if its square is at most D / 2k."""
    least_square = row.between(p, q).upper / (2 * row.k_for(p, q))
    assert all(worst_error(query, p, q) ** 2 <= least_square for query in QUERIES)


@mark(THEOREMS, "property", f"the nine rows of Table 1 with k > 0, on positive {DRAWN}")
@fewer_examples
@given(st.sampled_from(CURVED), pairs(positive=True))
def test_the_theorems(row, pair):
    theorems(row, *pair)


@mark(THEOREMS, "exhaustive", "Pearson's and Neyman's divergences, on two bits in positive fifths")
def test_the_theorems_on_a_grid():
    positive = [p for p in grid((2, 2), 5) if p.all()]
    for case in product([PEARSON, NEYMAN], positive, positive):
        theorems(*case)


@mark(THEOREMS, "teeth", "a ratio outside the interval: Neyman's k for M = 1/2, with eps = 1/5")
@each_query
def test_the_ratios_must_lie_in_the_interval(query):
    epsilon = Fraction(1, 5)
    assert NEYMAN.between(FAIR, BENT).value < NEYMAN.k_at(Fraction(1, 2)) * epsilon**2
    assert worst_error(query, FAIR, BENT) > epsilon


@mark(THEOREMS, "teeth", "D_f = 2k eps^2, where the error is eps")
@each_query
def test_the_factor_of_two_is_sharp(query):
    epsilon = worst_error(query, BENT, FAIR)
    assert PEARSON.between(BENT, FAIR).value == 2 * PEARSON.k_for(BENT, FAIR) * epsilon**2 > 0


@mark(THEOREMS, "reach", "a drawn pair whose error squared is within a tenth of D_f / 2k")
@each_query
def test_drawn_pairs_come_near_the_theorems(query):
    def is_near(pair):
        least_square = PEARSON.between(*pair).value / (2 * PEARSON.k_for(*pair))
        return worst_error(query, *pair) ** 2 > Fraction(9, 10) * least_square

    assert occurs(pairs(positive=True), is_near)


@mark(COROLLARIES, "property", f"{DRAWN} within eps = 1/8; `query_errors` finds the same errors")
@fewer_examples
@given(pairs(within=EPSILON, strict=True))
def test_the_corollaries(pair):
    marginal, largest = (worst_error(query, *pair) for query in QUERIES)
    assert max(marginal, largest) <= tv(*pair) < EPSILON
    errors = query_errors(*map(as_circuit, pair))
    assert (errors.marginal_absolute.value, errors.map_absolute.value) == (marginal, largest)


@mark(COROLLARIES, "exhaustive", "two bits, in thirds, or in the thorough profile eighths")
@each_query
def test_the_corollaries_on_a_grid(query):
    for p, q in product(grid((2, 2), by_profile(quick=3, thorough=8)), repeat=2):
        assert worst_error(query, p, q) <= tv(p, q)


@mark(COROLLARIES, "teeth", "TV = eps allowed")
@mark(COROLLARIES, "reach", "a drawn pair over two bits whose error is the whole TV")
@each_query
def test_the_premise_must_be_strict(query):
    assert occurs(pairs([(2, 2)], within=EPSILON), lambda pq: worst_error(query, *pq) == EPSILON)
