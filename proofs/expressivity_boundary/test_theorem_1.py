"""Theorem 1: some cut that is aligned with the vtree has log rank O(T log d)."""

import math
from itertools import combinations

import pytest
import sympy
from hypothesis import given, strategies as st
from sympy.polys.matrices import DomainMatrix

from circuitcheck import CircuitBuilder, Vtree, families, separation_rank, transform
from circuitcheck.strategies import cuts, vtrees
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import (
    DRAWN,
    SMALLEST,
    Spaces,
    children_in,
    dense,
    ranks_at_nodes,
    smallest_cases,
    structured_circuits,
)
from proofs.search import fails, fewer_examples

THEOREM = Claim(
    "Theorem 1",
    "5",
    Verdict.UPPER_BOUND,
    "A structured circuit on T variables, of interface dimension d, has a cut aligned with its "
    "vtree at which the log of the rank is O(T log d).",
    reading="f_PC is the circuit's output, as in the proof in Appendix A.2. Section 3 uses the "
    "same symbol for the next-token prediction, but Definition 2 needs one number, and the "
    "theorem's cut divides all T variables. The paper does not define an aligned cut, so every cut "
    "is tested.",
    finding="Every cut meets the bound, so the bound alone does not show that any rank is high. "
    "The appendix shows a bound reached only across a vtree node, where the rank is at most d. "
    "That a circuit can reach d^(T/2) is the next entry.",
    note="The bound of Lemma A.2 does not pass to a next-token conditional, and the paper does not "
    "say that it does. A conditional is a ratio of two marginals. Each obeys the bound, and their "
    "ratio need not.",
    theorems=("theorem_1",),
    proved="If no d_v of a smooth, structured circuit is above d, no cut has a rank above "
    "d^floor(T/2). The remark on conditionals is left to the tests.",
)
CAPACITY = Claim(
    "Sections 5 and 6, on capacity",
    "5",
    Verdict.HOLDS,
    "On a cut that suits its vtree, a structured circuit can have a rank whose log is of the "
    "order of T log d. It cannot on every cut.",
    reading="This is what the text draws from Theorem 1. It is about what some weights achieve, "
    "since Section 6.1 allows that degenerate ones fall short. The cuts that suit a vtree are "
    "those that part siblings, as a matched layout makes a token and its copy siblings.",
    finding="With d symbols and generic weights, each vtree tried has a cut of rank d^floor(T/2), "
    "the most that Theorem 1 allows. Across the vtree's own nodes the rank is at most d, so a "
    "layout suits data whose rank is low there. The construction is ours, and the comparison with "
    "Transformers rests on a cited bound, which is not tested. To reach it on any vtree, pair the "
    "leaves from the bottom up, so that each subtree hands at most one unpaired leaf to its "
    "parent. The pairs' paths share no edge, so width d can copy a symbol along each, and a cut "
    "that parts every pair has rank d^floor(T/2).",
    theorems=("capacity_of_every_vtree",),
    proved="With d symbols, every vtree carries a circuit with no d_v above d, and a cut of rank "
    "exactly d^floor(T/2). That generic weights reach it is left to the tests.",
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


def one_of_each_pair(vtree):
    """One leaf from each of floor(T / 2) pairs whose paths in the vtree share no edge."""
    unpaired, side = {}, []
    for v, children in children_in(vtree).items():
        waiting = [leaf for child in children for leaf in unpaired[child]] if children else [*v]
        if len(waiting) == 2:
            side.append(waiting[0])
            waiting = []
        unpaired[v] = waiting
    return side


@CAPACITY.property("a generic circuit of width 2 or 3 on any vtree of 2 to 7 variables")
@fewer_examples
@given(st.integers(2, 7).flatmap(vtrees), st.integers(2, 3))
def test_some_cut_reaches_the_bound_on_any_vtree(vtree, d):
    length = len(vtree.leaves)
    circuit = dense([d] * length, vtree.nested(), d)
    assert separation_rank(circuit, one_of_each_pair(vtree)).lower == d ** (length // 2)
    assert ranks_at_nodes(circuit, vtree) == {d}


@CAPACITY.teeth("degenerate weights: a chain whose two states move alike has rank 1 at that cut")
def test_the_width_alone_does_not_make_a_rank_high():
    chain = families.hmm(6, transitions=[["1/3", "2/3"]] * 2)
    result = separation_rank(chain, one_of_each_pair(chain.vtree))
    assert result.rank == 1 < result.frontier_bound


@CAPACITY.instances("a generic tree of width 2 on 8 bits: rank 2 at each node, 16 across odd/even")
def test_the_high_rank_cut_is_the_one_that_parts_siblings():
    tree = families.tree(8, channels=2)
    assert ranks_at_nodes(tree, tree.vtree) == {2}
    assert separation_rank(tree, "Odd").rank == 2**4


@CAPACITY.instances("a tree and a chain of width 16 on 128 tokens: proved rank 16^64 at one cut")
@pytest.mark.parametrize("family", [families.tree, families.hmm])
def test_the_bound_is_reached_at_a_large_size(family):
    circuit = family(128, 16, 16)
    high, low = separation_rank(circuit, cuts=[one_of_each_pair(circuit.vtree), "1..64"], seed=0)
    assert (high.rank, high.status, low.rank, low.status) == (16**64, "proved", 16, "proved")


@CAPACITY.instances("Table 1's tasks at N = 8, V = 3: largest rank 3 if matched, and 81 if not")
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


@THEOREM.remark(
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


@THEOREM.remark("for any two products, a 3 by 3 minor of the conditional is 0 only by coincidence")
def test_the_minors_of_the_conditional_factorise():
    # Given A and B, the second product is a b times as likely as the first. They predict q and p,
    # so the conditional is (p + q a b) / (1 + a b). Each row is cleared of its denominators.
    ring, p, q, *odds = sympy.ring("p q a0 a1 a2 b0 b1 b2", sympy.ZZ)
    a, b = odds[:3], odds[3:]
    rows = [[(p + q * x * y) * math.prod(1 + x * z for z in b if z != y) for y in b] for x in a]
    differences = math.prod(x - y for side in (a, b) for x, y in combinations(side, 2))
    minor = DomainMatrix(rows, (3, 3), ring.to_domain()).det()
    assert minor == -differences * (q - p) ** 2 * (p + q * math.prod(odds))


@THEOREM.remark("the numerator and the denominator obey the bound, for circuits over 4 bits")
@fewer_examples
@given(structured_circuits(4, signed=False), st.integers(3, 4), st.data())
def test_each_marginal_of_a_prefix_obeys_the_bound(circuit, t, data):
    names = circuit.variables.names
    a = frozenset(data.draw(cuts(names[: t - 1], proper=True)))
    bound = Spaces(circuit).frontier_bound(a)
    for length in (t - 1, t):
        marginal = transform.marginalise(circuit, names[length:])
        assert separation_rank(marginal, a).rank <= bound
