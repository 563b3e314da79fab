"""How a value finds its label, and how a range finds its variables."""

import numpy as np
import pytest

import circuitcheck as cc
from circuitcheck.ir.selection import select
from tests import corpus


def chance(labels, value):
    b = cc.CircuitBuilder({"A": labels})
    circuit = b.build(b.categorical("A", [2**n for n in range(b.variables["A"])]))
    return cc.mass(circuit, given={"A": value}).value


@pytest.mark.parametrize(
    "labels",
    [
        *(["TRUE", "FALSE"], ["yes", "no"], ["T", "F"], ["Y", "N"], ["1", "0"], ["on", "off"]),
        *(["Present", "Absent"], ["true", "false", "unknown"]),
    ],
)
def test_truth_values_match_by_meaning_in_either_order(labels):
    swapped = [labels[1], labels[0], *labels[2:]]
    for true in (True, np.True_, "true", "True", "YES"):
        assert (chance(labels, true), chance(swapped, true)) == (1, 2)
    for false in (False, "FALSE", "no"):
        assert (chance(labels, false), chance(swapped, false)) == (2, 1)
    assert chance(labels, 0) == 1


@pytest.mark.parametrize(
    "labels", [["sun", "rain"], ["F", "M"], ["T", "F", "Y"], ["no", "yes", "false", "true"], 3]
)
def test_a_truth_value_is_refused_where_no_label_means_it(labels):
    with pytest.raises(cc.InputError, match="has no value True"):
        chance(labels, True)


def test_labels_match_in_any_unicode_form_and_in_any_case_that_is_clear():
    assert chance(["tea", "caf\u00e9"], "cafe\u0301") == chance(["tea", "cafe\u0301"], "CAF\u00c9")
    assert chance(["tea", "caf\u00e9"], "cafe\u0301") == 2
    assert (chance(["Aa", "aa"], "Aa"), chance(["Aa", "aa"], "aa")) == (1, 2)
    with pytest.raises(cc.InputError, match="no value 'AA'"):
        chance(["Aa", "aa"], "AA")


def test_two_forms_of_one_label_stay_apart_where_a_file_declares_both():
    labels = ["caf\u00e9", "cafe\u0301"]
    assert [chance(labels, label) for label in labels] == [1, 2]


def test_a_typed_number_is_never_a_label_for_one_value_and_an_index_for_another():
    assert (chance(["1", "2", "3"], "1"), chance(["10", "20"], "1")) == (1, 2)
    with pytest.raises(cc.InputError, match="its labels are '1', '2' and '3'"):
        chance(["1", "2", "3"], "0")


@corpus.needs_corpus
def test_a_network_that_lists_true_first():
    alarm = cc.load(corpus.FOLDER / "bif" / "alarm.bif")
    assert cc.probability(alarm, {"HISTORY": True}).float == pytest.approx(0.0545)


@pytest.mark.parametrize(
    ("names", "selection", "expected"),
    [
        ("X1 X10 X11 X2 X3", "X2..X10", "X10 X2 X3"),
        ("X3 a X1 X2", "X1-X3", "X3 X1 X2"),
        ("X1 Y1 X2 Y2", "X1..X2", "X1 X2"),
        ("X1 Y1 X2 Y2", "Y1..X2", "Y1 X2"),
        ("X1 X3 X2", "1..2", "X1 X3"),
        ("p01 p03 p02 p1_2", "p01..p02", "p01 p02"),
        ("c b a", "c..b", "c b"),
    ],
)
def test_a_range_goes_by_numbers_where_its_ends_share_a_stem(names, selection, expected):
    variables = cc.Variables(names.split())
    assert [variables.names[i] for i in select(variables, selection)] == expected.split()


def test_a_range_runs_backwards_by_its_numbers():
    with pytest.raises(cc.InputError, match="backwards"):
        select(cc.Variables(["X2", "X1"]), "X2..X1")
