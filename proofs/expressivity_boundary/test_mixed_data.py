"""Section 7: the mixture of the two copy tasks, as a witness for Theorem 2."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from circuitcheck import CircuitBuilder, check, families
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import ranks_at_nodes
from proofs.expressivity_boundary.tables import table
from proofs.search import by_profile

MIXED = Claim(
    "Section 7, on the mixed data",
    "7",
    Verdict.FALSE,
    "The mixture of the local and induction tasks takes expressiveness that no single vtree has, "
    "and so bears out Theorem 2.",
    finding="There is no separation in the length N. One vtree, which groups tokens 2i, 2i + 1, "
    "N/2 + 2i and N/2 + 2i + 1, carries the mixture exactly, with largest rank V^2 and size linear "
    "in N. What is true is that the paper's own two layouts need rank V^(N/2), and that "
    "the grouped one needs V^2 where the two-branch circuit has V channels in each branch.",
)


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


@MIXED.counterexample("a structured circuit equals the mixture, at (N, V) = (4, 3) and (8, 2)")
@pytest.mark.parametrize(("length", "symbols"), [(4, 3), (8, 2)])
def test_one_vtree_carries_the_mixture(length, symbols):
    circuit = on_one_vtree(length, symbols)
    assert check(circuit).respects_vtree
    assert np.array_equal(table(circuit), table(families.copy(length, symbols, task="mixed")))


@MIXED.instances(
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
