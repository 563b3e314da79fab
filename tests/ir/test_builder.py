"""The builder, and the circuits, variables and vtrees that it makes."""

from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

from circuitcheck import CircuitBuilder, InputError, LimitError, Variables, Vtree
from circuitcheck.ir.selection import select
from circuitcheck.ir.weights import WeightPool, exact
from tests import oracles, strategies

_expressions = st.recursive(
    st.sampled_from(["x", "y", 2, Fraction(-1, 3), 0]),
    lambda inner: st.tuples(st.sampled_from("+-*"), inner, inner),
)


def compute(tree, leaves):
    if not isinstance(tree, tuple):
        return leaves.get(tree, tree)
    left, right = compute(tree[1], leaves), compute(tree[2], leaves)
    return left + right if tree[0] == "+" else left - right if tree[0] == "-" else left * right


@given(_expressions)
def test_operators_compute_what_they_do_on_numbers(tree):
    b, x, y = CircuitBuilder({"x": 2, "y": 3}), [2, 5], [7, 0, -3]
    leaves = {"x": b.categorical("x", x), "y": b.categorical("y", y)}
    circuit = b.build(b.constant(1) * compute(tree, leaves))
    assert oracles.table(circuit) == [compute(tree, {"x": u, "y": v}) for u in x for v in y]


def test_a_run_of_additions_is_one_sum_but_a_shared_sum_stays_shared():
    b = CircuitBuilder({"x": 3})
    x = [b.indicator("x", value) for value in range(3)]
    assert b.build(x[0] + 2 * x[1] - x[2]).root.weights == (1, 2, -1)
    shared = x[0] + x[1]
    assert len(b.build(shared + shared * x[2]).nodes) == 6


def test_a_hundred_thousand_levels_need_no_recursion():
    b = CircuitBuilder(1)
    node = b.indicator("X1")
    for _ in range(100_000):
        node = b.sum([node])
    assert b.build(node).root.scope == {"X1"}


def test_a_circuit_cannot_be_changed():
    b = CircuitBuilder(1)
    circuit = b.build(b.indicator("X1"), metadata={"runs": [1]}, cuts={"A": ["X1"]})
    circuit.metadata["runs"].append(2)
    assert circuit.metadata == {"runs": [1]}
    with pytest.raises(TypeError):
        circuit.cuts["B"] = ()
    with pytest.raises(ValueError, match="read-only"):
        circuit._scalars().targets[0] = 0


@given(st.lists(st.fractions() | st.floats(allow_nan=False, allow_infinity=False) | st.integers()))
def test_the_table_keeps_every_weight_exactly(weights):
    pool = WeightPool()
    entries = list(map(pool.add, weights))
    assert [pool.table()[entry] for entry in entries] == list(map(Fraction, weights))


@given(st.decimals(allow_nan=False, allow_infinity=False, places=25))
def test_text_means_the_number_as_typed(number):
    assert exact(str(number)) == exact(f"{number:e}") == Fraction(number)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda b: b.indicator("rain"), "Did you mean 'Rain'"),
        (lambda b: b.indicator("Rain", "yse"), "Did you mean 'yes'"),
        (lambda b: b.categorical("Rain", [1]), "has 2 values, but the leaf has 1"),
        (lambda b: b.bernoulli("Rain", float("nan")), "finite number"),
        (lambda b: b.bernoulli("Rain", "0,5"), "a point, not a comma"),
        (lambda b: b.sum([b.indicator("Rain")], [1, 2]), "1 child and 2 weights"),
        (lambda b: [b.sum([], id="a"), b.sum([], id="a")], "'a' is taken"),
        (lambda b: b.product([CircuitBuilder(1).indicator("X1")]), "a node of this builder"),
        (lambda b: b.build(b.sum([]), vtree=["Rain", "Wet"]), "unknown variable 'Wet'"),
        (lambda b: b.build(b.sum([]), cuts={"Rain": []}), "the name of a variable"),
    ],
)
def test_slips_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build(CircuitBuilder({"Rain": ["no", "yes"]}))


@pytest.mark.parametrize("make", [lambda: exact("1e999999999"), lambda: Variables(10**12)])
def test_what_would_fill_memory_is_refused(make):
    with pytest.raises(LimitError):
        make()


def test_a_name_wins_over_a_position_or_a_range():
    variables = Variables(["2", "1-2", "c", "d"])
    assert [select(variables, text) for text in ("2", "1-2", "3-4", "c..d,1")] == [
        [0],
        [1],
        [2, 3],
        [0, 2, 3],
    ]


@given(strategies.nested_vtrees("abcdefg"))
def test_a_vtree_survives_both_of_its_written_forms(nested):
    vtree = Vtree(nested)
    assert Vtree(vtree.nested()) == Vtree.from_postorder(vtree.postorder) == vtree
    assert "".join(vtree.leaves) == "".join(filter(str.isalpha, str(nested)))
