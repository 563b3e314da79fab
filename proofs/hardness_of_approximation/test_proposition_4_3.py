"""Proposition 4.3 and Appendix A.3.3: from a small total variation to a weak approximation."""

from fractions import Fraction
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sympy import solve, symbols

from circuitcheck import distance, prune, table, weak_error
from circuitcheck.strategies import distributions
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.certificates import deterministic_circuits
from proofs.hardness_of_approximation.distributions import (
    as_circuit,
    coins,
    grid,
    indicator_coins,
    normalised,
    tv,
)
from proofs.hardness_of_approximation.rounding import allowed_errors, errors_of_the_candidates
from proofs.search import by_profile, fewer_examples, occurs

PROPOSITION = Claim(
    "Proposition 4.3",
    "4.3",
    Verdict.STEP_FAILS,
    "If a deterministic, decomposable Q is within eps < 1/8 of the uniform distribution on the "
    "models of f, some d-DNNF of polynomial size differs from f at no more than 4 eps 2^n "
    "assignments.",
    finding="The proof takes the support that pruning leaves, which can hold light assignments, "
    "and so make too many errors. This is no counterexample to the statement. The rounded "
    "threshold circuit of `prune --rounded 1` meets its bound in every case tried, at the best "
    "threshold between 1 / (8 MC(f)) and 1 / (2 MC(f)). The statement is true, since that circuit "
    "makes at most 4 eps MC(f) errors at every size.",
    theorems=("proposition_4_3", "proposition_4_3_proof_counterexample"),
    proved="The statement, through the rounded threshold, with a d-DNNF of size O(s^3 n^2) for a "
    "circuit of size s. It needs neither smoothness nor eps < 1/8. Also the counterexample to the "
    "paper's step.",
)
IDEAL = Claim(
    "Appendix A.3.3",
    "A.3.3",
    Verdict.HOLDS,
    "If Q is within eps of the uniform distribution on the models of f, the set "
    "{Q >= 2^-(n+1)} differs from f at fewer than 4 eps 2^n assignments.",
    finding="It holds for that exact set, whatever Q and eps are, and 4 is sharp as n grows. "
    "The set is not what pruning leaves: see Appendix A.3.2.",
    theorems=("appendix_A_3_3",),
    proved="The whole claim, for every n, f, Q and eps, for the exact set {Q >= 2^-(n+1)}. That 4 "
    "is sharp is left to the tests.",
)
DELTA, GAMMA = 1, Fraction(1, 4)
BITS = [(2, 2), (2, 2, 2), (2, 2, 2, 2)]


@PROPOSITION.counterexample(
    "P is the point 0000, and Q three coins of 1/29 and a 0: the pruned support has 7 errors, "
    "and eps = 1/10 allows 32/5"
)
def test_the_pruned_support_makes_too_many_errors():
    p, q = indicator_coins(0, 0, 0, 0), indicator_coins("1/29", "1/29", "1/29", 0)
    epsilon = Fraction(1, 10)
    assert distance(p, q).value == Fraction(2437, 24389) < epsilon
    result = prune(q)
    assert result.mass_removed == 0
    assert weak_error(result.circuit, p).errors == 7 > 4 * epsilon * 2**4
    assert weak_error(prune(q, "1/2", rounded=DELTA).circuit, p).errors == 0


@PROPOSITION.exhaustive(
    "the pruned support does meet the bound for a point against three coins, in fortieths to "
    "1/8, or in the thorough profile 200ths"
)
def test_three_coins_give_no_such_counterexample():
    steps = by_profile(quick=40, thorough=200)
    chances, p = [Fraction(x, steps) for x in range(steps // 8 + 1)], table(coins(0, 0, 0))
    most_errors = 0
    for q in (coins(*each) for each in combinations_with_replacement(chances, 3)):
        if (epsilon := tv(p, table(q))) < Fraction(1, 8):
            errors = np.sum((table(prune(q).circuit) > 0) != (p > 0))
            assert errors <= 4 * epsilon * 2**3
            most_errors = max(most_errors, errors)
    assert most_errors > 0


@st.composite
def nearest_uniform_and_circuit(draw, domains=BITS):
    """The nearest uniform distribution to Q is on some number of its likeliest assignments."""
    q = draw(deterministic_circuits(domains))
    chances = table(q)
    uniforms = [normalised((chances >= least) * 1) for least in sorted(set(chances.flat) - {0})]
    return min(uniforms, key=lambda p: tv(p, chances)), q


@PROPOSITION.property(
    "the statement with MC(f) in place of 2^n, by `prune --rounded`: deterministic circuits over "
    "2 to 4 bits, each against its nearest uniform distribution"
)
@fewer_examples
@given(nearest_uniform_and_circuit())
def test_the_statement_holds_by_rounding(pair):
    p, q = pair
    errors = errors_of_the_candidates(p, q, DELTA, GAMMA)
    assert min(errors) <= 4 * tv(p, table(q)) * np.count_nonzero(p)


@PROPOSITION.teeth("the one threshold 1 / (2 MC(f)), in place of the best: 7 models among 3 bits")
def test_the_first_threshold_is_not_enough():
    # Six models are just under 1/8. They round down to 1/16, and the threshold is 1/14.
    p, chances = normalised([1] * 7 + [0]), normalised([124] * 6 + [256, 0])
    p, q = p.reshape(2, 2, 2), as_circuit(chances.reshape(2, 2, 2))
    first, *others = errors_of_the_candidates(p, q, DELTA, GAMMA)
    assert tv(p, table(q)) < Fraction(1, 8)
    assert min(others) <= 4 * tv(p, table(q)) * 2**3 < first


@PROPOSITION.sympy("with delta = 1, the rounded circuit's bound is 4 eps MC(f) just at gamma = 1/4")
def test_the_constants_give_the_papers_bound():
    epsilon, models, gamma = symbols("epsilon models gamma", positive=True)
    excess = allowed_errors(epsilon, 1 / models, DELTA, gamma) - 4 * epsilon * models
    assert solve(excess, gamma) == [GAMMA]


@PROPOSITION.reach("a drawn circuit within 1/8 of a uniform distribution, with a larger support")
def test_drawn_circuits_meet_the_premise():
    def meets_it(pair):
        p, q = pair[0], table(pair[1])
        return tv(p, q) < Fraction(1, 8) and np.sum(q > 0) > np.sum(p > 0) > 1

    assert occurs(nearest_uniform_and_circuit(BITS[:1]), meets_it)


def ideal_errors(p, q):
    return int(np.sum((q >= Fraction(1, 2 * q.size)) != (p > 0)))


def appendix_a33(p, q, constant=4):
    """With <= at eps = TV, which gives the paper's < at every eps above it."""
    return ideal_errors(p, q) <= constant * tv(p, q) * q.size


@st.composite
def uniform_and_other(draw, bits=(1, 2, 3, 4)):
    size = 2 ** draw(st.sampled_from(bits))
    models = draw(st.integers(1, size))
    p = normalised([1] * models + [0] * (size - models))
    share = Fraction(draw(st.integers(0, 8)), 8)
    if draw(st.booleans()):
        return p, p * (1 - share) + np.array(draw(distributions(size))) * share
    # Mass that goes from a model to a non-model can make two errors for the price of one.
    q = p.copy()
    for model in range(draw(st.integers(1, models))):
        q[model] -= share / size
        q[-1 - model] += share / size
    return p, q


@IDEAL.property("1 to 4 bits, with Q from the uniform distribution to any other")
@given(uniform_and_other())
def test_the_exact_threshold_set(pair):
    assert appendix_a33(*pair)


@IDEAL.exhaustive("every f of 2 bits with a model, and Q in eighths, or if thorough sixteenths")
def test_the_exact_threshold_set_on_a_grid():
    uniforms = [normalised(f) for f in product([0, 1], repeat=4) if any(f)]
    others = grid((4,), by_profile(quick=8, thorough=16))
    assert all(appendix_a33(p, q) for p, q in product(uniforms, others))


@IDEAL.teeth("3.5 in place of 4 on 4 bits, and 3.99 on 10")
@pytest.mark.parametrize(("n", "constant"), [(4, "3.5"), (10, "3.99")])
def test_the_constant_is_sharp(n, constant):
    # f lacks one assignment. Q lifts that to the threshold, and drops a model to just under it.
    threshold, size = Fraction(1, 2 ** (n + 1)), 2**n
    ends = [threshold, threshold * Fraction(10**6 - 1, 10**6)]
    p = normalised([0] + [1] * (size - 1))
    q = np.array(ends + [(1 - sum(ends)) / (size - 2)] * (size - 2))
    assert appendix_a33(p, q)
    assert not appendix_a33(p, q, Fraction(constant))


@IDEAL.teeth("P not uniform")
def test_it_needs_a_uniform_distribution():
    p = normalised([9, 1])
    assert not appendix_a33(p, p)


@IDEAL.reach("a drawn pair that makes more than half the errors allowed")
def test_drawn_pairs_come_near_the_bound():
    assert occurs(uniform_and_other(bits=[3]), lambda pair: not appendix_a33(*pair, constant=2))
