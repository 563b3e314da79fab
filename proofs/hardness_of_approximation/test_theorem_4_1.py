"""Theorem 4.1: a deterministic circuit that approximates Sauerhoff's P_n is exponentially large."""

from fractions import Fraction
from functools import cache, reduce
from operator import itemgetter

import numpy as np
import pytest
from sympy import Rational, factor, sqrt, symbols

from circuitcheck import (
    check,
    check_rectangles,
    compile,
    distance,
    families,
    prune,
    rectangles,
    transform,
    weak_error,
)
from proofs.claims import Claim, Verdict
from proofs.definitions import row_and_column_tests
from proofs.expressivity_boundary.tables import table
from proofs.hardness_of_approximation.corners import corners, distance_from_uniform, model_counts
from proofs.hardness_of_approximation.distributions import normalised
from proofs.hardness_of_approximation.rounding import Rounded, allowed_errors
from proofs.search import by_profile

TARGET = Claim(
    "The distribution P_n",
    "4",
    Verdict.HOLDS,
    "Sauerhoff's S = R or C is the support of a decomposable circuit P_n of size O(n^2), in which "
    "only the root is not deterministic.",
    reading='Its "uniform parameters" can mean that P_n is proportional to R + C, or that each sum '
    "shares its weight equally among its live children. Both are tested. In the first, the root is "
    "the sum R + C, and one edge above it divides by the mass.",
    theorems=("P_n_support", "P_n_is_small"),
    proved="Under both readings and for every n, P_n is a distribution whose support is S. Where "
    "it is proportional to R + C, it is one weight on the sum of d-DNNFs for R and for C, of at "
    "most 21 n^2 nodes each. The size under the other reading, and smoothing, are left to the "
    "tests.",
)
THEOREM = Claim(
    "Theorem 4.1",
    "4.1",
    Verdict.STEP_FAILS,
    "A deterministic, decomposable circuit within 1/16 - 1/poly(n) of P_n in TV has size "
    "2^Omega(n).",
    finding="The proof passes through the uniform distribution U on the models of S, by TV(U, P_n) "
    "< 1 / MC(S). That is about the gap at one assignment. Under either reading of P_n, the sum "
    "over all of them is 1/6 or more at each n tried, and is above the whole allowance of 1/16 at "
    "every n from 2. The proof also relies on pruning: see Proposition 4.3. Neither is a "
    "counterexample to the statement. The rounded threshold circuit needs no uniform target, and "
    "so goes from P_n straight to a weak approximation of S. That proves the statement, given "
    "Sauerhoff's bound. No model has a chance below 2^-(n^2 + 1), so at a TV of 1/16 - s, rounding "
    "with delta = gamma = s gives a d-DNNF of polynomial size whose weak error is at most 1/4 - "
    "2s.",
    note="Leaving U out does not mend the step. Pruning an approximator of P_n itself can lose "
    "more models than Proposition 4.3 allows for a uniform target.",
    theorems=("theorem_4_1", "theorem_4_1_step_counterexample", "theorem_4_1_step_fails"),
    proved="The statement, through the rounded threshold, for every n from 2 and both readings of "
    "P_n. Sauerhoff's bound on rectangles, balanced as in Definition A.1, is a premise. The size "
    "bound is explicit, and reading it as 2^Omega(n) is left to the reader. Also that the paper's "
    "step fails at every n from 2, under both readings: TV(U, P_n) stays at 3/32 or more, and at "
    "1/8 or more where P_n is proportional to R + C.",
)
each_weighting = pytest.mark.parametrize("weighting", ["local", "proportional"])
CHAINS = [(2, "local"), (2, "proportional"), (3, "local"), (3, "proportional")]
each_chain = pytest.mark.parametrize(("n", "weighting"), CHAINS[: by_profile(quick=3, thorough=4)])
SLACK = Fraction(1, 32)


def supports(circuit):
    """Where each node is not zero, for a circuit over bits with indicators and positive weights."""
    names, found = circuit.variables.names, {}
    for node in circuit.nodes:
        if node.type == "indicator":
            shape = [2 if name == node.variable else 1 for name in names]
            found[node] = np.reshape(np.arange(2) == node.value, shape)
        else:
            assert all(weight > 0 for weight in node.weights)
            join = np.logical_and if node.type == "product" else np.logical_or
            found[node] = reduce(join, map(found.get, node.children), join.identity)
    return found


@TARGET.exhaustive(
    "every node of P_n at every matrix, under both readings, for n = 2 to 4: the root joins R and "
    "C, and no other sum has two live children"
)
@pytest.mark.parametrize("n", [2, 3, 4])
@each_weighting
def test_the_structure_of_the_target(n, weighting):
    p = families.sauerhoff(n, weighting=weighting)
    structure = check(p, only=["smooth", "decomposable"])
    assert structure.smooth and structure.decomposable
    live = supports(p)
    sums = [node for node in p.nodes if node.type == "sum"]
    overlapping = [node for node in sums if np.max(sum(map(live.get, node.children))) > 1]
    (root,) = p.root.children if weighting == "proportional" else [p.root]
    assert overlapping == [root]
    assert np.array_equal([live[child] for child in root.children], row_and_column_tests(n))


def chances_of_paths(f):
    """Read the bits in turn, and toss a fair coin wherever both values can lead to a model."""
    tosses = 0
    for place in range(f.ndim):
        can_accept = f.any(axis=tuple(range(place + 1, f.ndim)), keepdims=True)
        tosses = tosses + can_accept.all(axis=place, keepdims=True)
    return normalised(f * 2 ** (f.ndim - tosses))


@TARGET.exhaustive(
    "every value of P_n against each reading's definition, for n = 2 and 3, and if thorough 4"
)
@pytest.mark.parametrize("n", by_profile(quick=[2, 3], thorough=[2, 3, 4]))
@each_weighting
def test_the_values_of_the_target(n, weighting):
    r, c = row_and_column_tests(n)
    if weighting == "proportional":
        expected = normalised(1 * r + c)
    else:
        by_columns = np.arange(n * n).reshape(n, n).T.ravel()  # this order is its own inverse
        of_c = chances_of_paths(c.transpose(by_columns)).transpose(by_columns)
        expected = (chances_of_paths(r) + of_c) / 2
    assert np.array_equal(table(families.sauerhoff(n, weighting=weighting)), expected)


@TARGET.instances("at most 72 n^2 edges, for n = 2 to 4 and 8")
@each_weighting
def test_the_target_is_small(weighting):
    # Each of two diagrams has 6 states at a place, and a state is a sum of two binary products.
    for n in (2, 3, 4, 8):
        assert families.sauerhoff(n, weighting=weighting).edge_count <= 72 * n**2


@TARGET.teeth("the root is not deterministic: R and C share a model")
def test_the_root_is_not_deterministic():
    assert check(families.sauerhoff(2), only="deterministic").deterministic.holds is False


@THEOREM.counterexample("n = 2: TV(U, P_n) is 1/6 or 3/16, and 1 / MC(S) is 1/8")
@each_weighting
def test_the_target_is_not_that_close_to_uniform(weighting):
    p, u = families.sauerhoff(2, weighting=weighting), families.sauerhoff(2, "uniform")
    assert distance(u, p).value > table(u).max() == Fraction(1, 8)


@THEOREM.counterexample(
    "n = 3 to 7: that TV is above the paper's eta, and above 1/16, though the bound on MC(S) holds"
)
@each_weighting
def test_the_gap_does_not_close(weighting):
    for n in range(3, 8):
        fewest = (1 - 1 / sqrt(2)) * 2 ** (n * n)
        assert model_counts(corners(n))[-1] > fewest
        gap = Rational(distance_from_uniform(corners(n), weighting))
        assert gap > max(Rational(1, 6), 1 / fewest)


@THEOREM.instances("no model has a chance below 2^-(n^2 + 1), for n = 2 to 7")
def test_the_least_chance_of_a_model():
    for n in range(2, 8):
        # Under either weighting a chance is a whole number over the sum of those numbers.
        local = sum(k * (r.local_weight() + c.local_weight()) for (r, c), k in corners(n).items())
        assert 2 * model_counts(corners(n))[0] <= local == 2 ** (n * n + 1)


@THEOREM.sympy(
    "with a least chance of 2^-(n^2 + 1), a TV of 1/16 - s leaves a weak error below 1/4 - 2s"
)
def test_the_repaired_constants_meet_proposition_4_4():
    x, assignments = symbols("x assignments", positive=True)
    s = 1 / (16 + x)  # any slack between 0 and 1/16
    errors = allowed_errors(Rational(1, 16) - s, 1 / (2 * assignments), s, s)
    assert factor(Rational(1, 4) - 2 * s - errors / assignments).is_positive


@cache
def approximator(n, weighting):
    """P_n and a deterministic Q within 1/32, whose own support is no guide to S: it is everything.

    Most of Q's error sits on a few non-models, each as likely as the least likely model.
    """
    p = families.sauerhoff(n, weighting=weighting)
    chances = table(p)
    noise = (chances == 0) * Fraction(1, 10**6)
    outside = np.flatnonzero(noise)
    noise.flat[outside[: max(1, int(SLACK / chances[chances > 0].min()) - 1)]] = 1
    mixture = chances * (1 - SLACK) + normalised(noise) * SLACK
    return p, transform.normalise(compile(mixture.tolist(), variables=p.variables))


def partitions(g):
    result = rectangles(g)
    return check_rectangles(result.cover, g).partition and 1 < result.count <= result.gates


@THEOREM.instances(
    "the paper's chain for n = 2 and 3: an approximator within 1/32, pruning, a weak error below "
    "1/4, and a balanced partition"
)
@each_chain
def test_the_chain_by_pruning(n, weighting):
    p, q = approximator(n, weighting)
    assert distance(p, q).value == SLACK
    assert weak_error(q, p).value > Fraction(1, 4)
    g = prune(q).circuit
    assert weak_error(g, p).value < Fraction(1, 4)
    assert partitions(g)


@THEOREM.remark("n = 3, locally weighted: pruning loses more than 4 eps 2^(n^2) models")
def test_pruning_loses_the_targets_light_models():
    p, q = approximator(3, "local")
    assert weak_error(prune(q).circuit, p).missed > 4 * SLACK * 2**9


@THEOREM.instances("the same chain through the rounded threshold circuit, within its error bound")
@each_chain
def test_the_chain_by_rounding(n, weighting):
    p, q = approximator(n, weighting)
    least = Fraction(1, 2 ** (n * n + 1))
    assert min(set(table(p).flat) - {0}) >= least
    candidates = Rounded(q, SLACK).candidates(least, SLACK)
    errors, g = min(((weak_error(g, p).errors, g) for g in candidates), key=itemgetter(0))
    allowed = allowed_errors(Fraction(1, 16) - SLACK, least, SLACK, SLACK)
    assert 0 < errors <= allowed < (Fraction(1, 4) - 2 * SLACK) * 2 ** (n * n)
    assert partitions(g)


@THEOREM.teeth("a TV of 1/4: R alone is deterministic, of size O(n^2), and that close to R + C")
@pytest.mark.parametrize("n", [2, 3])
def test_a_looser_approximation_is_cheap(n):
    p, q = families.sauerhoff(n, weighting="proportional"), families.sauerhoff(n, "rows")
    assert Fraction(1, 16) < distance(p, q).value < Fraction(1, 4)
