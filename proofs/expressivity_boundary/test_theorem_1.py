"""Theorem 1: some cut that is aligned with the vtree has log rank O(T log d)."""

import math
from itertools import combinations

import pytest
import sympy
from hypothesis import given, strategies as st
from sympy.polys.matrices import DomainMatrix

from circuitcheck import CircuitBuilder, Vtree, families, separation_rank, transform
from circuitcheck.strategies import cuts
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import (
    DRAWN,
    SMALLEST,
    Spaces,
    ranks_at_nodes,
    smallest_cases,
    structured_circuits,
)
from proofs.search import fails, fewer_examples

THEOREM = Claim(
    "Theorem 1",
    "5",
    Verdict.VACUOUS,
    "A structured circuit on T variables, of interface dimension d, has a cut aligned with its "
    "vtree at which the log of the rank is O(T log d).",
    finding="This is an upper bound, and every cut of the joint meets it, so it does not show that "
    "any rank is high. Across a vtree node the rank is at most d. High ranks lie across cuts that "
    "part siblings, and a layout suits data whose rank is low at its own nodes.",
)
PROOF = Claim(
    "Theorem 1, proof",
    "5",
    Verdict.STEP_FAILS,
    "Lemma A.2's bound on the circuit's output also bounds f_PC, the next-token conditional that "
    "Theorem 1 is about.",
    finding="The conditional is a ratio of two marginals. Each obeys the bound, and their ratio "
    "need not. This does not refute the theorem, which a cut of one variable meets when the "
    "vocabulary is fixed.",
)


def every_cut_meets_the_bound(spaces, slack=0):
    d = max(spaces.d(v) for v in spaces.children if v != spaces.root)
    for a in spaces.cuts:
        assert spaces.sep[a] <= d ** (len(spaces.root) // 2 - slack)
        assert spaces.sep[a] <= d or a not in spaces.children


@THEOREM.property("rank at most d^(T/2), and d at vtree nodes: " + DRAWN)
@fewer_examples
@given(structured_circuits())
def test_every_cut_meets_the_bound(circuit):
    every_cut_meets_the_bound(Spaces(circuit))


@THEOREM.exhaustive(SMALLEST)
def test_the_smallest_cases():
    for spaces in smallest_cases():
        every_cut_meets_the_bound(spaces)


@THEOREM.teeth("the exponent T/2 lowered by one")
def test_the_exponent_is_sharp():
    spaces = Spaces(families.tree(4, channels=2))
    every_cut_meets_the_bound(spaces)
    assert fails(every_cut_meets_the_bound, spaces, 1)


@THEOREM.instances("a generic tree of width 2 on 8 bits: rank 2 at each node, 16 across odd/even")
def test_the_high_rank_cut_is_the_one_that_parts_siblings():
    tree = families.tree(8, channels=2)
    assert ranks_at_nodes(tree, tree.vtree) == {2}
    assert separation_rank(tree, "Odd").rank == 2**4


@THEOREM.instances("Table 1's tasks at N = 8, V = 3: largest rank 3 if matched, and 81 if not")
@pytest.mark.parametrize("task", ["local", "induction"])
@pytest.mark.parametrize("layout", ["standard", "shifted-induction"])
def test_a_layout_suits_the_data_of_low_rank_at_its_nodes(task, layout):
    is_matched = (task == "local") == (layout == "standard")
    ranks = ranks_at_nodes(families.copy(8, 3, task=task), families.tree(8, layout=layout).vtree)
    assert max(ranks) == (3 if is_matched else 3**4)


def two_coins(m):
    """2m + 1 bits that are all fair, or else have odds 2, 3, 5, 7, ..., with equal chance."""
    b = CircuitBuilder(2 * m + 1)
    names = b.variables.names
    odds = [sympy.Integer(sympy.prime(i + 1)) for i in range(len(names))]
    fair = b.product(b.bernoulli(name, "1/2") for name in names)
    bent = b.product(b.bernoulli(name, x / (1 + x)) for name, x in zip(names, odds, strict=True))
    return b.build((fair + bent) / 2, vtree=Vtree([names[:m], names[m:]]))


@PROOF.counterexample(
    "a mixture of two products on 2m + 1 bits has bound 2, and a conditional of rank 2^m; "
    "m = 2 to 5, of which 2 gives the smallest table of bits that can exceed 2"
)
@pytest.mark.parametrize("m", [2, 3, 4, 5])
def test_the_conditional_exceeds_the_frontier_bound(m):
    circuit, a = two_coins(m), f"1..{m}"
    joint = separation_rank(circuit, a)
    conditional = separation_rank(circuit, a, conditional=(f"X{2 * m + 1}", 1))
    assert joint.rank == joint.frontier_bound == 2
    assert conditional.rank == 2**m


@PROOF.sympy("for any two products, a 3 by 3 minor of the conditional is 0 only by coincidence")
def test_the_minors_of_the_conditional_factorise():
    # Given A and B, the second product is a b times as likely as the first. They predict q and p,
    # so the conditional is (p + q a b) / (1 + a b). Each row is cleared of its denominators.
    ring, p, q, *odds = sympy.ring("p q a0 a1 a2 b0 b1 b2", sympy.ZZ)
    a, b = odds[:3], odds[3:]
    rows = [[(p + q * x * y) * math.prod(1 + x * z for z in b if z != y) for y in b] for x in a]
    differences = math.prod(x - y for side in (a, b) for x, y in combinations(side, 2))
    minor = DomainMatrix(rows, (3, 3), ring.to_domain()).det()
    assert minor == -differences * (q - p) ** 2 * (p + q * math.prod(odds))


@PROOF.property("the numerator and the denominator obey the bound, for circuits over 4 bits")
@fewer_examples
@given(structured_circuits(4, signed=False), st.integers(3, 4), st.data())
def test_each_marginal_of_a_prefix_obeys_the_bound(circuit, t, data):
    names = circuit.variables.names
    a = frozenset(data.draw(cuts(names[: t - 1], proper=True)))
    bound = Spaces(circuit).frontier_bound(a)
    for length in (t - 1, t):
        marginal = transform.marginalise(circuit, names[length:])
        assert separation_rank(marginal, a).rank <= bound
