"""Lemma A.1: how the inductive rank R_A grows up the vtree."""

from hypothesis import given

from circuitcheck import CircuitBuilder
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import (
    DRAWN,
    SMALLEST,
    Spaces,
    smallest_cases,
    structured_circuits,
)
from proofs.search import fails, fewer_examples, occurs

LEMMA = Claim(
    "Lemma A.1",
    "A.2",
    Verdict.HOLDS,
    "R_A(v) is at most d_v at a vtree node inside A, is 1 at one inside B, and is at most the "
    "product of its children's at a mixed one.",
    finding="It rests on smoothness, which Section 5 assumes, and on no node being zero. Other "
    "structured circuits, such as SDDs, obey it once every H_v is made to hold the constants.",
)


def lemma_a1(spaces):
    inductive_rank = spaces.inductive_rank
    for a in spaces.cuts:
        for v, children in spaces.children.items():
            if v <= a:
                assert inductive_rank(v, a) <= spaces.d(v)
            elif not v & a:
                assert inductive_rank(v, a) == 1
            else:
                left, right = children
                assert inductive_rank(v, a) <= inductive_rank(left, a) * inductive_rank(right, a)


@LEMMA.property(DRAWN)
@given(structured_circuits())
def test_the_lemma(circuit):
    lemma_a1(Spaces(circuit))


@LEMMA.exhaustive(SMALLEST)
def test_the_smallest_cases():
    for spaces in smallest_cases():
        lemma_a1(spaces)


@LEMMA.teeth("without smoothness, X1 + X2 has one node at each leaf, and R_A = 2 above them")
def test_it_needs_smoothness():
    b = CircuitBuilder(2)
    spaces = Spaces(b.build((b.indicator("X1") + b.indicator("X2")) / 2, vtree=["X1", "X2"]))
    assert [spaces.d(leaf) for leaf in spaces.children[spaces.root]] == [1, 1]
    assert spaces.inductive_rank(spaces.root, {"X1"}) == 2
    assert fails(lemma_a1, spaces)


@LEMMA.property("the same without smoothness or normalisation, with the constants in each H_v")
@fewer_examples
@given(structured_circuits(smooth=False, normalised=False))
def test_the_constants_stand_in_for_smoothness(circuit):
    lemma_a1(Spaces(circuit, constants=True))


@LEMMA.reach("a mixed node at which two ranks above 1 multiply exactly")
def test_the_product_is_attained():
    def multiplies(circuit):
        spaces, a = Spaces(circuit), {"X1", "X3"}
        left, right = (spaces.inductive_rank(v, a) for v in spaces.children[spaces.root])
        return min(left, right) > 1 and spaces.inductive_rank(spaces.root, a) == left * right

    assert occurs(structured_circuits(4, vtree=[["X1", "X2"], ["X3", "X4"]]), multiplies)
