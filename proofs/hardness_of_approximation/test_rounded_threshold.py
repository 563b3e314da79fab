"""The rounded threshold circuit, which stands in for pruning in the proofs of Section 4."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sympy import factor, integrate, prime, symbols

from circuitcheck import CircuitBuilder, StructureError, check, prune, separation_rank, table
from circuitcheck.strategies import distributions
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.certificates import DRAWN, deterministic_circuits
from proofs.hardness_of_approximation.distributions import as_circuit, coins, grid, normalised, tv
from proofs.hardness_of_approximation.rounding import (
    Rounded,
    allowed_errors,
    d_dnnf,
    errors_of_the_candidates,
)
from proofs.search import by_profile, occurs

CIRCUIT = Claim(
    "Rounded threshold circuit",
    "beyond.1",
    Verdict.HOLDS,
    "Let Q be smooth, decomposable and deterministic, with at most m weights to a certificate. "
    "Round each down to a power of (1 + delta)^(-1/m). Then {rounded Q >= t} has a d-DNNF whose "
    "size is polynomial in that of Q, 1 / delta and log(1 / t).",
    finding="[`prune --rounded`](../docs/pruning.md#the-rounded-threshold) builds it, and the "
    "tests compare that with rounding each certificate by itself. It leaves weights of 1 out of "
    "m, as they round exactly. With B = m log(1 / t) / log(1 + delta), it has at most 3 (B + 2)^2 "
    "edges for each edge or leaf entry of Q. Without rounding, the threshold set of 2n "
    "independent bits can have rank 2^n across a cut. The size is polynomial since a node is "
    "split by the sum of the exponents in its certificate, which takes at most B + 1 values.",
    theorems=("rounded_threshold_circuit",),
    proved="The construction and its models, for any r with r^m (1 + delta) >= 1, and without "
    "smoothness. A circuit of size s gives a d-DNNF of size O(s B^2), where r^B <= t. For a mass "
    "of 1 and weights up to 1, those models are what `prune --rounded` keeps, once each weight of "
    "1 is left unwritten. Its own way of splitting nodes, its count of edges, and other weights "
    "are left to the tests.",
)
ERROR = Claim(
    "Error of the rounded threshold",
    "beyond.2",
    Verdict.HOLDS,
    "Let p be P's least positive chance, and t0 = p / (1 + delta). For some t in (gamma t0, t0], "
    "{rounded Q >= t} differs from P's support at no more than "
    "(2 + delta) TV(P, Q) / ((1 - gamma) p) assignments.",
    finding="P need not be uniform. The factor 2 is sharp as delta and gamma go to 0. To see the "
    "bound, draw t uniformly from that interval. An assignment of the support is left out with a "
    "chance of at most (P(x) - Q(x)) / ((1 - gamma) p), and another is let in with at most (1 + "
    "delta) Q(x) / ((1 - gamma) p). Each of the two differences adds up to at most the TV.",
    theorems=("rounded_threshold_error",),
    proved="The bound, for any P and Q, and any rounding down by a factor of at most 1 + delta. "
    "That the factor 2 is sharp is left to the tests.",
)
DELTAS = st.sampled_from([1, Fraction(1, 2), Fraction(1, 10), 3])
GAMMAS = st.sampled_from([Fraction(1, 4), Fraction(1, 2), Fraction(1, 10), Fraction(9, 10)])
THRESHOLDS = st.sampled_from([Fraction(1, x) for x in (2, 1, 3, 4, 8, 10, 32, 100, 10**4)])


def size(circuit):
    return sum(len(node.children or node.weights) for node in circuit.nodes)


def is_within_the_factor(rounded):
    exact, powers = table(rounded.circuit) ** rounded.m, rounded.powers()
    return (powers <= exact).all() and (exact <= powers * (1 + rounded.delta) ** rounded.m).all()


@CIRCUIT.property(f"`prune --rounded` on {DRAWN}: its models, its structure and its size")
@given(deterministic_circuits(), DELTAS, THRESHOLDS)
def test_it_is_a_small_d_dnnf_for_the_rounded_set(q, delta, threshold):
    rounded, g = Rounded(q, delta), d_dnnf(q, delta, threshold)
    assert is_within_the_factor(rounded)
    assert (table(g) == (rounded.powers() >= threshold**rounded.m)).all()
    structure = check(g, only=["decomposable", "deterministic"])
    assert structure.decomposable and structure.deterministic
    assert g.edge_count <= 3 * (rounded.budget(threshold) + 2) ** 2 * size(q)


@CIRCUIT.instances("40 unlike coins, a chain, need at most 6 edges for each coin and each cost")
def test_the_size_of_a_chain():
    # Four variables can hardly outgrow the bound. The exact threshold of these is past 10^6 edges.
    n = 40
    q = coins(*(Fraction(1, 2) + Fraction(1, 2 * i + 5) for i in range(n)))
    budget = n * (n + 1)  # B, for t = 2^-(n + 1) and delta = 1
    assert prune(q, Fraction(1, 2 ** (n + 1)), rounded=1).edges <= 6 * n * (budget + 1)


@CIRCUIT.reach("a drawn circuit where it drops an assignment that pruning by edge bounds keeps")
def test_it_does_what_pruning_cannot():
    def differs(q):
        threshold = Fraction(table(q).max(), 4)
        is_light_survivor = (table(q) < threshold) & (table(prune(q, threshold).circuit) > 0)
        g = table(d_dnnf(q, Fraction(1, 10), threshold))
        return (is_light_survivor & (g == 0)).any()

    assert occurs(deterministic_circuits([(2, 2, 2)]), differs)


@CIRCUIT.teeth("the size bound without B: ten unlike coins need ten times their own size")
def test_the_split_costs_edges():
    q = coins(*(Fraction(1, x) for x in range(3, 13)))
    assert d_dnnf(q, Fraction(1, 10), Fraction(1, 10**5)).edge_count > 10 * size(q)


@CIRCUIT.teeth("m too small: four coins rounded as if a certificate had one weight")
def test_every_weight_of_a_certificate_counts():
    q = coins(*["49/100"] * 4)
    assert is_within_the_factor(Rounded(q, 1, m=prune(q, rounded=1).most_weights))
    assert not is_within_the_factor(Rounded(q, 1, m=1))


@CIRCUIT.teeth("determinism dropped: a certain assignment has no likely certificate")
def test_it_needs_determinism():
    b = CircuitBuilder(1)
    q = b.build(b.sum([b.indicator("X1") for _ in range(8)], ["1/8"] * 8))
    assert not is_within_the_factor(Rounded(q, 1))
    with pytest.raises(StructureError, match="deterministic"):
        prune(q, rounded=1)


@CIRCUIT.instances(
    "the exact threshold set has rank 2^n on 2n independent bits with prime odds, for n to 5, or "
    "in the thorough profile 8"
)
@pytest.mark.parametrize("n", range(1, by_profile(quick=6, thorough=9)))
def test_the_exact_threshold_set_has_exponential_rank(n):
    # Q(x, y) >= Q(0, 0) says that x's product of primes is at least y's, and no two are equal.
    primes = [int(prime(i + 1)) for i in range(n)]
    q = coins(*(Fraction(x, x + 1) for x in primes), *(Fraction(1, x + 1) for x in primes))
    chances = table(q)
    heavy = (chances >= chances.flat[0]).astype(int)
    assert separation_rank(heavy.tolist(), f"1..{n}", prove=True).rank == 2**n


def allowed(p, q, delta, gamma):
    return allowed_errors(tv(p, table(q)), p[p > 0].min(), delta, gamma)


@st.composite
def targets_and_circuits(draw, circuits):
    """P is unrelated to Q, or is Q without its light assignments, which makes the bound small."""
    q = draw(circuits)
    chances = table(q)
    if draw(st.booleans()):
        return np.reshape(draw(distributions(chances.size)), chances.shape), q
    is_kept = chances >= draw(st.sampled_from(sorted(set(chances.flat) - {0})))
    return normalised(is_kept * draw(st.sampled_from([chances, Fraction(1)]))), q


@ERROR.property(f"Q among {DRAWN}, P near it or not, and four values each of delta and gamma")
@given(targets_and_circuits(deterministic_circuits()), DELTAS, GAMMAS)
def test_some_threshold_makes_few_errors(pair, delta, gamma):
    assert min(errors_of_the_candidates(*pair, delta, gamma)) <= allowed(*pair, delta, gamma)


@ERROR.exhaustive("3 outcomes, P in thirds and Q in quarters, or in the thorough profile twelfths")
def test_the_bound_on_a_grid():
    small, targets = Fraction(1, 10), grid((3,), 3)
    circuits = map(as_circuit, grid((3,), by_profile(quick=4, thorough=12)))
    for q, least_mass in product(circuits, {p[p > 0].min() for p in targets}):
        candidates = [table(g) for g in Rounded(q, small).candidates(least_mass, small)]
        for p in targets:
            if p[p > 0].min() == least_mass:
                assert min((g != (p > 0)).sum() for g in candidates) <= allowed(p, q, small, small)


@ERROR.sympy("the chances that a uniform t leaves out, or lets in, one assignment")
def test_the_averaging_argument():
    p, error, delta, gamma, t = symbols("p error delta gamma t", positive=True)
    t0 = p / (1 + delta)
    density = 1 / (t0 - gamma * t0)
    # At worst, a model whose Q is short of p is rounded down in full, and a non-model not at all.
    left_out = integrate(density, (t, (p - error) / (1 + delta), t0))
    let_in = integrate(density, (t, 0, error))
    assert factor(left_out + let_in - allowed_errors(error, p, delta, gamma)) == 0


@ERROR.teeth("2 in place of (2 + delta) / (1 - gamma) is attained, so no less will do")
def test_the_factor_of_two_is_sharp():
    p, q, small = normalised([1, 1, 0]), normalised([1, 0, 1]), Fraction(1, 100)
    assert min(errors_of_the_candidates(p, as_circuit(q), small, small)) == 2 * tv(p, q) / p[0] == 2


@ERROR.teeth("the fixed threshold t0, in place of the best in the interval")
def test_the_threshold_must_be_chosen():
    # Q is a little short of P at every model, so t0 loses them all for a small distance.
    p, q = normalised([1] * 8 + [0]), as_circuit(normalised([9] * 8 + [8]))
    case = (p, q, Fraction(1, 100), Fraction(1, 4))
    at_t0, *others = errors_of_the_candidates(*case)
    assert min(others) <= allowed(*case) < at_t0


@ERROR.reach("a drawn pair that makes more than half the errors allowed")
def test_drawn_pairs_come_near_the_bound():
    def is_near(pair):
        case = (*pair, Fraction(1, 10), Fraction(1, 10))
        return 2 * min(errors_of_the_candidates(*case)) > allowed(*case)

    assert occurs(targets_and_circuits(deterministic_circuits([(2,), (2, 2)])), is_near)
