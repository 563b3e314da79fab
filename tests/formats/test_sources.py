"""Files that are compiled: CNFs, networks and tables. A slash separates lines."""

from fractions import Fraction

import pytest

import circuitcheck as cc
from tests.oracles import table


@pytest.fixture
def load(tmp_path):
    def load(text, name="file", **options):
        (tmp_path / name).write_bytes(text.replace(" / ", "\r\n").encode("utf-8-sig"))
        return cc.load(tmp_path / name, **options)

    return load


@pytest.mark.parametrize(
    ("text", "mass"),
    [
        ("p cnf 2 1 / 1 -1 0", 4),
        ("p cnf 5 1 / 2 -4 0", 24),
        ("p cnf 70 0", 2**70),
        ("p cnf 0 0", 1),
        ("p cnf 1 1 / 0", 0),
        ("p cnf 3 1 / 1 2 / 3 0 / % / 0", 7),
        ("c p cnf 9 9 / \tP  CNF 3 2 / 1 2 0 -1 3 0 /  c note / ", 4),
        ("p cnf 1 1 / 1 1 1 1 0", 1),
        ("p cnf 3 1 / c p show 1 0 / c p show 2 / 1 2 3 0", 4),
        ("c p show 0 / p cnf 2 1 / 1 2 0", 1),
        (
            "p cnf 2 1 / c p weight 1 0.3 0 / c p weight -1 0.7 / c p weight 2 0.6 0 / "
            "c p weight -2 2/5 0 / 1 2 0",
            "18/25",
        ),
        ("p wcnf 2 1 / 1 2 0 / w 1 0.3 / w -1 0.7 / w 2 0.6 0 / w -2 0.4", "18/25"),
        ("p cnf 2 1 / c weights 0.3 0.7 0.6 0.4 / 1 2 0", "18/25"),
        ("p cnf 3 1 / w 1 0.3 / w 2 -1 / 1 3 0", "13/10"),
        ("p cnf 2 1 / c weights are not given / 1 2 0", 3),
    ],
)
def test_cnf_dialects(load, text, mass):
    assert cc.mass(load(text)).value == Fraction(mass)


def test_clauses_added_without_mending_the_header_count(load):
    with pytest.warns(cc.CircuitCheckWarning, match="declares 1 clauses, and 2 were found"):
        assert cc.count(load("p cnf 2 1 / 1 2 0 / -1 0")).value == 1


def test_comments_name_variables(load):
    assert list(load("c 1 on / c 2$ off / p cnf 2 0").variables) == ["on", "off"]
    assert list(load("c 2 variables / p cnf 2 0").variables) == ["X1", "X2"]


BIF = """network "a net" { property x = (1, 2) / } / variable A { type discrete[2] { <5, >=5 }; } /
/* B */ variable B { type discrete [ 2 ] { "y, n", no }; } / probability ( A ) { table .25 .75; } /
probability ( B | A ) { / (>=5) 0.1, 0.9; // last first / (<5) 1, 0; / }""".replace("/\n", "/ ")
ROWS = "(>=5) 0.1, 0.9; // last first / (<5) 1, 0;"


@pytest.mark.parametrize("rows", [ROWS, "table 1 0.1 0 0.9;", "DEFAULT 1, 0; (>=5) 0.1 0.9;"])
def test_bif_dialects(load, rows):
    circuit = load(BIF.replace(ROWS, rows))
    assert circuit.variables.labels("B") == ("y, n", "no")
    assert table(circuit) == [Fraction(1, 4), 0, Fraction(3, 40), Fraction(27, 40)]


def test_rounded_rows_are_named_and_mended_only_on_request(load):
    text = "variable D { type discrete[7] { a b c d e f g }; } / "
    text += f"probability (D) {{ table {'0.1428 ' * 7}; }}"
    with pytest.warns(cc.CircuitCheckWarning, match="line 2: the row of 'D' adds to 2499/2500"):
        assert table(load(text)) == [Fraction("0.1428")] * 7
    assert table(load(text, normalise_rows=True)) == [Fraction(1, 7)] * 7


@pytest.mark.parametrize(
    "text",
    [
        "W,U,p / sun,0,0.5 / rain,1,1/4 / rain,0,0.25",
        "W;U;p; / sun;FALSE;0,5; / ;;; / rain;TRUE;0,25; / rain;FALSE;0,25;",
        '"W"\t"U"\t"p" /  / sun\t0.0\t5e-1 / rain\t1.0\t.25 / rain\t0.0\t.25',
    ],
)
def test_tables(load, text):
    circuit = load(text, "table.csv")
    assert circuit.variables == cc.Variables({"W": ["sun", "rain"], "U": 2})
    assert table(circuit) == [0.5, 0, 0.25, 0.25]


@pytest.mark.parametrize(
    ("value", "message"), [("NaN", "'NaN' is not a finite number"), ("", "no value in column 'p'")]
)
def test_a_first_row_with_a_bad_value_is_not_taken_for_the_header(load, value, message):
    with pytest.raises(cc.InputError, match=f"line 2: .*{message}"):
        load(f"W,U,p / sun,no,{value} / sun,yes,1 / rain,no,2", "table.csv")


def test_labels_that_differ_only_in_case_stay_apart_with_a_warning(load):
    with pytest.warns(cc.CircuitCheckWarning, match="'a' and 'A' are two values of 'G'"):
        assert table(load("G,p / a,1 / A,2", "table.csv")) == [1, 2]


def test_a_formula_file_may_begin_like_a_comment(load):
    assert cc.count(load("c | d / # note / ~e", "f.formula")).value == 3


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.cnf", "p cnf 2 2 / 1 2 0 / 1 -3 0", "line 3: there is no literal -3"),
        ("f.cnf", "p cnf 2 2 / 1 2 0", "line 1: the header declares 2 clauses, and 1 were"),
        ("f.cnf", "p cnf 2 1 / 1 2", "line 2: the last clause lacks its closing 0"),
        ("f.cnf", "p cnf 2 1 / 1 x 0", "line 2: a literal must be a whole number, not 'x'"),
        ("f.cnf", "1 2 0", "expected the header"),
        ("f.cnf", "p cnf 2000000000 0", "line 1: .* the limit is"),
        ("f.wcnf", "p wcnf 2 1 9 / 9 1 2 0", "MaxSAT"),
        ("f.cnf", "p cnf 1 0 / c p weight 2 0.5", "line 2: there is no literal 2"),
        ("f.cnf", "p cnf 1 0 / c p weight 1 nan", "line 2: .* not a finite number"),
        ("f.cnf", "p cnf 1 0 / c p weight 1 3", "literal -1 has none"),
        ("f.cnf", "p cnf 1 0 / w -1 0.5", "write the header as 'p wcnf'"),
        ("f.cnf", "p cnf 1 0 / w 1 0.5 / w 1 0.6", "line 3: literal 1 has another weight"),
        ("f.bif", BIF.replace("(<5) 1, 0;", ""), "'B' has no row for A=<5"),
        ("f.bif", BIF.replace("(<5)", "(>=5)"), "line 8: 'B': this row is given twice"),
        ("f.bif", BIF.replace("(<5)", "(<6)"), "no value '<6'"),
        ("f.bif", BIF.replace("1, 0;", "1;"), "expected 2 probabilities, and found 1"),
        ("f.bif", BIF.replace("( A ) { table .25 .75", "(A|B) { table 1 1 0 0"), "has a cycle"),
        ("f.bif", BIF.replace("B | A", "B | a"), "unknown variable 'a'. Did you mean 'A'"),
        ("f.bif", BIF[:-1], "but the text ends"),
        ("f.bif", BIF[: BIF.index("probability ( B")], "'B' has no probabilities"),
        ("f.uai", "BAYES 2 2 2 2 2 0 1 2 1 0 / 4 1 0 0 1 / 4 1 0 0 1", "has a cycle"),
        ("f.uai", "MARKOV 1 2 1 1 0 / 2 0.5", "line 2: the file ends where a table should be"),
        ("f.uai", "MARKOV 1 2 1 1 1 / 2 1 1", "a variable must be from 0 to 0, not 1"),
        ("f.uai", "MARKOV 1 2 1 1 0 / 3 1 1 1", "needs 2 entries, not 3"),
        ("f.uai", "MARKOV 1 2 1 1 0 / 2 1 / x", "line 3: the weight 'x'"),
        ("f.uai", "MARKOV 999999999999 2", "the file ends"),
        ("f.csv", "a,p / 0,1 / 0,2", "line 3: line 2 has this assignment already"),
        ("f.csv", "0,1 / 1,2", "expected a header"),
        ("f.csv", "a,b,p / 0,1,1 / 1,2", "line 3: expected 3 values"),
        ("f.csv", "a;p / 0;1,234", "may be 1234 or 1.234"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals(load, name, text, message):
    with pytest.raises(cc.InputError, match=message) as caught:
        load(text, name)
    assert caught.value.file.endswith(name)
