import pytest
from hypothesis import given

from circuitcheck.errors import PreconditionError
from circuitcheck.ir.builder import CircuitBuilder
from circuitcheck.structure.decomposability import Overlap, find_overlap, require_decomposable
from circuitcheck.structure.smoothness import find_gap
from tests.strategies import circuits
from tests.structure import reference


@given(circuits(structure="any"))
def test_verdicts_match_the_definitions_and_witnesses_hold(circuit):
    overlap, gap = find_overlap(circuit), find_gap(circuit)
    assert (overlap is None) == reference.is_decomposable(circuit)
    assert (gap is None) == reference.is_smooth(circuit)
    if overlap is not None:
        reference.confirm_overlap(circuit, overlap)
    if gap is not None:
        reference.confirm_gap(circuit, gap)


def test_a_refusal_names_the_product_and_the_variable():
    b = CircuitBuilder(["x1", "x2"])
    x1, x2 = b.indicator("x1", id="x1"), b.indicator("x2")
    either = b.sum([x1 * x2, x1 * b.indicator("x2", 0)], id="either")
    circuit = b.build(b.product([x1, either], id="top"))
    with pytest.raises(
        PreconditionError, match=r"^the sketch needs .*'top' both read 'x1'"
    ) as info:
        require_decomposable(circuit, "the sketch")
    assert info.value.witness == Overlap("top", ("x1", "either"), "x1")
    require_decomposable(b.build(either), "the sketch")


def test_a_child_listed_twice_overlaps_itself_unless_it_is_constant():
    b = CircuitBuilder(["x"])
    x, one = b.indicator("x", id="x"), b.product([])
    assert find_overlap(b.build(x * x)).children == ("x", "x")
    assert find_overlap(b.build(b.product([one, x, one]))) is None
