"""Lemma A.3 and its corollary: across a vtree node, the rank is that of the transfer."""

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
from proofs.search import fails, occurs

LEMMA = Claim(
    "Lemma A.3",
    "A.2",
    Verdict.HOLDS,
    "Across the variables of a vtree node v, the separation rank is the transfer rank r_v, which "
    "is at most d_v.",
    finding="The output must not be zero, which no distribution is. If it is, r_v = 0, and "
    "Definition 2 gives 1.",
    theorems=("lemma_A_3", "rank_bounds_size"),
    proved="For every basis of H_v the functions alpha_i exist, and the rank across v is r_v, "
    "which is at most d_v. The zero function is given rank 0. Also, d_v is at most the number of "
    "the circuit's nodes at v, so a rank bounds the size.",
)
COROLLARY = Claim(
    "Corollary A.3.1",
    "A.2",
    Verdict.HOLDS,
    "If r_v = d_v, the rank across v is d_v, and meets the frontier bound.",
    finding="The converse holds too.",
    theorems=("corollary_A_3_1",),
    proved="The corollary and its converse.",
)
AT_NODES = "every cut", "every vtree node"


def lemma_and_corollary(spaces):
    for v in spaces.children.keys() - {spaces.root}:
        r, d = spaces.transfer_rank(v), spaces.d(v)
        assert max(spaces.sep[v], 1) == r <= d  # Definition 2 counts from 1
        assert (r == d) == (spaces.sep[v] == d == spaces.frontier_bound(v))


@LEMMA.property(DRAWN.replace(*AT_NODES))
@COROLLARY.property(DRAWN.replace(*AT_NODES))
@given(structured_circuits())
def test_the_lemma_and_the_corollary(circuit):
    lemma_and_corollary(Spaces(circuit))


@LEMMA.exhaustive(SMALLEST.replace(*AT_NODES))
@COROLLARY.exhaustive(SMALLEST.replace(*AT_NODES))
def test_the_smallest_cases():
    for spaces in smallest_cases():
        lemma_and_corollary(spaces)


@LEMMA.teeth("the zero function")
def test_the_output_must_not_be_zero():
    b = CircuitBuilder(2)
    spaces = Spaces(b.build(0 * b.indicator("X1") * b.indicator("X2"), vtree=["X1", "X2"]))
    assert spaces.transfer_rank(frozenset(["X1"])) == 0
    assert fails(lemma_and_corollary, spaces)


@COROLLARY.teeth("a transfer that is not of full rank")
def test_the_rank_can_be_below_the_dimension():
    def falls_short(circuit):
        spaces = Spaces(circuit)
        return any(spaces.sep[v] < spaces.d(v) for v in spaces.children[spaces.root])

    assert occurs(structured_circuits(2), falls_short)


@LEMMA.reach("a transfer of full rank 3")
@COROLLARY.reach("a transfer of full rank 3")
def test_the_premise_is_met():
    def is_full(circuit):
        spaces, v = Spaces(circuit), frozenset(["X1"])
        return spaces.transfer_rank(v) == spaces.d(v) == 3

    assert occurs(structured_circuits((3, 3)), is_full)
