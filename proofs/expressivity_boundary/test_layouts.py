"""Appendix B.1: the two layouts, and the mask that hides future tokens."""

from itertools import permutations

import pytest
from pysat.card import CardEnc
from pysat.formula import IDPool
from pysat.solvers import Solver

from circuitcheck import families
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.spaces import children_in

MASK = Claim(
    "Appendix B.1, layouts and mask",
    "B.1",
    Verdict.HOLDS,
    "A layout pi takes tree positions to tokens. The shifted-induction one makes each token a "
    "sibling of its copy. In that layout and the standard one, the positions p with pi^-1(p) >= t "
    "hold just the tokens that are still to come at step t.",
    finding="The appendix gives the mask for these two layouts, and it is right for both.",
    note="Both layouts are their own inverses, and the mask is right just for such permutations. "
    "To carry it over to another layout, test pi(p) >= t.",
)


def shifted_induction(length):
    half = length // 2
    reversals = [int(f"{k:0{half.bit_length() - 1}b}"[::-1], 2) for k in range(half)]
    return [token for r in reversals for token in (r, half + r)]


def visible_tokens(pi, t):
    """The tokens that the paper's mask leaves at step t. They ought to be 0 to t - 1."""
    return {pi[p] for p in range(len(pi)) if pi.index(p) < t}


def mask_is_right(pi):
    return all(visible_tokens(pi, t) == set(range(t)) for t in range(len(pi)))


@MASK.teeth("a layout that is not the paper's: pi = (1, 2, 0, 3) shows token 2 too early")
def test_another_layout_can_leak_the_future():
    assert not mask_is_right((1, 2, 0, 3))
    assert visible_tokens((1, 2, 0, 3), 1) == {2}
    assert visible_tokens((1, 2, 0, 3), 2) == {0, 2}


@MASK.remark("the mask is right just for involutions, among all permutations of up to 6 tokens")
def test_the_mask_is_right_just_for_involutions():
    for pi in (pi for length in range(1, 7) for pi in permutations(range(length))):
        assert mask_is_right(pi) == all(pi[pi[p]] == p for p in range(len(pi)))


@MASK.instances("both layouts, as `families.tree` builds them, for N = 2, 4, ..., 64")
@pytest.mark.parametrize("length", [2, 4, 8, 16, 32, 64])
def test_the_papers_layouts_pair_the_copies_and_are_masked_rightly(length):
    half = length // 2
    for layout, pi, pairs in (
        ("standard", [*range(length)], [(2 * i, 2 * i + 1) for i in range(half)]),
        ("shifted-induction", shifted_induction(length), [(i, half + i) for i in range(half)]),
    ):
        tree = families.tree(length, 1, layout=layout)
        names = tree.variables.names
        assert tree.vtree.leaves == tuple(names[token] for token in pi)
        assert all(frozenset([names[i], names[j]]) in children_in(tree.vtree) for i, j in pairs)
        assert mask_is_right(pi)


def masks_agree_without_an_involution(length, steps):
    """Whether some pi other than an involution has pi(p) >= t just when pi^-1(p) >= t."""
    pool, places = IDPool(), range(length)
    maps = [[pool.id((p, token)) for token in places] for p in places]
    inverse = list(zip(*maps, strict=True))
    clauses = [c for line in maps + inverse for c in CardEnc.equals(list(line), vpool=pool).clauses]
    for p in places:
        for t in steps:
            clauses += [[-x, *inverse[p][t:]] for x in maps[p][t:]]
            clauses += [[-x, *maps[p][t:]] for x in inverse[p][t:]]
    witnesses = {pool.id(("witness", p, q)): (p, q) for p in places for q in places}
    for witness, (p, q) in witnesses.items():
        clauses += [[-witness, maps[p][q]], [-witness, -maps[q][p]]]
    with Solver("cadical153", [*clauses, list(witnesses)]) as solver:
        return solver.solve()


@MASK.remark("by SAT at N = 16, the two masks agree for no permutation but an involution")
def test_agreement_forces_an_involution():
    assert not masks_agree_without_an_involution(16, range(16))


@MASK.remark("agreement at only the first 12 of those steps does not force an involution")
def test_agreement_at_some_steps_does_not():
    assert masks_agree_without_an_involution(16, range(12))
