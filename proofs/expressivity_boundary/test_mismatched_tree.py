"""Why Table 1's mismatched layouts fail: a floor on their loss, whatever their weights."""

import math
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, strategies as st

from circuitcheck import CircuitBuilder, Vtree, entropy, families, separation_rank, table
from proofs.claims import Claim, Verdict
from proofs.definitions import copy_counts
from proofs.expressivity_boundary.spaces import Spaces
from proofs.search import fewer_examples, occurs

MISMATCH = Claim(
    "Floor for a mismatched tree",
    "values",
    Verdict.HOLDS,
    "A tree of C channels, one of whose nodes parts every token from its copy, has an expected "
    "loss of at least ln V - (ln C) / N a token.",
    finding="It explains why a mismatched layout fails at any practical width. "
    "If V is 512, as we infer, guessing loses 6.238, and Table 1's mismatched 6.283 and 6.297 are "
    "a little above that.",
    argued="It holds at every size. Given its channel, the model makes the two sides independent, "
    "so its divergence from the data is at least their mutual information, (N/2) ln V, less ln C.",
    theorems=("rank_bounds_size", "floor_on_kl"),
    proved="Its two steps: the rank across a node is at most the number of channels, and the "
    "floor on KL at that rank. Putting in the task's mutual information is left to the tests.",
)
STANDARD = Vtree.balanced(["X1", "X2", "X3", "X4"])
INDUCTION = copy_counts(4, 2, "induction")
PAIRS = list(product([0, 1], repeat=2))


@st.composite
def trees(draw):
    """Trees on the standard layout. Each channel leans to its own share of the pairs of tokens.

    Every weight is positive, as a tree that rules out a row of the data has an infinite loss.
    """
    b = CircuitBuilder(4)

    def mixture(terms, counts):
        return b.sum(terms, [Fraction(count, sum(counts)) for count in counts])

    def half(names, own, lean):
        terms = [b.product(map(b.indicator, names, pair)) for pair in PAIRS]
        return mixture(terms, [lean if pair in own else 1 for pair in PAIRS])

    owners = {pair: draw(st.integers(0, 3)) for pair in PAIRS}
    shares = [[pair for pair in PAIRS if owners[pair] == c] for c in sorted(set(owners.values()))]
    left, right = (draw(st.sampled_from([1000, 20, 2])) for _ in range(2))
    channels = [half(["X1", "X2"], own, left) * half(["X3", "X4"], own, right) for own in shares]
    return b.build(mixture(channels, [draw(st.integers(2, 4)) for _ in shares]), vtree=STANDARD)


def share_of_the_bound(model, channels=None):
    """The bound without logarithms: the likelihood of the induction data, over (C / V^N)^count."""
    chances = table(model)[INDUCTION != 0]
    channels = channels or Spaces(model).width(frozenset(["X1", "X2"]))
    return math.prod(chances) / Fraction(channels, INDUCTION.size) ** len(chances)


@MISMATCH.property(
    "positive trees of 1 to 4 channels on the standard layout, for the induction task at N = 4 and "
    "V = 2"
)
@fewer_examples
@given(trees())
def test_a_mismatched_tree_cannot_beat_the_floor(model):
    assert 0 < share_of_the_bound(model) <= 1


@MISMATCH.reach("a drawn tree of several channels, within ln 2 a sequence of the floor")
def test_drawn_trees_come_near_the_floor():
    def is_near(model):
        return share_of_the_bound(model, channels=1) > 1 and share_of_the_bound(model) * 2**4 >= 1

    assert occurs(trees(), is_near)


@MISMATCH.instances("trees of 1, 2 and 4 channels that attain the floor")
@pytest.mark.parametrize("copied", [0, 1, 2])
def test_a_tree_that_copies_what_it_can_attains_the_floor(copied):
    b = CircuitBuilder(4)

    def half(names, values):
        guessed = [b.bernoulli(name, "1/2") for name in names[copied:]]
        return b.product([*map(b.indicator, names, values), *guessed])

    terms = [half(["X1", "X2"], x) * half(["X3", "X4"], x) for x in product([0, 1], repeat=copied)]
    assert share_of_the_bound(b.build(b.sum(terms) / len(terms), vtree=STANDARD)) == 1


@MISMATCH.teeth("a matched tree of 2 channels")
def test_a_matched_tree_beats_it():
    assert share_of_the_bound(families.copy(4, task="induction"), channels=2) > 1


@MISMATCH.instances(
    "proved ranks at N = 32 and V = C = 32: where a tree has 32, the data of the other layout "
    "and a generic tree in that layout both have 32^16"
)
@pytest.mark.parametrize(
    ("task", "matched", "mismatched", "node"),
    [
        ("induction", "shifted-induction", "standard", range(1, 17)),
        ("local", "standard", "shifted-induction", range(1, 33, 2)),
    ],
)
def test_only_the_matched_tree_has_the_rank_of_the_data(task, matched, mismatched, node):
    trees = [families.tree(32, 32, 32, layout=layout) for layout in (matched, mismatched)]
    results = [
        separation_rank(circuit, list(node), seed=0)
        for circuit in (families.copy(32, 32, task=task), *trees)
    ]
    assert [result.rank for result in results] == [32**16, 32**16, 32]
    assert {result.status for result in results} == {"proved"}


@MISMATCH.instances("guessing at V = 512, in floating point")
def test_table_1s_mismatched_trees_do_no_better_than_guessing():
    b = CircuitBuilder([512])
    guessing = entropy(b.build(b.categorical("X1", [1] * 512))).entropy
    assert round(guessing, 3) == 6.238
    assert guessing < min(6.283, 6.297)
