from fractions import Fraction

import pytest
import sympy
from hypothesis import given, strategies as st

import circuitcheck as cc

p, q = sympy.symbols("p q")


def weight(given, parameters=("p", "q")):
    b = cc.CircuitBuilder(["x"], parameters)
    return b.build(b.categorical("x", [given, 1])).root.weights[0]


OPERATIONS = {"+": sympy.Add, "-": lambda x, y: x - y, "*": sympy.Mul}
expressions = st.recursive(
    st.sampled_from([("p", p), ("q", q), ("0.1", sympy.Rational(1, 10)), ("3", sympy.Integer(3))]),
    lambda parts: st.one_of(
        st.builds(
            lambda sign, x, y: (f"({x[0]} {sign} {y[0]})", OPERATIONS[sign](x[1], y[1])),
            st.sampled_from(list(OPERATIONS)),
            parts,
            parts,
        ),
        st.builds(lambda x, n: (f"(-{x[0]}^{n}/7)", -(x[1] ** n) / 7), parts, st.integers(0, 2)),
    ),
    max_leaves=8,
)


@given(expressions)
def test_text_and_sympy_mean_the_same_and_survive_files(tmp_path, case):
    text, expression = case
    assert weight(text) == weight(expression) == sympy.expand(expression)
    b = cc.CircuitBuilder(["x"], ["q", "unused", "p"])
    circuit = b.build(text * b.indicator("x") - b.bernoulli("x", expression))
    for name in ("c.json", "c.npz"):
        cc.save(circuit, tmp_path / name)
        assert cc.load(tmp_path / name) == circuit
    assert circuit.parameters == ("q", "unused", "p")


def test_every_name_is_a_plain_symbol():
    names = ["E", "I", "pi", "lambda", "S", "N", "\N{MICRO SIGN}", "inf", "e5"]
    assert weight(" + ".join(names), names) == sum(map(sympy.Symbol, names))
    assert weight(sympy.Symbol("p", positive=True) - p) == 0
    assert weight("p*(1 - p) + p*p - p") == 0 and weight("2**3**2 / 4") == Fraction(128)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 - r", "column 5: the parameter 'r' is not declared"),
        ("1 - P", "Did you mean 'p'"),
        ("2p", "column 2: expected an operator"),
        ("1/p", "only be divided by a number"),
        ("p/(1 - 1)", "divides by zero"),
        ("p^q", "an exponent must be"),
        ("p^-1", "an exponent must be"),
        ("p**1000000000", "the degree of a weight may be at most 256"),
        ("((p^16)^16)^2", "the degree of a weight"),
        ("9**9**9", "bits in a coefficient"),
        ("(1 + p + q)**200", "at most"),
        ("p * 1e999999999", "digits"),
        ("(" * 5_000 + "p", "may nest only"),
        ("__import__('os')", "unexpected character|not declared"),
        ("nan", "not a finite number"),
        (sympy.sin(p), "must be a polynomial"),
        (1 / p, "must be a polynomial"),
        (p**10**9, "the degree of a weight"),
    ],
    ids=lambda case: str(case)[:20],
)
def test_refusals(text, message):
    with pytest.raises(cc.InputError, match=message):
        weight(text)


def test_long_sums_and_runs_of_signs_need_no_stack():
    assert weight("+".join(["p"] * 5_000)) == 5_000 * p
    assert weight("-" * 10_001 + "q") == -q
