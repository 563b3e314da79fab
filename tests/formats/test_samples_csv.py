"""CSV files of samples, as people save them."""

import warnings

import pytest

from circuitcheck import CircuitCheckWarning, InputError, Variables, load_samples

ROWS = [[0, 1, 2], [1, 0, 0], [1, 1, 0]]
NUMBERED, NAMED = Variables([2, 2, 3]), Variables({"a": 2, "b": 2, "c": 3})


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "rows.csv").write_bytes(text.encode())
        return load_samples(path)

    return read


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("a,b,c\n0,1,2\n1,0,0\n1,1,0", None),
        ("\ufeffa; b; c;\r\n\r\n0;1,0;2;\r\n;;;\r\n1;0;0;\r\n1;1;0;\r\n", None),
        ("a\tb\tc\nFALSE\ttrue\t2\nTrue\tfalse\t0\n1\t1\t0\n", None),
        ("a b c\n0  1  2.0 \n1 0 0\n1.000000000000000000e+00 1 0\n", None),
        (",a,,b,,c\n,0,,1,,2\n,1,,0,,0\n,1,,1,,0\n", None),
        (",a,b,c\n0,0,1,2\n1,1,0,0\n2,1,1,0\n", None),
        ("My survey, 2020,\na,b,c\n0,1,2\n1,0,0\n1,1,0", "above the data"),
        ("My long survey title\na,b,c\n0,1,2\n1,0,0\n1,1,0", "above the data"),
    ],
)
def test_variants_give_the_same_rows(read, text, warning):
    with warnings.catch_warnings(record=True, action="always") as caught:
        samples = read(text)
    assert (samples.rows.tolist(), samples.variables) == (ROWS, NAMED)
    assert [warning in str(one.message) for one in caught] == [True] * bool(warning)


def test_without_a_header_the_first_row_is_data(read):
    samples = read("1,0,0\n0,1,2\n")
    assert (samples.rows.tolist(), samples.variables) == ([[1, 0, 0], [0, 1, 2]], NUMBERED)
    assert read("yes,0\nno,1\nno,1\n").rows.tolist() == [[0, 0], [1, 1], [1, 1]]
    assert len(read("yes,none\nno,none\nyes,some\n")) == 3


@pytest.mark.parametrize(
    "index",
    [
        "",
        ",",
    ],
)
def test_a_data_frames_numbered_header_is_not_a_row(read, index):
    rows = ["1,0,0", "0,1,1", "1,1,0"]
    text = f"{index}0,1,2\n" + "".join(f"{f'{i},' * bool(index)}{r}\n" for i, r in enumerate(rows))
    with pytest.warns(CircuitCheckWarning, match="data frame's header"):
        samples = read(text)
    assert (samples.rows.tolist(), samples.variables) == (
        [[1, 0, 0], [0, 1, 1], [1, 1, 0]],
        Variables(3),
    )


@pytest.mark.parametrize("margin", ["", ","])
def test_labels_keep_their_order_of_appearance(read, margin):
    samples = read(f"\n{margin}".join(["", "Rain,Grass", "yes,wet", "no,dry", "no,wet"]))
    assert samples.variables == Variables({"Rain": ["yes", "no"], "Grass": ["wet", "dry"]})
    assert samples.rows.tolist() == [[0, 0], [1, 1], [1, 0]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["wet", "Wet", "wet"], "letter case"),
        (["low", "low."], "full stop"),
        (["0", "1?", "1"], "among num"),
    ],
)
def test_a_label_that_may_be_a_slip_is_kept_with_a_warning(read, cells, message):
    with pytest.warns(CircuitCheckWarning, match=message):
        samples = read("a,b\n" + "".join(f"0,{cell}\n" for cell in cells))
    assert samples.variables.sizes[1] == len({*cells})


def test_a_label_of_many_words_does_not_make_the_space_the_separator(read):
    long = "much more than the usual amount for the time of year"
    samples = read(f"Rain,Grass\n{long},wet\nno,dry\n{long},wet\n")
    assert samples.variables == Variables({"Rain": [long, "no"], "Grass": ["wet", "dry"]})


def test_a_functions_table_is_not_taken_for_samples_in_silence(read):
    with pytest.warns(CircuitCheckWarning, match="--format csv"):
        read("a,b,count\n0,0,3\n0,1,5\n1,0,1\n1,1,1\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n0,1\n0\n1,1\n", "line 3: expected 2 values"),
        ("a,b\n0,1\n0,1,1\n1,1\n", "line 3: expected 2 values"),
        ("a,b\n0,1\n?,1\n", "line 3: 'a' has '\\?', which marks a missing value"),
        ("a,b\n0,1\n1,\n", "line 3: 'b' has '', which marks a missing value"),
        ("?,1\n0,1\n", "line 1: 'X1' has '\\?'"),
        ("a,p\n0,0.25\n1,0.75\n", "line 2: 'p' has '0.25'.*--format csv"),
        ("a,b\n0,1\n1,99999999999\n", "the limit is 1,000,000"),
        ("a,a\n0,1\n", "line 1: .* 'a' twice"),
        ("#REF!,0,0\n0,1,1\n", "line 1: .*mend the cell"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
