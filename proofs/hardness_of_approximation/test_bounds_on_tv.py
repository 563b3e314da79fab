"""Section 2.2: Pinsker's inequality, and the like for any k-convex divergence."""

from fractions import Fraction
from itertools import permutations, product

from hypothesis import given, strategies as st
from sympy import factor, log, symbols

from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import DRAWN, exactly, grid, pairs, tv
from proofs.hardness_of_approximation.divergences import CURVED, KL, NEYMAN, PEARSON
from proofs.search import by_profile, occurs

STRICT_SIGN = (
    "The paper quotes this known bound with a strict sign. We read that as <=, since both sides "
    "are 0 at P = Q, and no later result needs more."
)
PINSKER = Claim(
    "Pinsker's inequality",
    "2.2",
    Verdict.HOLDS,
    "TV(P, Q) is at most sqrt(KL(P || Q) / 2).",
    reading=STRICT_SIGN,
)
CONVEX = Claim(
    "Bound by a k-convex divergence",
    "2.2",
    Verdict.HOLDS,
    "TV(P, Q)^2 is at most D_f(P || Q) / k, for a divergence that is k-convex between P and Q.",
    reading=STRICT_SIGN
    + " Definition 2.7 makes k-convexity relative to an interval, which we take "
    "to hold every ratio P(x) / Q(x). As the bound divides by k, k is positive.",
    finding="It holds with a factor of 2 to spare: TV^2 <= D_f / 2k, which Pearson's divergence "
    "attains. Irrational values are compared to 30 digits.",
    theorems=("tv_bound_by_divergence",),
    proved="TV^2 <= D_f / 2k, for k > 0 and any f that meets Definition 2.7 on a convex set that "
    "holds every ratio P(x) / Q(x). The example attains it with Pearson's divergence. That the "
    "other rows of Table 1 meet the definition is left to the tests.",
)
FAIR, BENT = exactly("1/2", "1/2"), exactly("1/4", "3/4")
CLOSE = pairs([(2,)], within="1/50", positive=True)
STEPS = by_profile(quick=4, thorough=8)


def pinsker(p, q, constant=2):
    return constant * tv(p, q) ** 2 <= KL.between(p, q).upper


def convex_bound(row, p, q, constant=2):
    return constant * row.k_for(p, q) * tv(p, q) ** 2 <= row.between(p, q).upper


@PINSKER.teeth("a strict sign, at P = Q")
@CONVEX.teeth("a strict sign, at P = Q")
def test_neither_inequality_is_strict():
    for row in CURVED:
        assert row.between(FAIR, FAIR).upper == 0 == tv(FAIR, FAIR)


@PINSKER.property(f"{DRAWN}, with zeros")
@given(pairs())
def test_pinskers_inequality(pair):
    assert pinsker(*pair)


@PINSKER.exhaustive("one bit, with chances in quarters, or in the thorough profile eighths")
def test_pinskers_inequality_on_a_grid():
    assert all(pinsker(p, q) for p, q in product(grid((2,), STEPS), repeat=2))


@PINSKER.sympy("any two biased bits: KL - 2 TV^2 is 0 at q = p, and rises on either side")
def test_pinskers_inequality_for_a_bit():
    p, q = symbols("p q", positive=True)
    slack = p * log(p / q) + (1 - p) * log((1 - p) / (1 - q)) - 2 * (p - q) ** 2
    assert slack.subs(q, p) == 0
    assert factor(slack.diff(q) - (q - p) * (1 - 2 * q) ** 2 / (q * (1 - q))) == 0


@PINSKER.teeth("2.001 in place of 2, near a fair coin")
def test_pinskers_constant_is_sharp():
    assert not pinsker(exactly("0.51", "0.49"), FAIR, Fraction("2.001"))


@PINSKER.reach("a drawn pair within a tenth of the bound")
def test_drawn_pairs_come_near_pinskers_bound():
    assert occurs(CLOSE, lambda pair: not pinsker(*pair, Fraction("2.2")))


@CONVEX.teeth("ratios outside the interval: Neyman's M = 1/2, on (1/2, 1/2) and (1/4, 3/4)")
def test_the_ratios_must_lie_in_the_interval():
    k = NEYMAN.k_at(Fraction(1, 2))
    assert tv(FAIR, BENT) ** 2 == Fraction(1, 16)
    assert NEYMAN.between(FAIR, BENT).value / k == Fraction(1, 64)


@CONVEX.teeth("the same pair, with Pearson's f made straight outside [0.99, 1.01]")
def test_an_interval_around_one_is_not_enough():
    reach, k = Fraction(1, 100), 2

    def f(t):
        return (t - 1) ** 2 if abs(t - 1) <= reach else reach * (2 * abs(t - 1) - reach)

    assert tv(FAIR, BENT) ** 2 > sum(BENT * [*map(f, FAIR / BENT)]) / k


@CONVEX.property(f"the nine rows of Table 1 with k > 0, on positive {DRAWN}")
@given(st.sampled_from(CURVED), pairs(positive=True))
def test_the_convex_bound(row, pair):
    assert convex_bound(row, *pair)


@CONVEX.exhaustive("those rows on one bit, with positive chances in quarters or eighths")
def test_the_convex_bound_on_a_grid():
    positive = [p for p in grid((2,), STEPS) if p.all()]
    assert all(convex_bound(row, *pair) for row in CURVED for pair in permutations(positive, 2))


@CONVEX.sympy("Pearson's divergence is at least 4 TV^2, on any two bits")
def test_the_bound_for_pearsons_divergence():
    p, q = symbols("p q")
    pearson = (p - q) ** 2 / q + (p - q) ** 2 / (1 - q)
    assert factor(pearson - 4 * (p - q) ** 2 - (p - q) ** 2 * (1 - 2 * q) ** 2 / (q - q**2)) == 0


@CONVEX.teeth("2.001 k in place of 2k, for Pearson's divergence from a fair coin")
def test_the_convex_bound_is_sharp():
    assert convex_bound(PEARSON, BENT, FAIR)
    assert not convex_bound(PEARSON, BENT, FAIR, Fraction("2.001"))


@CONVEX.reach("a drawn pair within a tenth of the bound, for KL")
def test_drawn_pairs_come_near_the_convex_bound():
    assert occurs(CLOSE, lambda pair: not convex_bound(KL, *pair, Fraction("2.2")))
