"""The rank of a tree of Hadamard layers is its width to the power of a parsimony score."""

from itertools import combinations
from random import Random

import pytest
from hypothesis import given, strategies as st

from circuitcheck import separation_rank
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.tables import rank, table, unfolded
from proofs.parsimony.trees import (
    binary_shapes,
    fewest_changes,
    fitch,
    leaves_of,
    markov_tree,
    mixed_nodes,
    random_tree,
)
from proofs.search import fewer_examples

PARSIMONY = Claim(
    "The parsimony rule",
    "1",
    Verdict.HOLDS,
    "On a binary tree with K states, the rank across a cut is K to the power of the parsimony "
    "score of the character that gives each leaf its side, A or B.",
    reading="The parsimony score is the fewest edges whose ends differ, over all ways to give a "
    "side to each inner node. Fitch's algorithm finds it. We take each edge's matrix to be "
    "positive and of rank K, and the root's weights to be positive. A leaf may have more than K "
    "values. The abstract states no premises, and the paper's own may be weaker.",
    finding="Ranks from the whole table agree with it, and so do the ranks that `separation_rank` "
    "proves on hundreds of variables. It can fail if a leaf has fewer than K values, if a matrix "
    "is singular, or if a weight is zero or negative.",
    theorems=("parsimony_rank",),
    proved="The rank is K to the power of Fitch's count, for every tree and cut. That Fitch's "
    "count is the fewest changes is left to the tests.",
)
MANY_CHILDREN = Claim(
    "Nodes with more than two children",
    "2",
    Verdict.HOLDS,
    "Under the same premises, a node costs a factor of K once, however many of its children are "
    "on each side. The exponent can then be below the parsimony score.",
    finding="Go up the tree as Fitch does. A node takes the sides that all its children share. If "
    "they share none, it counts 1 and takes both sides. The rank is K to the power of that count. "
    "Given the node's state, its children and the rest of the tree are independent, so K terms "
    "part them all. A matrix of full rank lets a side that holds a child choose that state, so no "
    "fewer will do.",
    theorems=("parsimony_rank",),
    proved="For every tree and cut, with positive matrices, and with independent rows in each "
    "matrix and leaf, the rank is the product of the numbers of units at the nodes that count.",
)
QUARTET = [["X1", "X2"], ["X3", "X4"]]


def ranks_by_enumeration(circuit, cuts):
    outputs, index = table(circuit), circuit.variables.index
    return [rank(unfolded(outputs, list(map(index, a)))) for a in cuts]


def every_cut(tree):
    """One side of each."""
    others = leaves_of(tree)[1:]
    return [a for size in range(1, len(others) + 1) for a in combinations(others, size)]


def assert_the_rule(tree, states, values, count, seed=0):
    cuts, circuit = every_cut(tree), markov_tree(tree, states, values, seed=seed)
    assert ranks_by_enumeration(circuit, cuts) == [states ** count(tree, a) for a in cuts]


@PARSIMONY.exhaustive("Fitch's count is the fewest changes: all cuts and trees of 2 to 6 leaves")
def test_fitch_finds_the_fewest_changes():
    for tree in (tree for count in range(2, 7) for tree in binary_shapes(count)):
        for a in every_cut(tree):
            assert fitch(tree, a) == fewest_changes(tree, a) == mixed_nodes(tree, a)


@PARSIMONY.exhaustive("by enumeration, at K = 2: all cuts and trees of 2 to 6 leaves")
def test_every_small_tree():
    for count in range(2, 7):
        for seed, tree in enumerate(binary_shapes(count)):
            assert_the_rule(tree, 2, 2, fitch, seed)


@PARSIMONY.property("by enumeration: all cuts of up to 5 leaves, with K = 2 or 3, and 3 values")
@fewer_examples
@given(st.integers(2, 5), st.integers(2, 3), st.integers(0, 2**32))
def test_more_states_and_values(count, states, seed):
    assert_the_rule(random_tree(Random(seed), count), states, 3, fitch, seed)


@PARSIMONY.instances("proved ranks of random trees of 300 leaves, at K = 2 and 8, on random cuts")
@pytest.mark.parametrize(("states", "values"), [(2, 2), (8, 10)])
def test_large_trees(states, values):
    random = Random(states)
    tree = random_tree(random, 300)
    cuts = [random.sample(leaves_of(tree), size) for size in (20, 150)]
    results = separation_rank(markov_tree(tree, states, values), cuts=cuts, seed=0)
    assert [result.rank for result in results] == [states ** fitch(tree, a) for a in cuts]
    assert {result.status for result in results} == {"proved"} and fitch(tree, cuts[1]) > 80


@PARSIMONY.teeth(
    "four leaves, with one premise dropped: too few values, a singular matrix, zeros in a "
    "matrix of full rank, and a zero at the root"
)
@pytest.mark.parametrize(
    ("states", "changes", "a", "found"),
    [
        (3, {"values": 2}, ["X1", "X3"], 4),
        (2, {"edge": [[1, 2], [2, 4]]}, ["X1", "X2"], 1),
        (2, {"edge": [[1, 0], [0, 1]]}, ["X1", "X3"], 2),
        (2, {"root": [1, 0]}, ["X1", "X2"], 1),
    ],
)
def test_each_premise_is_needed(states, changes, a, found):
    assert ranks_by_enumeration(markov_tree(QUARTET, states, **changes), [a]) == [found]
    assert found < states ** fitch(QUARTET, a)


@PARSIMONY.teeth("a negative weight, with no zero and no singular matrix, so that terms cancel")
def test_signs_can_cancel():
    circuit = markov_tree(QUARTET, 2, edge=[[1, 1], [1, -1]], root=[1, 1])
    assert ranks_by_enumeration(circuit, [["X1", "X3"]]) == [2]
    assert 2 ** fitch(QUARTET, ["X1", "X3"]) == 4


@MANY_CHILDREN.property("by enumeration, at K = 2: all cuts of up to 7 leaves, 2 to 4 to a node")
@fewer_examples
@given(st.integers(3, 7), st.integers(0, 2**32))
def test_small_trees_with_wide_nodes(count, seed):
    assert_the_rule(random_tree(Random(seed), count, 4), 2, 2, mixed_nodes, seed)


@MANY_CHILDREN.instances("the proved rank of a tree of 400 leaves, 2 to 5 to a node, at K = 8")
def test_a_large_tree_with_wide_nodes():
    random = Random(0)
    tree = random_tree(random, 400, 5)
    a = random.sample(leaves_of(tree), 200)
    result = separation_rank(markov_tree(tree, 8), a, seed=0)
    assert (result.rank, result.status) == (8 ** mixed_nodes(tree, a), "proved")
    assert mixed_nodes(tree, a) > 60


@MANY_CHILDREN.teeth("a star of four leaves, two a side, has parsimony score 2 and rank K")
def test_the_parsimony_score_overstates_a_star():
    star, a = leaves_of(QUARTET), ["X1", "X3"]
    assert fewest_changes(star, a) == 2
    assert ranks_by_enumeration(markov_tree(star, 3), [a]) == [3]
