"""The paper's Table 1 as sympy expressions, beside the names that `distance` gives its rows."""

from dataclasses import dataclass, field
from fractions import Fraction

from sympy import Abs, Expr, Rational, S, log, sqrt, symbols

from circuitcheck import distance
from proofs.hardness_of_approximation.distributions import as_circuit

t, M, s, gap = symbols("t M s gap", positive=True)


@dataclass(frozen=True)
class Row:
    """f is k-convex up to M, or from M on if `from_m`.

    Where f has a parameter, `point` gives it a value, and `options` tell `distance` the same.
    """

    measure: str
    f: Expr
    k: Expr
    from_m: bool = False
    point: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)

    def __repr__(self):
        return "-".join([self.measure, *self.options.values()])

    def between(self, p, q):
        return distance(as_circuit(p), as_circuit(q), self.measure, **self.options)

    def f_at(self, ratio):
        return _number(self.f, {t: ratio, **self.point})

    def k_at(self, end):
        return _number(self.k, {M: end, **self.point})

    def k_for(self, p, q):
        """The constant of the shortest interval in the table that holds every ratio P / Q."""
        return self.k_at((p / q).min() if self.from_m else (p / q).max())


def _number(expression, values):
    """Exact if it is rational, and otherwise to 50 digits, where `distance` gives 30."""
    value = S(expression.xreplace({name: Rational(x) for name, x in values.items()}))
    return Fraction(str(value if value.is_Rational else value.evalf(50)))


def _alpha(alpha, at):
    f = 4 * (1 - t ** ((1 + alpha) / 2)) / (1 - alpha**2)
    options = {"alpha": str(alpha.subs(gap, at))}
    return Row("alpha", f, M ** ((alpha - 3) / 2), (alpha - 3).is_positive, {gap: at}, options)


TOTAL_VARIATION = Row("tv", Abs(t - 1) / 2, S.Zero)
KL = Row("kl", t * log(t), 1 / M)
PEARSON = Row("pearson", (t - 1) ** 2, S(2))
NEYMAN = Row("neyman", 1 / t - 1, 2 / M**3)
# The rows whose k is positive. That of the alpha-divergence is here twice, once for each interval.
CURVED = [
    PEARSON,
    KL,
    Row("hellinger", 2 * (1 - sqrt(t)), M ** Rational(-3, 2) / 2),
    Row("reverse-kl", -log(t), 1 / M**2),
    Row("le-cam", (t - 1) ** 2 / (t + 1), 8 / (M + 1) ** 3),
    Row("jensen-shannon", (t + 1) * log(2 / (t + 1)) + t * log(t), 1 / (M * (M + 1))),
    NEYMAN,
    Row(
        "sason",
        (s + t) ** 2 * log(s + t) - (s + 1) ** 2 * log(s + 1),
        2 * log(s + M) + 3,
        from_m=True,
        point={s: Rational(1, 4)},
        options={"s": "1/4"},
    ),
    _alpha(3 - gap, at=Rational(5, 2)),
    _alpha(3 + gap, at=Rational(1)),
]
TABLE_1 = [TOTAL_VARIATION, *CURVED]
