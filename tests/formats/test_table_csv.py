"""A function's table in a CSV file: its numbers, its labels and its header."""

from fractions import Fraction

import pytest

import circuitcheck as cc
from tests.oracles import table


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (path := tmp_path / "table.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return cc.load(path, **options)

    return load


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a,p / 0,1.234 / 1,987", ["1.234", "987"]),
        ("a;p / 0;1.234 / 1;12,5", ["1234", "12.5"]),
        ("a;p / 0;1,234 / 1;0,5", ["1.234", "0.5"]),
        ("a;p / 0;1.234 / 1;0.5", ["1.234", "0.5"]),
        ('a,p / 0,"1,234" / 1,0.5', ["1234", "0.5"]),
        ("a;p / 0;1.234.567 / 1;1.000", ["1234567", "1000"]),
        ("a;p / 0;1,5E-3 / 1;1/3", ["0.0015", "1/3"]),
        ('"a" "p" / "2" "x" 0.25 / "5" "y" 0.5 / "7" "z" 0.25', ["0.25", "0.5", "0.25"]),
        ("# My data / a b p / x u 1 / y v 2", [1, 0, 0, 2]),
        ("index,a,p / 0,x,1 / 1,y,2 / 2,z,3", [1, 2, 3]),
        ("a p / 0 0,5 / 1 1,5", ["0.5", "1.5"]),
        ("a,f / FALSE,true / TRUE,False", ["1", "0"]),
        ("# a p / 0.0e+00 2.5e-01 / 1.0e+00 7.5e-01", ["0.25", "0.75"]),
    ],
)
def test_a_column_is_read_in_one_convention(load, text, values):
    assert table(load(text)) == list(map(Fraction, values))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;p / 0;0.5 / 1;0,5", "line 3: '0.5' and '0,5' have different decimal marks"),
        ("a;p / 0;1.234 / 1;987", "line 2: '1.234' may be 1234 or 1.234"),
        ("a\tp / 0\t1.234 / 1\t987", "line 2: '1.234' may be 1234 or 1.234"),
        ("a;p / 0,5;1 / 0.5;2", "line 3: .*--similar-labels"),
        ("a,p / 0,1 / # 1,2", "line 3: .*commented out"),
        (",u,v / a,1,2 / b,3,4", "line 1: column 1 has no name"),
        ("a,p / x,0.33 / y,0.66 / Total,0.99", "line 4: the row 'Total' is the sum"),
        ("s,hi,lo / x,2,1 / y,4,3", "line 1: .*cross-tabulation"),
        ("a,b,p / 0,0,1 / # 1,0 / 1,1,2", "line 3: expected 3 values"),
        ("p,a / 1,x / 2,y", "line 2: the last column, 'a', holds no numbers"),
        ("Counts,by,day / a,b,p / 0,0,1 / 0,1,2", "line 2: .*remove line 1"),
    ],
)
def test_what_has_two_readings_is_refused(load, text, message):
    with pytest.raises(cc.InputError, match=message):
        load(text)


def test_without_a_header_the_variables_are_numbered(load):
    circuit = load("0,1,3 / 1,1,4", header=False)
    assert (circuit.variables, table(circuit)) == (cc.Variables(2), [0, 3, 0, 4])


def test_numbers_too_large_for_indices_are_labels(load):
    circuit = load("Year,Zip,Sex,n / 2020,94110,0,5 / 2021,10001,1,7")
    assert circuit.variables.sizes == (2, 2, 2)
    for given in ("Year=2021", {"Year": 2021}, "Zip=10001", "Sex=1"):
        assert cc.mass(circuit, given=given).value == 7


def test_a_thousand_is_not_the_index_one(load):
    circuit = load("Price;p / 500;2 / 1.000;3")
    assert circuit.variables.labels("Price") == ("500", "1.000")


def test_the_user_names_the_decimal_mark(load):
    text = "a;p / x;1.125 / y;2.875"
    assert table(load(text, decimal="point")) == [1.125, 2.875]
    assert table(load(text, decimal="comma")) == [1125, 2875]
    with pytest.raises(cc.InputError, match=r"line 2: '0\.5' is not a number"):
        load("a;p / x;0.5", decimal="comma")


def test_a_title_is_not_taken_for_a_header_that_is_one_cell_short(load):
    with pytest.warns(cc.CircuitCheckWarning, match="ignoring 'My'"):
        assert load("My data / a b p / x u 1 / y v 2").variables.names == ("a", "b")
