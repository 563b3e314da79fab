"""Proposition 2: no polynomial algorithm moves every structured circuit to another vtree."""

from itertools import permutations

import pytest
from pysat.formula import IDPool
from pysat.solvers import Solver

from circuitcheck import Vtree, check, compile, families
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import ranks_at_nodes

PROPOSITION = Claim(
    "Proposition 2",
    "A.4",
    Verdict.FINITE_CORE,
    "Unless FP = #P, no polynomial-time algorithm turns every structured, deterministic circuit "
    "into one of polynomial size on a given vtree.",
    finding="Equality of two n-bit inputs has a deterministic circuit of linear size that reads "
    "them interleaved. On the vtree that reads one input first, it has rank 2^n at a node, and so "
    "by Lemma A.3 needs that many nodes. The hardness result that the proof cites is not tested. "
    "So the output alone is of exponential size, and the assumption on FP is not needed.",
    theorems=("equality_rank", "proposition_2_split", "proposition_2_interleaved"),
    proved="For every n, equality needs 2^n products, so a smooth circuit has 2^n nodes at a "
    "vtree node that holds one input. Interleaved, it has a deterministic circuit of at most 8n "
    "nodes, and rank at most 2 at each node. Running times are not modelled.",
)


def split_vtree(n):
    return Vtree([[f"{side}{i}" for i in range(1, n + 1)] for side in "XY"])


@PROPOSITION.instances("equality, n = 1 to 5: rank 2 at most if interleaved, and 2^n if split")
@pytest.mark.parametrize("n", range(1, 6))
def test_equality_is_small_on_one_vtree_and_of_full_rank_on_another(n):
    circuit = families.equality(n)
    verdicts = check(circuit)
    assert verdicts.deterministic and verdicts.respects_vtree
    assert len(circuit.nodes) <= 12 * n
    assert max(ranks_at_nodes(circuit, circuit.vtree)) == 2
    assert max(ranks_at_nodes(circuit, split_vtree(n))) == 2**n


@PROPOSITION.instances("restructuring it, n = 2 to 5, gives 2^n nodes over the first input")
@pytest.mark.parametrize("n", range(2, 6))
def test_restructuring_pays_the_rank(n):
    moved = compile(families.equality(n), vtree=split_vtree(n))
    first = set(moved.variables.names[:n])
    assert sum(node.scope == first for node in moved.nodes) >= 2**n


def rectangles_cover_equality(n, count):
    """Whether `count` sets S x T, none holding an unequal pair, hold all equal pairs."""
    name, inputs = IDPool().id, range(2**n)
    clauses = [[name(("holds", r, x)) for r in range(count)] for x in inputs]
    for r in range(count):
        clauses += [[-name(("holds", r, x)), name((side, r, x))] for x in inputs for side in "ST"]
        clauses += [[-name(("S", r, x)), -name(("T", r, y))] for x, y in permutations(inputs, 2)]
    with Solver("cadical153", clauses) as solver:
        return solver.solve()


@PROPOSITION.sat("no 2^n - 1 non-negative products even have equality's support, n = 1 to 3")
@pytest.mark.parametrize("n", [1, 2, 3])
def test_fewer_rectangles_do_not_cover_equality(n):
    assert not rectangles_cover_equality(n, 2**n - 1)


@PROPOSITION.teeth("2^n products do; and parity has rank 2 on the split vtree too")
def test_the_bound_is_sharp_and_special_to_the_function():
    assert rectangles_cover_equality(3, 2**3)
    halves = Vtree([["X1", "X3", "X5"], ["X2", "X4", "X6"]])
    assert max(ranks_at_nodes(families.parity(6), halves)) == 2
