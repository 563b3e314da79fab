"""Pairs of distributions from "On the Hardness of Approximating Distributions".

Each is close in one sense and far apart in another. Their circuits have every structural property.
"""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from circuitcheck.errors import InputError
from circuitcheck.families.arguments import require_count
from circuitcheck.ir.builder import CircuitBuilder, Expression
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from circuitcheck.ir.weights import WeightLike, exact
from circuitcheck.limits import Listener, timed


class Pair(NamedTuple):
    """A distribution `p`, and its approximator `q`."""

    p: Circuit
    q: Circuit


def relative_gap(
    delta: WeightLike = "1/100",
    ratio: WeightLike = 1000,
    n: int = 2,
    *,
    time_limit: float | None = None,
    progress: Listener = None,
) -> Pair:
    """Proposition 3.2: Q gives X1 = 1 a chance `ratio` times smaller than P's `delta`.

    The total variation is delta (1 - 1/ratio). X2 to Xn are fair coins. Cut `A` is X1.
    """
    require_count("n", n)
    chance, factor = exact(delta), exact(ratio)
    if not (0 < chance < 1 and factor >= 1):
        raise InputError("delta must be between 0 and 1, and the ratio at least 1.")
    b = CircuitBuilder(n)
    coins = _coins(b, b.variables.names[1:], time_limit, progress)
    p, q = (b.product([b.bernoulli("X1", x), *coins]) for x in (chance, chance / factor))
    return _pair(b, p, q, "Proposition 3.2")


def conditional_gap(epsilon: WeightLike = "1/100", k: WeightLike = 50) -> Pair:
    """Theorem 5.5: the total variation is below `epsilon`, yet given E = 1, Y is off by k epsilon.

    P(E = 1) is 1 / (k + 1), and Y is a fair coin, so k epsilon may be at most 1/2. Cut `A` is E.
    """
    shift, rarity = exact(epsilon) * exact(k), exact(k)
    if not (rarity > 0 and 0 < shift <= Fraction(1, 2)):
        raise InputError("k and epsilon must be positive, and their product at most 1/2.")
    b = CircuitBuilder(["E", "Y"])
    p, q = (
        b.sum(
            [b.indicator("E", e) * b.bernoulli("Y", Fraction(1, 2) + e * x) for e in (0, 1)],
            [rarity / (rarity + 1), 1 / (rarity + 1)],
        )
        for x in (0, shift)
    )
    return _pair(b, p, q, "Theorem 5.5")


def map_gap(n: int = 8, *, time_limit: float | None = None, progress: Listener = None) -> Pair:
    """Counterexample 1: every MAP value agrees within 2^-n, yet the total variation is 1.

    X1 to Xn are fair coins. Z is always 1 under P, and always 0 under Q. Cut `A` is Z.
    """
    require_count("n", n)
    names = Variables(n).names
    b = CircuitBuilder(["Z", *names])
    coins = _coins(b, names, time_limit, progress)
    p, q = (b.product([b.indicator("Z", value), *coins]) for value in (1, 0))
    return _pair(b, p, q, "Counterexample 1")


def _coins(
    b: CircuitBuilder, names: tuple[str, ...], time_limit: float | None, progress: Listener
) -> list[Expression]:
    with timed(time_limit, progress) as budget:
        return [b.categorical(name, ["1/2", "1/2"]) for name in budget.through("building", names)]


def _pair(b: CircuitBuilder, p: Expression, q: Expression, source: str) -> Pair:
    vtree, cuts = Vtree.right_linear(b.variables), {"A": b.variables.names[:1]}
    return Pair(
        b.build(p, vtree=vtree, cuts=cuts, description=f"The distribution P of {source}."),
        b.build(q, vtree=vtree, cuts=cuts, description=f"The approximator Q of {source}."),
    )
