"""Proposition 4.4: a d-DNNF that weakly approximates Sauerhoff's S is exponentially large."""

from fractions import Fraction
from itertools import combinations, product

import pytest
from pysat.card import CardEnc
from pysat.formula import IDPool
from pysat.solvers import Solver

from circuitcheck import check_rectangles, families, rectangles, weak_error
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.tables import table
from proofs.hardness_of_approximation.corners import corners, model_counts
from proofs.search import by_profile

PROPOSITION = Claim(
    "Proposition 4.4",
    "4.4",
    Verdict.FINITE_CORE,
    "A d-DNNF that differs from S at no more than 1/4 - 1/poly(n) of the assignments has size "
    "2^Omega(n).",
    finding="It rests on Sauerhoff's lower bound for rectangles, which is cited and not tested. "
    "The step from a d-DNNF to rectangles holds: see Appendix A.2. The paper's margin under 1/4 "
    "is needed: R has size O(n^2), and its error is below 1/4 by less than 2^-n in the range "
    "covered.",
)
BALANCED_CUTS = [((0, 1), (2, 3)), ((0, 2), (1, 3)), ((0, 3), (1, 2))]


def has_a_partition(f, size, errors=0):
    """Whether that many disjoint balanced rectangles on 4 bits come within `errors` of f."""
    pool, points = IDPool(), list(product([0, 1], repeat=4))
    with Solver() as solver:
        for i in range(size):
            solver.add_clause([pool.id(("cut", i, cut)) for cut in BALANCED_CUTS])
            # A rectangle is a set that holds the left of any member with the right of any other.
            for cut, x, y in product(BALANCED_CUTS, points, points):
                crossed = tuple((x if place in cut[0] else y)[place] for place in range(4))
                premises = [("cut", i, cut), (i, x), (i, y)]
                solver.add_clause([*(-pool.id(p) for p in premises), pool.id((i, crossed))])
        for x in points:
            holders, wrong = [pool.id((i, x)) for i in range(size)], pool.id(("wrong", x))
            solver.append_formula([-one, -other] for one, other in combinations(holders, 2))
            solver.append_formula([[*holders, wrong]] if f[x] else [[-h, wrong] for h in holders])
        wrong = [pool.id(("wrong", x)) for x in points]
        solver.append_formula(CardEnc.atmost(wrong, errors, vpool=pool).clauses)
        return solver.solve()


@PROPOSITION.sat("n = 2: S takes two disjoint balanced rectangles, or one if an error is allowed")
@pytest.mark.parametrize(("errors", "fewest"), [(0, 2), (1, 1), (7, 1)])
def test_the_smallest_case_of_the_rectangle_bound(errors, fewest):
    circuit = families.sauerhoff(2, "function")
    assert has_a_partition(table(circuit), fewest, errors)
    assert not has_a_partition(table(circuit), fewest - 1, errors)
    assert rectangles(circuit).count >= fewest


@PROPOSITION.instances(
    "the d-DNNF of S splits into balanced rectangles that hold MC(S) models, for n = 2 and 3, and "
    "in the thorough profile 4"
)
@pytest.mark.parametrize("n", range(2, by_profile(quick=4, thorough=5)))
def test_a_d_dnnf_of_s_gives_a_partition(n):
    circuit = families.sauerhoff(n, "function")
    result = rectangles(circuit)
    assert check_rectangles(result.cover, circuit).partition
    assert result.count <= result.gates
    assert sum(each.models for each in result.rectangles) == model_counts(corners(n))[-1]


@PROPOSITION.teeth("determinism dropped: at most 12 rectangles cover S, for n = 3 and 6")
@pytest.mark.parametrize("n", [3, 6])
def test_a_cover_is_small(n):
    # Each of the two diagrams has at most 6 states at a place.
    result = rectangles(families.sauerhoff(n, "sum"))
    assert not result.partition
    assert result.count <= 12


@PROPOSITION.teeth("an error of 1/4 allowed: R meets it, for n = 2 to 7")
def test_the_constant_cannot_be_a_quarter():
    for n in range(2, 8):
        r, _, _, s = model_counts(corners(n))
        assert 0 < Fraction(1, 4) - Fraction(s - r, 2 ** (n * n)) < Fraction(1, 2**n)
        if n <= 3:
            assert weak_error(*(families.sauerhoff(n, x) for x in ("rows", "sum"))).errors == s - r
