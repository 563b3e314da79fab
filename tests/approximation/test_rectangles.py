from collections import Counter

import pytest
from hypothesis import given, strategies as st

from circuitcheck import (
    CircuitBuilder,
    PreconditionError,
    StructureError,
    check_rectangles,
    families,
    rectangles,
)
from tests import oracles, strategies
from tests.properties import properties

dnnfs = st.one_of(
    strategies.circuits(signed=False, min_variables=2),
    strategies.deterministic_circuits().filter(lambda circuit: len(circuit.variables) > 1),
)


def models_of(circuit):
    return [point for point, output in oracles.completions(circuit, {}) if output]


@given(dnnfs)
def test_balanced_rectangles_cover_the_support(circuit):
    result, names, covered = rectangles(circuit), set(circuit.variables), Counter()
    for rectangle in result.rectangles:
        left, right = rectangle.left, rectangle.right
        assert set(left.variables) == set(rectangle.variables) == names - set(right.variables)
        assert 3 * min(len(left.variables), len(right.variables)) >= len(names)
        points = [frozenset((a | b).items()) for a in models_of(left) for b in models_of(right)]
        assert points
        assert rectangle.models == (len(points) if result.partition else None)
        covered.update(points)
    assert set(covered) == {frozenset(point.items()) for point in models_of(circuit)}
    assert result.count == len(result.rectangles) <= result.gates
    is_disjoint = set(covered.values()) <= {1}
    assert ("deterministic" in properties(circuit)) <= bool(result.partition) <= is_disjoint
    checked = check_rectangles(result.cover, circuit)
    assert (checked.valid, checked.partition) == (True, is_disjoint)


@given(st.data())
def test_the_check_judges_any_cover(data):
    variables = data.draw(strategies.domains(2, 3))
    one = strategies.circuits(variables=variables, signed=False)
    cover, circuit = rectangles(data.draw(one)).cover, data.draw(one)
    result = check_rectangles(cover, circuit)
    assert result.valid == (models_of(cover) == models_of(circuit)) == bool(result)
    if not result.valid:
        assert (result.witness in models_of(cover)) != (result.witness in models_of(circuit))


def test_the_check_refuses_what_is_no_balanced_rectangle():
    b = CircuitBuilder(4)
    w, x, y, z = map(b.indicator, b.variables)
    for term, fault in (
        (b.product([w, x, y, z]), "not a product of two"),
        (b.product([b.product([w, x]), b.product([x, y])]), "share a variable"),
        (b.product([w, b.product([x, y, z])]), "not balanced"),
    ):
        cover = b.build(b.sum([term]))
        assert fault in check_rectangles(cover, cover).reason

    overlapping = b.build(b.sum([b.product([w, x]), b.product([y, z])]))
    result = check_rectangles(overlapping, overlapping)
    assert (result.valid, result.partition, set(result.witness.values())) == (True, False, {1})


def test_sauerhoffs_function_has_a_small_cover_and_its_rows_a_partition():
    for part, is_partition in (("dnnf", False), ("rows", True)):
        circuit = families.sauerhoff(6, part)
        result = rectangles(circuit)
        assert result.count <= 12
        checked = check_rectangles(result.cover, circuit)
        assert (checked.valid, checked.partition) == (True, is_partition)
        assert result.partition is (is_partition or None)


def test_refusals():
    b = CircuitBuilder(2)
    x = b.indicator("X1")
    for root in (x * x, -x):
        with pytest.raises(StructureError):
            rectangles(b.build(root))
    b = CircuitBuilder(1)
    with pytest.raises(PreconditionError, match="two variables"):
        rectangles(b.build(b.indicator("X1")))
