"""Proposition 1, on when the rank is below the frontier product, and its use in Section 6.1."""

import pytest
from hypothesis import given

from circuitcheck import CircuitBuilder
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import (
    DRAWN,
    SMALLEST,
    Spaces,
    is_mixed,
    smallest_cases,
    structured_circuits,
)
from proofs.search import fails, occurs

PROPOSITION = Claim(
    "Proposition 1",
    "A.3",
    Verdict.HOLDS,
    "The rank is below U_A if (1) R_A < d_v on A's frontier, (2) R_A is below its children's "
    "product at a mixed node, or (3) the rank is below R_A at the root.",
    finding="The converse holds too. Condition 1 never occurs, as d_v is defined to be dim H_v. "
    "The tests let the root export every node that reads all the variables; if it exported the "
    "output alone, condition 3 could not occur either.",
)
DEGENERACY = Claim(
    "Section 6.1, on degeneracy",
    "6.1",
    Verdict.FALSE,
    "Any degeneracy in a circuit's local computations strictly lowers the rank.",
    finding="A node can be degenerate while the rank is U_A and the largest that the table allows. "
    "The rank is below U_A just when a condition of Proposition 1 holds, which is the result that "
    "the sentence cites.",
)
X1, X2, X3 = (frozenset([name]) for name in ("X1", "X2", "X3"))


def conditions(spaces, a):
    """Which of the three hold, by their numbers."""
    rank = spaces.inductive_rank
    mixed = {t: children for t, children in spaces.children.items() if is_mixed(t, a)}
    holds = {
        1: any(rank(v, a) < spaces.d(v) for v in spaces.frontier(a)),
        2: any(rank(t, a) < rank(left, a) * rank(right, a) for t, (left, right) in mixed.items()),
        3: spaces.sep[a] < rank(spaces.root, a),
    }
    return {number for number in holds if holds[number]}


def proposition_1_and_its_converse(spaces, counted=(1, 2, 3)):
    for a in spaces.cuts:
        met = conditions(spaces, a)
        assert 1 not in met
        assert bool(met.intersection(counted)) == (spaces.sep[a] < spaces.frontier_product(a))


@PROPOSITION.property(DRAWN)
@DEGENERACY.property("Proposition 1 and its converse, at " + DRAWN)
@given(structured_circuits())
def test_the_proposition(circuit):
    proposition_1_and_its_converse(Spaces(circuit))


@PROPOSITION.exhaustive(SMALLEST)
def test_the_smallest_cases():
    for spaces in smallest_cases():
        proposition_1_and_its_converse(spaces)


@PROPOSITION.teeth("the converse, with condition 2 or condition 3 left out")
@PROPOSITION.reach("conditions 2 and 3 each occur without the other")
@pytest.mark.parametrize("counted", [(1, 2), (1, 3)])
def test_neither_condition_is_idle(counted):
    assert occurs(
        structured_circuits(3), lambda c: fails(proposition_1_and_its_converse, Spaces(c), counted)
    )


@PROPOSITION.teeth("a node that is zero, which makes U_A zero")
def test_no_node_may_be_zero():
    b = CircuitBuilder(3)
    copy = b.sum([b.indicator("X2", x) * b.indicator("X3", x) for x in (0, 1)], [1, 0])
    spaces = Spaces(b.build(b.categorical("X1", [0, 0]) * copy, vtree=["X1", "X2", "X3"]))
    assert conditions(spaces, X1 | X2) == {2}
    assert spaces.sep[X1 | X2] == spaces.frontier_product(X1 | X2)


@DEGENERACY.counterexample("2 bits: X2 exports two dimensions and transfers one; sep = U_A = 1")
def test_a_transfer_can_be_degenerate_at_no_cost():
    b = CircuitBuilder(2)
    terms = [b.indicator("X1") * b.indicator("X2", x) for x in (0, 1)]
    spaces = Spaces(b.build(b.sum(terms, ["1/2", "1/2"]), vtree=["X1", "X2"]))
    assert spaces.transfer_rank(X2) < spaces.d(X2)
    assert spaces.sep[X1] == spaces.frontier_product(X1) == 1


@DEGENERACY.counterexample("3 bits: the two leaves of X3 are equal; sep = U_A = 2 for A = {X1}")
def test_two_channels_can_coincide_at_no_cost():
    b = CircuitBuilder(3)
    terms = [
        b.indicator("X1", x) * (b.indicator("X2", x) * b.bernoulli("X3", "1/2")) for x in (0, 1)
    ]
    spaces = Spaces(b.build(b.sum(terms, ["1/2", "1/2"]), vtree=["X1", "X2", "X3"]))
    assert spaces.d(X3) < len(spaces.exports[X3])
    assert spaces.sep[X1] == spaces.frontier_product(X1) == 2
