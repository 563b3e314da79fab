"""The min-cut, the two bounds of peeling, and the ranks of sums and products."""

import numpy as np
from hypothesis import given, strategies as st

from circuitcheck import separation_rank
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.tables import rank
from proofs.parsimony.test_parsimony import QUARTET, every_cut, ranks_by_enumeration
from proofs.parsimony.trees import markov_tree

MIN_CUT = Claim(
    "Min-cut bound",
    "1",
    Verdict.HOLDS,
    "Any set of vtree edges that separates A from B bounds the rank by the product of their "
    "capacities.",
    theorems=("min_cut_bound",),
    proved="For smooth circuits with binary products, and any widths that are at least the d_v. "
    "Left to the tests: that the program's widths are such bounds, circuits that are not smooth, "
    "and the search for the cheapest cut.",
)
UPPER = Claim(
    "Upper bound by peeling",
    "2",
    Verdict.HOLDS,
    "Cutting edges of a tree of matrices, and splitting its products, bounds the rank. The exact "
    "ranks across the edges may all serve as capacities at once.",
    theorems=("peeling_upper_bound",),
    proved="Any cut, with any capacity that is at least the rank of the pairing of an edge's two "
    "spans. Left to the tests: the program's spans, its search for a cut, and variables that are "
    "read at only a few probes.",
)
LOWER = Claim(
    "Lower bound by peeling",
    "3",
    Verdict.HOLDS,
    "Each side may mix its own assignments, and a core of rank b k is b copies of one that side A "
    "alone reads. Any pass of such steps up a tree of matrices gives a lower bound on the rank.",
    theorems=("sep_of_subtree", "mixing_step", "peeling_step", "peeling_lower_bound"),
    proved="All eight rows of the rule for Hadamard layers, and all twelve kinds of step that "
    "`verify` replays, with cores modulo any prime. Left to the tests: that the program has the "
    "same formulas, that it writes a circuit as the right tree of matrices, and leaves that read "
    "no variable.",
)
PARTS = Claim(
    "Ranks of sums and products",
    "4",
    Verdict.HOLDS,
    "The rank of a sum is at most the sum of its terms' ranks, and at least one term's rank less "
    "the other's. The rank of a product is at most the product of its factors' ranks.",
    theorems=("rank_of_sum_and_product",),
    proved="For any two functions and any cut. Fixing variables in the other terms of a sum of "
    "trees is left to the tests.",
)
ANY_EDGES = "cuts of a tree of 4 leaves and 3 units, with any small matrix on its inner edges"


def matrices(rows, columns):
    """Of small integers, so that zeros, equal rows and terms that cancel are common."""
    entries = st.lists(st.integers(-1, 2), min_size=rows * columns, max_size=rows * columns)
    return entries.map(lambda drawn: np.array(drawn, object).reshape(rows, columns))


def peeled(circuit, a):
    return separation_rank(circuit, a, method="peeling", seed=0)


@MIN_CUT.property(ANY_EDGES)
@UPPER.property(ANY_EDGES)
@LOWER.property(ANY_EDGES)
@given(matrices(3, 3).filter(np.any), st.sampled_from(every_cut(QUARTET)))
def test_the_bounds_enclose_the_rank(edge, a):
    circuit = markov_tree(QUARTET, 3, edge=edge.tolist())
    result, (exact,) = peeled(circuit, a), ranks_by_enumeration(circuit, [a])
    assert result.lower <= exact <= result.upper <= result.min_cut_bound


@MIN_CUT.teeth("one edge of the cut left out: two pairs of width 3 have rank 9 across X1, X3")
@UPPER.teeth("the same pairs, with one of their two products left unsplit")
def test_every_part_of_the_cut_counts():
    circuit, a = markov_tree(QUARTET, 3), ("X1", "X3")
    result = peeled(circuit, a)
    assert ranks_by_enumeration(circuit, [a]) == [result.upper] == [result.min_cut_bound] == [9]


@LOWER.teeth("full rank dropped: a matrix of rank 1 between the pairs leaves rank 1 across them")
def test_a_singular_matrix_loses_what_the_rule_says():
    circuit, a = markov_tree(QUARTET, 3, edge=[[1, 2, 3]] * 3), ("X1", "X2")
    assert ranks_by_enumeration(circuit, [a]) == [peeled(circuit, a).lower] == [1]
    assert peeled(markov_tree(QUARTET, 3), a).lower == 3


@PARTS.property("tables of 4 by 4, each a sum of two products")
@given(matrices(4, 2), matrices(2, 4), matrices(4, 2), matrices(2, 4))
def test_sums_and_products(g, h, other_g, other_h):
    first, second = g @ h, other_g @ other_h
    assert rank(first) - rank(second) <= rank(first + second) <= rank(first) + rank(second)
    assert rank(first * second) <= rank(first) * rank(second)


@PARTS.teeth("each of the three bounds is met, at rank 4")
def test_no_bound_can_be_tightened():
    same_bit, any_bit = np.eye(2, dtype=object), np.ones((2, 2), object)
    high, low = np.kron(same_bit, any_bit), np.kron(any_bit, same_bit)
    top, bottom = np.diag([1, 1, 0, 0]).astype(object), np.diag([0, 0, 1, 1]).astype(object)
    assert [rank(table) for table in (high, low, top, bottom)] == [2, 2, 2, 2]
    assert rank(high * low) == rank(top + bottom) == 4
    assert rank(high * low - top) == 2
