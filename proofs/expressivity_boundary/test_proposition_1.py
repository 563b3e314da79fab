"""Proposition 1, on when the rank is below the frontier product, and its use in Section 6.1."""

import math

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
    reading="The root exports every node that reads all the variables. If it exported the output "
    "alone, condition 3 could not occur.",
    finding="The converse holds too. With d_v = dim H_v, as Appendix A.1 defines it, condition 1 "
    "never occurs. With the interface width for d_v, it is the case of redundant channels, and "
    "the proposition and its converse still hold.",
    theorems=("proposition_1",),
    proved="The proposition and its converse, with d_v = dim H_v, for an output other than zero "
    "and a variable on each side; and condition 1 never occurs. The form with interface widths is "
    "left to the tests.",
)
DEGENERACY = Claim(
    "Section 6.1, on degeneracy",
    "6.1",
    Verdict.HOLDS,
    "A circuit that is degenerate in one of the ways of Proposition 1 has a rank strictly below "
    "the frontier bound.",
    reading="The sentence cites Proposition 1, so a degeneracy is one of its three conditions, at "
    "the cut in question. Redundant channels count, as the text after the proposition intends, "
    "if the bound is taken over interface widths.",
    finding="Each condition lowers the rank. A node whose channels are dependent, or whose "
    "transfer is not of full rank, lowers it at every cut that has the node on A's frontier.",
    note="A degenerate node on side B can leave the rank at U_A. Across that node itself the rank "
    "is below its width.",
    theorems=("proposition_1",),
    proved="It is Proposition 1, with d_v = dim H_v. Redundant channels are left to the tests.",
)
X1, X2, X3 = (frozenset([name]) for name in ("X1", "X2", "X3"))


def conditions(spaces, a, d=Spaces.d):
    """Which of the three hold, by their numbers, with `d` for the dimension of a node."""
    rank = spaces.inductive_rank
    mixed = {t: children for t, children in spaces.children.items() if is_mixed(t, a)}
    holds = {
        1: any(rank(v, a) < d(spaces, v) for v in spaces.frontier(a)),
        2: any(rank(t, a) < rank(left, a) * rank(right, a) for t, (left, right) in mixed.items()),
        3: spaces.sep[a] < rank(spaces.root, a),
    }
    return {number for number in holds if holds[number]}


def proposition_1_and_its_converse(spaces, counted=(1, 2, 3)):
    for a in spaces.cuts:
        met = conditions(spaces, a)
        assert 1 not in met
        assert bool(met.intersection(counted)) == (spaces.sep[a] < spaces.frontier_product(a))


def the_proofs_chain_is_strict_where_a_condition_holds(spaces):
    """Widths stand for d_v, since with dimensions the link of condition 1 is never strict."""
    for a in spaces.cuts:
        frontier, met = spaces.frontier(a), conditions(spaces, a, Spaces.width)
        at_root = spaces.inductive_rank(spaces.root, a)
        on_frontier = math.prod(spaces.inductive_rank(v, a) for v in frontier)
        widths = math.prod(map(spaces.width, frontier))
        links = {3: (spaces.sep[a], at_root), 2: (at_root, on_frontier), 1: (on_frontier, widths)}
        for number, (lower, upper) in links.items():
            assert lower < upper if number in met else lower == upper


def degeneracy_lowers_the_rank(spaces):
    degenerate = {
        v
        for v in spaces.children.keys() - {spaces.root}
        if spaces.transfer_rank(v) < spaces.width(v)
    }
    for a in spaces.cuts:
        frontier = spaces.frontier(a)
        is_lower = spaces.sep[a] < math.prod(map(spaces.width, frontier))
        assert is_lower == bool(conditions(spaces, a, Spaces.width))
        assert is_lower or degenerate.isdisjoint(frontier)


@PROPOSITION.property(DRAWN)
@PROPOSITION.property("each condition makes its own link of the proof's chain strict, at " + DRAWN)
@DEGENERACY.property(DRAWN)
@given(structured_circuits())
def test_the_proposition(circuit):
    spaces = Spaces(circuit)
    proposition_1_and_its_converse(spaces)
    the_proofs_chain_is_strict_where_a_condition_holds(spaces)
    degeneracy_lowers_the_rank(spaces)


@PROPOSITION.exhaustive(SMALLEST)
@DEGENERACY.exhaustive(SMALLEST)
def test_the_smallest_cases():
    for spaces in smallest_cases():
        proposition_1_and_its_converse(spaces)
        degeneracy_lowers_the_rank(spaces)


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


def two_pairs(x1_leaves=("1/3", "3/4"), root=(4, 1, 2, 3)):
    """A tree of width 2 on (X1, X2) and (X3, X4). The defaults have no degeneracy."""
    b = CircuitBuilder(4)

    def channels(names, *chances):
        left, right = (
            [b.bernoulli(name, chance) for chance in own]
            for name, own in zip(names, chances, strict=True)
        )
        return [x * y for x, y in zip(left, right, strict=True)]

    first = channels(["X1", "X2"], x1_leaves, ("1/5", "2/3"))
    second = channels(["X3", "X4"], ("1/7", "1/2"), ("2/5", "5/6"))
    output = b.sum([x * y for x in first for y in second], root) / sum(root)
    return Spaces(b.build(output, vtree=[["X1", "X2"], ["X3", "X4"]]))


@DEGENERACY.teeth("no degeneracy: a tree of width 2 on 4 bits meets the bound 4 at A = {X1, X3}")
def test_a_tree_without_degeneracy_meets_the_bound():
    spaces = two_pairs()
    assert not conditions(spaces, X1 | X3, Spaces.width)
    assert spaces.sep[X1 | X3] == spaces.width(X1) * spaces.width(X3) == 4


@DEGENERACY.instances("a tree of width 2 on 4 bits, with two equal leaves or a zero weight")
@pytest.mark.parametrize(
    ("change", "condition", "rank"),
    [({"x1_leaves": ("1/3", "1/3")}, 1, 2), ({"root": (4, 0, 2, 3)}, 3, 3)],
)
def test_one_degeneracy_lowers_that_trees_rank(change, condition, rank):
    spaces = two_pairs(**change)
    assert conditions(spaces, X1 | X3, Spaces.width) == {condition}
    assert spaces.sep[X1 | X3] == rank < spaces.width(X1) * spaces.width(X3)


@PROPOSITION.reach("a drawn circuit that meets condition 1, with the interface width for d_v")
@DEGENERACY.reach("a drawn circuit with redundant channels on a frontier")
def test_redundant_channels_are_drawn():
    assert occurs(structured_circuits(2), lambda c: 1 in conditions(Spaces(c), X1, Spaces.width))


@DEGENERACY.remark(
    "2 bits: X2 exports two dimensions and transfers one; sep = U_A = 1 for A = {X1}"
)
def test_a_degenerate_transfer_shows_only_against_its_own_sides_bound():
    b = CircuitBuilder(2)
    terms = [b.indicator("X1") * b.indicator("X2", x) for x in (0, 1)]
    spaces = Spaces(b.build(b.sum(terms, ["1/2", "1/2"]), vtree=["X1", "X2"]))
    assert spaces.transfer_rank(X2) < spaces.d(X2)
    assert spaces.sep[X1] == spaces.frontier_product(X1) == 1
    assert spaces.sep[X2] < spaces.frontier_product(X2)


@DEGENERACY.remark("3 bits: the two leaves of X3 are equal; sep = U_A = 2 for A = {X1}")
def test_equal_channels_show_only_against_their_own_sides_bound():
    b = CircuitBuilder(3)
    terms = [
        b.indicator("X1", x) * (b.indicator("X2", x) * b.bernoulli("X3", "1/2")) for x in (0, 1)
    ]
    spaces = Spaces(b.build(b.sum(terms, ["1/2", "1/2"]), vtree=["X1", "X2", "X3"]))
    assert spaces.d(X3) < spaces.width(X3)
    assert spaces.sep[X1] == spaces.frontier_product(X1) == 2
    assert spaces.sep[X3] < spaces.width(X3)
