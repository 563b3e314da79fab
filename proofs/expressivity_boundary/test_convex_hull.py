"""Equations 5 and 6: a circuit's next-token prediction is a mixture of fixed distributions."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import arb, arb_mat, ctx
from hypothesis import given, strategies as st

from circuitcheck import CircuitBuilder, ImpossibleEvidenceError, probability
from circuitcheck.strategies import circuits
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.tables import leaf_values, node_tables, rank, table
from proofs.search import fails, occurs

EQUATIONS = Claim(
    "Equations 5 and 6",
    "3",
    Verdict.HOLDS,
    "A circuit's prediction of X_t is W e. The columns of W are fixed distributions, one for each "
    "parent of a leaf of X_t, and e is a distribution that depends on the prefix.",
    reading="The circuit is smooth and decomposable. Section 3 is about circuits with tractable "
    "conditionals, Section 2 names decomposability, and Section 5 gives a sum's children one "
    "scope. As for any conditional, the prefix has positive mass.",
    finding="A parent's column is the mixture of its own leaves of X_t, so every prediction lies "
    "in the convex hull of those leaves.",
    note="Neither the hulls nor the softmaxes of one dimension contain the other family. So the "
    "paper's comparison of the two, which Section 4 tests on sharply peaked data, is not to be "
    "taken for an inclusion.",
)
DOMAINS = [(2, 2), (2, 3), (3, 3), (2, 2, 3), (3, 2, 2, 2)]


def distributions(variables, **changed):
    options = {"smooth": True, "decomposable": True, "normalised": True} | changed
    return circuits(variables, **options)


def emissions(circuit, name):
    """W, as a column for each parent of the variable's leaves."""
    columns = {}
    for z in (node for node in circuit.nodes if node.children):
        weighted = zip(z.children, z.weights or [1] * len(z.children), strict=True)
        leaves = [w * leaf_values(c, circuit.variables) for c, w in weighted if c.variable == name]
        if np.any(leaves):
            columns[z] = sum(leaves) / np.sum(leaves)
    return columns


def joint_with(circuit, name, z):
    """p(Z = z, x): the part of the output that reaches a leaf of the variable through z."""
    tables = node_tables(circuit, lambda parent, child: child.variable != name or parent == z)
    return np.broadcast_to(tables[circuit.root], circuit.variables.sizes)


def predictions(circuit, t):
    """Each prefix of t values that has positive mass, with the distribution of the next token."""
    names, sizes, joint = circuit.variables.names, circuit.variables.sizes, table(circuit)
    for prefix in product(*map(range, sizes[:t])):
        if joint[prefix].any():
            seen = dict(zip(names, prefix, strict=False))
            chances = [probability(circuit, {names[t]: x}, given=seen) for x in range(sizes[t])]
            yield prefix, [chance.value for chance in chances]


def equation_6(circuit, t):
    name = circuit.variables.names[t]
    w = emissions(circuit, name)
    joints = {z: joint_with(circuit, name, z) for z in w}
    output = table(circuit)
    for prefix, prediction in predictions(circuit, t):
        e = {z: joints[z][prefix].sum() / output[prefix].sum() for z in w}
        assert min(e.values()) >= 0
        assert sum(e.values()) == 1
        assert prediction == list(sum(w[z] * e[z] for z in w))


@EQUATIONS.property("every possible prefix, of smooth, decomposable circuits on 2 to 4 variables")
@given(st.one_of([distributions(sizes) for sizes in DOMAINS]), st.data())
def test_a_prediction_is_a_mixture_of_the_columns(circuit, data):
    equation_6(circuit, data.draw(st.integers(0, len(circuit.variables) - 1)))


@EQUATIONS.reach("predictions that vary with the prefix")
def test_the_prefix_matters():
    assert occurs(distributions(2), lambda c: len({tuple(p) for _, p in predictions(c, 1)}) > 1)


@EQUATIONS.teeth("decomposability dropped: the square of the leaf (2/3, 1/3) predicts (4/5, 1/5)")
def test_it_needs_decomposability():
    b = CircuitBuilder(1)
    leaf = b.bernoulli("X1", "1/3")
    circuit = b.build(leaf * leaf)
    assert probability(circuit, "X1=1").value == Fraction(1, 5)
    assert fails(equation_6, circuit, 0)


@EQUATIONS.teeth("smoothness dropped: (X1 + X2) / 2 can predict X2 = 0, where its leaf is 0")
def test_it_needs_smoothness():
    b = CircuitBuilder(2)
    circuit = b.build((b.indicator("X1") + b.indicator("X2")) / 2)
    assert probability(circuit, "X2=0", given="X1=1").value == Fraction(1, 3)
    assert fails(equation_6, circuit, 1)


@EQUATIONS.teeth("a prefix of mass zero, which has no prediction")
def test_it_needs_a_possible_prefix():
    b = CircuitBuilder(2)
    with pytest.raises(ImpossibleEvidenceError):
        probability(b.build(b.indicator("X1") * b.indicator("X2")), "X2=1", given="X1=0")


@EQUATIONS.remark("a softmax of dimension 1 needs a hull of V columns, for V = 3 to 8")
@pytest.mark.parametrize("symbols", range(3, 9))
def test_a_softmax_need_not_fit_in_a_hull(symbols):
    # Symbol i has the logit i e, and context c has e = ln c.
    odds = np.array([[Fraction(c**i) for i in range(symbols)] for c in range(1, symbols + 1)])
    assert rank(odds / odds.sum(axis=1, keepdims=True)) == symbols


@EQUATIONS.remark(
    "a hull of 2 columns needs a softmax of dimension V - 1, for V = 4 to 8, by interval arithmetic"
)
@pytest.mark.parametrize("symbols", range(4, 9))
def test_a_hull_need_not_fit_in_a_softmax(symbols):
    # Context c mixes the uniform distribution with one proportional to i, in proportion 1 + c i.
    # A softmax of dimension d has log odds against symbol 0 of rank at most d.
    with ctx.workprec(256):
        log_odds = [[arb(1 + c * i).log() for i in range(1, symbols)] for c in range(1, symbols)]
        assert not arb_mat(log_odds).det().contains(0)
