"""Lemma A.1: how the inductive rank R_A grows up the vtree."""

from functools import cache
from itertools import combinations, count, product

import numpy as np
from flint import fmpz_mat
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
from proofs.expressivity_boundary.tables import rank, unfolded
from proofs.search import fails, fewer_examples, occurs

LEMMA = Claim(
    "Lemma A.1",
    "A.2",
    Verdict.HOLDS,
    "R_A(v) is at most d_v at a vtree node inside A, is 1 at one inside B, and is at most the "
    "product of its children's at a mixed one.",
    finding="It rests on smoothness, which Section 5 assumes, and on no node being zero. Other "
    "structured circuits, such as SDDs, obey it once every H_v is made to hold the constants.",
    theorems=("R_is_least", "lemma_A_1", "lemma_A_1_smoothness_counterexample"),
    proved="All three cases, with the paper's H_v and R_A(v), for smooth circuits with weights "
    "from any field. Case 1 is an equality, and case 2 needs d_v > 0. Without smoothness, X1 + X2 "
    "has one node at each leaf and rank 2; the form with constants in each H_v is left to the "
    "tests.",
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


def functions_of_the_proof(spaces, v, a):
    """The phi_i that the paper's proof picks at v. They read only v's variables in A."""
    if v <= a:
        return spaces.basis(v)
    if not v & a:
        return [np.ones([1] * len(spaces.root), object)]
    left, right = (functions_of_the_proof(spaces, child, a) for child in spaces.children[v])
    return [x * y for x in left for y in right]


def the_proofs_functions_suffice(spaces):
    """Each f in H_v is a sum of phi_i alpha_i, as it is a combination of them at each x_B."""
    for a, v in product(spaces.cuts, spaces.children):
        phi = np.array([f.ravel() for f in functions_of_the_proof(spaces, v, a)]).T
        assert rank(np.hstack([phi, spaces.slices(v, a)])) == phi.shape[1]


@LEMMA.property(DRAWN)
@given(structured_circuits())
def test_the_lemma(circuit):
    lemma_a1(Spaces(circuit))


@LEMMA.exhaustive(SMALLEST)
@LEMMA.exhaustive("the functions that the proof picks express all of H_v, at " + SMALLEST)
def test_the_smallest_cases():
    for spaces in smallest_cases():
        lemma_a1(spaces)
        the_proofs_functions_suffice(spaces)


@cache
def fewest_functions(slices):
    """The fewest functions with values 0 and 1 of which each of the slices is a combination."""
    candidates = list(filter(any, product([0, 1], repeat=len(slices[0]))))
    choices = (phi for size in count(1) for phi in combinations(candidates, size))
    return next(
        len(phi) for phi in choices if fmpz_mat([*phi, *slices]).rank() == fmpz_mat(phi).rank()
    )


@LEMMA.exhaustive("R_A(v) is the least R of its definition, by a search for phi, at " + SMALLEST)
def test_the_inductive_rank_meets_its_definition():
    # The slices have values 0 and 1, and some of them span the rest, so other values cannot help.
    found = set()
    for spaces in smallest_cases():
        for a, v in product(spaces.cuts, spaces.children):
            axes = sorted(map(spaces.circuit.variables.index, v & a))
            slices = {tuple(map(int, x)) for f in spaces.exports[v] for x in unfolded(f, axes).T}
            found.add(fewest := fewest_functions(tuple(sorted(slices))))
            assert spaces.inductive_rank(v, a) == fewest
    assert found == {1, 2, 3, 4}


@LEMMA.teeth("d_v - 1 inside A: three different leaves of one bit have d_v = R_A(v) = 2")
def test_the_dimension_is_needed_inside_a():
    b, x1 = CircuitBuilder(2), frozenset(["X1"])
    terms = [b.bernoulli("X1", p) * b.bernoulli("X2", p) for p in ("1/5", "1/3", "1/2")]
    spaces = Spaces(b.build(b.sum(terms) / 3, vtree=["X1", "X2"]))
    assert (spaces.width(x1), spaces.d(x1), spaces.inductive_rank(x1, x1)) == (3, 2, 2)


@LEMMA.teeth("without smoothness, X1 + X2 has one node at each leaf, and R_A = 2 above them")
def test_it_needs_smoothness():
    b = CircuitBuilder(2)
    spaces = Spaces(b.build((b.indicator("X1") + b.indicator("X2")) / 2, vtree=["X1", "X2"]))
    assert [spaces.d(leaf) for leaf in spaces.children[spaces.root]] == [1, 1]
    assert spaces.inductive_rank(spaces.root, {"X1"}) == 2
    assert fails(lemma_a1, spaces)
    assert fails(the_proofs_functions_suffice, spaces)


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
