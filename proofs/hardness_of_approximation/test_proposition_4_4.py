"""Proposition 4.4: a d-DNNF that weakly approximates Sauerhoff's S is exponentially large."""

from fractions import Fraction
from itertools import combinations, count, product

import numpy as np
import pytest
from pysat.card import CardEnc
from pysat.formula import IDPool
from pysat.solvers import Solver

from circuitcheck import (
    check_rectangles,
    families,
    load,
    lower_bounds,
    rectangles,
    save,
    table,
    verify,
    weak_error,
)
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation import weighing
from proofs.hardness_of_approximation.corners import corners, model_counts
from proofs.search import by_profile

PROPOSITION = Claim(
    "Proposition 4.4",
    "4.4",
    Verdict.FINITE_CORE,
    "A d-DNNF that differs from S at no more than 1/4 - 1/poly(n) of the assignments has size "
    "2^Omega(n).",
    finding="It rests on Sauerhoff's lower bound for balanced rectangles, which is cited, and is "
    "tested for n = 2 and 3 only. At n = 3 it takes 4 rectangles to cover S, where 2 partition R. "
    "One, two and three disjoint rectangles differ from S at no fewer than 160, 56 and 20 of the "
    "512 assignments. So an error of 1/4 takes just two, and these sizes say nothing about growth. "
    "The step from a d-DNNF to rectangles holds: see Appendix A.2. The paper's margin under 1/4 "
    "is needed: R has size O(n^2), and its error is below 1/4 by less than 2^-n in the range "
    "covered.",
    note="Each rectangle must be allowed its own cut, as it is in the paper. The least rank or "
    "partition number over the balanced cuts is no lower bound on their number.",
    theorems=("proposition_4_4",),
    proved="It follows from Sauerhoff's bound on rectangles, which is a premise and is not proved.",
)
BALANCED_CUTS = [((0, 1), (2, 3)), ((0, 2), (1, 3)), ((0, 3), (1, 2))]
NO_HURRY = 3600  # each search below ends when its bounds meet, however slow the machine


def has_rectangles(f, size, errors=0, *, disjoint=True):
    """Whether the union of that many balanced rectangles on 4 bits comes within `errors` of f."""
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
            if disjoint:
                solver.append_formula([-one, -other] for one, other in combinations(holders, 2))
            solver.append_formula([[*holders, wrong]] if f[x] else [[-h, wrong] for h in holders])
        wrong = [pool.id(("wrong", x)) for x in points]
        solver.append_formula(CardEnc.atmost(wrong, errors, vpool=pool).clauses)
        return solver.solve()


def fewest_rectangles(f, errors=0, *, disjoint=True):
    return next(size for size in count() if has_rectangles(f, size, errors, disjoint=disjoint))


def closed(function, measure, **options):
    """A measure's value from `lower_bounds`, which is for any partition unless a cut is given."""
    options |= {"any_partition": "cut" not in options, "time_limit": NO_HURRY}
    bounds = getattr(lower_bounds(function, measures=measure, **options), measure)
    assert bounds.lower == bounds.upper
    return bounds.lower


def models_of(n, part="function"):
    return table(families.sauerhoff(n, part)).astype(bool)


@PROPOSITION.sat("n = 2: S takes two disjoint balanced rectangles, or one if an error is allowed")
@pytest.mark.parametrize(("errors", "fewest"), [(0, 2), (1, 1), (7, 1)])
def test_the_smallest_case_of_the_rectangle_bound(errors, fewest):
    assert fewest_rectangles(models_of(2), errors) == fewest


@PROPOSITION.sat(
    "n = 2: `lower_bounds` finds the same cover and partition numbers as a plain encoding, for S "
    "and for each function at one error from it"
)
@pytest.mark.parametrize("measure", ["cover", "partition"])
def test_lower_bounds_matches_the_plain_encoding(measure):
    s = models_of(2).astype(int)
    neighbours = [s ^ error.reshape(s.shape) for error in np.eye(s.size, dtype=int)]
    for f in [s, *neighbours]:
        assert closed(f, measure) == fewest_rectangles(f, disjoint=measure == "partition")


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    """The bounds on the cover number of S for n = 3, their certificate, and the circuit's file."""
    folder = tmp_path_factory.mktemp("sauerhoff")
    certificate, model = folder / "certificate.json", folder / "s.json"
    save(families.sauerhoff(3, "function"), model)
    result = lower_bounds(
        load(model),
        any_partition=True,
        measures="cover",
        certificate=certificate,
        time_limit=NO_HURRY,
    )
    return result, certificate, model


@PROPOSITION.instances(
    "n = 3: the fewest balanced rectangles that cover S are 4, with a certificate that verifies, "
    "and R and C are each a partition into 2"
)
def test_s_takes_twice_as_many_rectangles_as_r(certified):
    result, certificate, model = certified
    assert (result.cover.lower, result.cover.upper) == (4, 4)
    assert result.partition.lower >= 4
    verification = verify(certificate, model, time_limit=NO_HURRY)
    assert verification.valid
    assert "the cover number for any balanced partition is 4" in verification.confirmed
    for part in ("rows", "columns"):
        assert closed(families.sauerhoff(3, part), "partition") == 2


@PROPOSITION.exhaustive(
    "n = 3, with errors on one side: `lower_bounds` weighs the models so that each balanced "
    "rectangle inside S holds less than a third. So k of them, disjoint or not, miss more than "
    "1 - k/3 of the weight"
)
def test_an_approximation_from_inside_misses_weight(certified):
    witness = certified[0].cover.lower_witness
    total = sum(witness["weights"])
    # A rectangle with an assignment outside S then weighs less than the empty one.
    weights = np.where(models_of(3), 0, -total - 1)
    np.add.at(weights, tuple(np.transpose(witness["cells"])), witness["weights"])
    assert weights[models_of(3)].sum() == total
    assert abs(weights).sum() < 2**31  # so int32, which is twice as fast, is exact
    assert weighing.heaviest_weight(weights.ravel().astype(np.int32)) == witness["heaviest"]
    assert 3 * witness["heaviest"] < total


@PROPOSITION.exhaustive(
    "n = 3, with errors on both sides: weights of either sign, checked in integers against every "
    "balanced rectangle, force 160 errors on one rectangle and 20 on three, and in the thorough "
    "profile 56 on two"
)
@pytest.mark.parametrize("size", by_profile(quick=[1, 3], thorough=[1, 2, 3]))
def test_few_rectangles_make_many_errors(size):
    s = models_of(3).ravel()
    errors = weighing.errors_forced(s, size, weighing.best_weights(s, size))
    assert errors == {1: 160, 2: 56, 3: 20}[size]


@PROPOSITION.teeth("161 errors at n = 3: one rectangle makes just 160, and the two of R make 96")
def test_approximations_that_make_few_errors():
    s, rectangle = models_of(3).ravel(), np.zeros(512, bool)
    rectangle[weighing.heaviest_rectangle(np.where(s, 1, -1), side=(0, 1, 2))] = True
    assert closed(rectangle.reshape((2,) * 9).astype(int), "partition") == 1
    assert (rectangle != s).sum() == 160
    assert (models_of(3, "rows").ravel() != s).sum() == 96


@PROPOSITION.remark(
    "a function of 4 bits that is two disjoint rectangles on different cuts, and has a rank and a "
    "partition number of at least 3 across every balanced cut"
)
def test_the_best_single_cut_is_no_lower_bound():
    a, b, c, d = np.indices((2,) * 4)
    f = (a * b) * (c ^ d) + ((1 - a) * c) * (b ^ d)
    for measure in ("rank", "partition"):
        assert min(closed(f, measure, cut=cut) for cut in ("1,2", "1,3", "1,4")) == 3
    result = lower_bounds(f, any_partition=True, measures="rank,partition", time_limit=NO_HURRY)
    assert result.rank.upper == result.partition.upper == fewest_rectangles(f) == 2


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
