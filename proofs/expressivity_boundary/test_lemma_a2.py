"""Lemma A.2: the frontier product bounds the separation rank of a circuit's output."""

from hypothesis import given, strategies as st

from circuitcheck import separation_rank
from circuitcheck.strategies import cuts
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import (
    DRAWN,
    SMALLEST,
    Spaces,
    smallest_cases,
    structured_circuits,
)
from proofs.search import fails, occurs

LEMMA = Claim(
    "Lemma A.2",
    "A.2",
    Verdict.HOLDS,
    "Across any cut, the output of a structured circuit has rank at most the product of d_v over "
    "either side's frontier.",
    finding="The output is the joint distribution. Theorem 1's entry has a remark on conditionals.",
    theorems=("lemma_A_2",),
    proved="The bound by both frontiers, for every cut of every smooth, structured circuit.",
)
TWO_PAIRS = [["X1", "X2"], ["X3", "X4"]]


def lemma_a2(spaces):
    for a in spaces.cuts:
        assert spaces.sep[a] <= spaces.frontier_bound(a)


@LEMMA.property(DRAWN)
@given(structured_circuits(), st.data())
def test_the_lemma_and_the_bound_that_circuitcheck_reports(circuit, data):
    spaces = Spaces(circuit)
    lemma_a2(spaces)
    # circuitcheck counts what is exported and does not rank it, so its bound may be the weaker.
    a = frozenset(data.draw(cuts(circuit.variables, proper=True)))
    result = separation_rank(circuit, a)
    assert result.rank == spaces.sep[a]
    assert result.frontier_bound >= spaces.frontier_bound(a)


@LEMMA.exhaustive(SMALLEST)
def test_the_smallest_cases():
    for spaces in smallest_cases():
        lemma_a2(spaces)


@LEMMA.teeth("smoothness dropped")
def test_it_needs_smoothness():
    def breaks_it(circuit):
        spaces = Spaces(circuit)
        return all(map(spaces.d, spaces.children)) and fails(lemma_a2, spaces)

    assert occurs(structured_circuits(2, smooth=False), breaks_it)


@LEMMA.teeth("the largest d_v in place of their product")
@LEMMA.reach("a rank that meets the product over a frontier of two nodes")
def test_the_whole_product_is_needed():
    def needs_it(circuit):
        spaces, a = Spaces(circuit), frozenset(["X1", "X3"])
        return spaces.sep[a] == spaces.frontier_bound(a) > max(map(spaces.d, spaces.children))

    assert occurs(structured_circuits(4, vtree=TWO_PAIRS), needs_it)
