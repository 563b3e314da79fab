"""Section 7: the mixture of the two copy tasks, which no single vtree carries at the same width."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

from circuitcheck import CircuitBuilder, check, families, plan, separation_rank, table, transform
from proofs import definitions
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import ranks_at_nodes
from proofs.expressivity_boundary.tables import unfolded
from proofs.search import by_profile

MIXED = Claim(
    "Section 7, on the mixed data",
    "7",
    Verdict.HOLDS,
    "A sum of two structured circuits on different vtrees expresses the mixture of the local and "
    "induction tasks, where a circuit on a single vtree does not.",
    reading="The sentence reports an experiment, so it compares circuits of a given width. The "
    "paper does not give that width. We take V channels, the fewest with which a matched tree "
    "holds one task exactly.",
    finding="Two branches of V channels hold the mixture exactly. From N = 8 on, every vtree has "
    "a node of rank V^2 or more, which for V > 2 is more than the channels of both branches "
    "together. The paper's own two layouts need V^(N/2). The reason for V^2 is that each vtree "
    "has a node of just two tokens, and at least one of the tasks copies both from elsewhere.",
    note="The gap is polynomial, so the task illustrates Theorem 2 and is no instance of its "
    "superpolynomial separation. The vtree that groups tokens 2i, 2i + 1, N/2 + 2i and "
    "N/2 + 2i + 1 carries the mixture with largest rank V^2 and size linear in N.",
    theorems=("section_7_mixture",),
    proved="For every N from 8 that 4 divides, and V from 2, every vtree has a node across which "
    "the mixture has rank V^2 or more. The two branches, the paper's layouts and the grouped "
    "vtree are left to the tests.",
)


@MIXED.instances("two branches of rank V sum to the mixture, at N = 8 and V = 2 and 3")
@pytest.mark.parametrize("symbols", [2, 3])
def test_two_vtrees_carry_the_mixture_with_a_channel_for_each_symbol(symbols):
    branches = [families.copy(8, symbols, task=task) for task in ("local", "induction")]
    for branch, layout in zip(branches, ("standard", "shifted-induction"), strict=True):
        assert max(ranks_at_nodes(branch, families.tree(8, layout=layout).vtree)) == symbols
    fused = transform.mix(branches)
    verdicts = check(fused, only=["decomposable", "structured"])
    assert verdicts.decomposable and verdicts.structured.holds is False
    assert np.array_equal(table(fused), definitions.copy_chances(8, symbols, "mixed"))


def planned_width(length, symbols, task):
    """The least, over all vtrees, of the largest rank at a node, as `plan` proves it."""
    result = plan(families.copy(length, symbols, task=task), prove=True, seed=0, time_limit=None)
    assert result.optimal and result.status == "proved"
    return result.max_rank


@MIXED.exhaustive("all vtrees at N = 8, for V = 2 and 3: the least width is V^2")
@pytest.mark.parametrize("symbols", [2, 3])
def test_no_single_vtree_does(symbols):
    assert planned_width(8, symbols, "mixed") == symbols**2


@MIXED.exhaustive(
    "from the bare table at N = 8 and V = 2: every two tokens have rank V^2, and some vtree has no "
    "more"
)
def test_no_two_tokens_make_a_narrow_node():
    counts = definitions.copy_counts(8, 2, "mixed")
    ranks = {definitions.integer_rank(unfolded(counts, pair)) for pair in combinations(range(8), 2)}
    assert ranks == {4}
    assert definitions.least_width(counts) == 4


@MIXED.exhaustive("the same by `separation_rank` at V = 3, for N = 12, or if thorough N = 32")
def test_nor_do_they_in_longer_rows():
    mixture = families.copy(by_profile(quick=12, thorough=32), 3, task="mixed")
    pairs = [frozenset(pair) for pair in combinations(mixture.variables.names, 2)]
    assert {result.lower for result in separation_rank(mixture, cuts=pairs)} == {9}


@MIXED.teeth("either task alone needs only V; and at N = 4 the mixture needs less than V^2")
def test_it_takes_both_tasks_and_enough_tokens():
    for task in ("local", "induction"):
        assert planned_width(8, 3, task) == 3
    by_enumeration = definitions.least_width(definitions.copy_counts(4, 3, "mixed"))
    assert planned_width(4, 3, "mixed") == by_enumeration < 3**2


def on_one_vtree(length, symbols):
    """The mixture. Both tasks factorise over the groups, so only the root chooses between them."""
    b, half, values = CircuitBuilder([symbols] * length), length // 2, range(symbols)
    names = b.variables.names
    groups = [(names[i : i + 2], names[half + i : half + i + 2]) for i in range(0, half, 2)]

    def pair(tokens, x, y):
        return b.indicator(tokens[0], x) * b.indicator(tokens[1], y)

    def uniform(terms):
        return b.sum(terms, [Fraction(1, len(terms))] * len(terms))

    def local(group):
        return b.product(uniform([pair(tokens, x, x) for x in values]) for tokens in group)

    def induction(group):
        return uniform([b.product(pair(t, *xy) for t in group) for xy in product(values, values)])

    tasks = [b.product(map(task, groups)) for task in (local, induction)]
    return b.build(uniform(tasks), vtree=groups)


@MIXED.remark("a circuit on the grouped vtree equals the mixture, at (N, V) = (4, 3) and (8, 2)")
@pytest.mark.parametrize(("length", "symbols"), [(4, 3), (8, 2)])
def test_one_wider_circuit_carries_the_mixture(length, symbols):
    circuit = on_one_vtree(length, symbols)
    assert check(circuit).respects_vtree
    assert np.array_equal(table(circuit), definitions.copy_chances(length, symbols, "mixed"))


@MIXED.remark(
    "its largest rank is V^2 and its size linear, for V = 2 and 3, and N = 8 and 16; in the "
    "thorough profile, N = 32 and 64"
)
@pytest.mark.parametrize("length", by_profile(quick=[8, 16], thorough=[8, 16, 32, 64]))
@pytest.mark.parametrize("symbols", [2, 3])
def test_its_width_does_not_grow_with_the_length(length, symbols):
    circuit, mixture = on_one_vtree(length, symbols), families.copy(length, symbols, task="mixed")
    assert max(ranks_at_nodes(mixture, circuit.vtree)) == symbols**2
    assert circuit.edge_count <= 3 * symbols**2 * length


@MIXED.instances("the paper's layouts need rank 2^(N/2), for N = 4 and 8 and V = 2")
@pytest.mark.parametrize("length", [4, 8])
@pytest.mark.parametrize("layout", ["standard", "shifted-induction"])
def test_the_papers_two_layouts_are_exponential(length, layout):
    vtree = families.tree(length, layout=layout).vtree
    assert max(ranks_at_nodes(families.copy(length, task="mixed"), vtree)) == 2 ** (length // 2)
