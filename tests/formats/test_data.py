import warnings

import numpy as np
import pytest

from circuitcheck import CircuitCheckWarning, InputError, Variables
from circuitcheck.formats.data import as_data
from circuitcheck.formats.data_csv import csv_lines, read_data

VARIABLES = Variables({"Rain": ["no", "yes"], "Die": 6, "Wet": 2})
ROWS = [[1, 5, 0], [0, -1, 1]]


@pytest.fixture
def read(tmp_path):
    def read(content, variables=VARIABLES):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_data(path, variables).rows.tolist()

    return read


@pytest.mark.parametrize(
    "content",
    [
        "1,5,0\n0,,1\n",
        "yes,5,0\nno,?,1",
        "Rain,Die,Wet\r\nyes,5,0\r\nno,NA,1\r\n",
        "\ufeffWet;Rain;Die\n0;yes;5\n\n;;\n1;no;\n",
        "wet\tDIE\train\nFALSE\t5\tYES\nTRUE\tnan\tNo\n",
        '"Rain", "Die", "Wet"\n"yes", "5", "0"\n"no", "", "1"\n',
        "1 5 0 \n0  * 1\n",
        ",Rain,Die,Wet\n0,1,5.0,0\n1,0,,1\n",
        "1.000000000000000000e+00,5.000000000000000000e+00,0.000000000000000000e+00\n0,-1,1\n",
        "sep=;\nRain;Die;Wet\n1;5,0;0\n0;;1\n",
        "# made by a script\n1,5,0,\n0,,1,\n",
        "Rain,Die,Wet\nyes,5,0\nno,,1\n".encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("content", "warning", "rows"),
    [
        (
            "Weather in May\n\nRain,Die,Wet\n1,5,0\n0,,1\n",
            "line 1: ignoring 'Weather in May'",
            ROWS,
        ),
        ("Day,Rain,Die,Wet\nMon,1,5,0\nTue,0,,1\n", "ignoring the column 'Day'", ROWS),
        ("Wet,Rain\n0,yes\n", "no column holds 'Die'", [[1, -1, 0]]),
    ],
)
def test_what_is_left_out_is_reported(read, content, warning, rows):
    with pytest.warns(CircuitCheckWarning, match=warning):
        assert read(content) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,5,0\n\n0,1\n", "line 3: expected 3 values in the row, and found 2"),
        ("1,5,0\n0,1,1,1\n", "line 2: expected 3 values in the row, and found 4"),
        ("1,5,0\n0,6,1\n", "line 2: variable 'Die' has no value 6"),
        ("1,5,0\n0,2.5,1\n", "line 2: variable 'Die' has no value '2.5'"),
        ("Rain,Die,Wet\nyse,1,1\n", "line 2: .*Did you mean 'yes'"),
        ("Rain,Dye,Wet\n1,1,1\n", "line 1: the header names unknown variable 'Dye'.*'Die'"),
        ("Rain,Rain,Wet\n1,1,1\n", "names 'Rain' twice"),
        ("Rain,Die,Wet\n", "no rows of data"),
        ("", "no rows of data"),
    ],
)
def test_a_bad_file_names_the_cause_and_the_line(read, content, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(content)


def test_rows_from_python():
    for rows in (
        np.array(ROWS),
        np.array([[1, 5, 0], [0, np.nan, 1]]),
        [("yes", 5, False), ("no", None, True)],
        [{"Wet": 0, "Die": 5, "Rain": "yes"}, {"Rain": 0, "Wet": 1}],
    ):
        assert as_data(rows, VARIABLES).rows.tolist() == ROWS
    with pytest.raises(InputError, match="row 2: variable 'Wet' has no value 2"):
        as_data(np.array([[0, 0, 0], [0, 0, 2]]), VARIABLES)


def test_written_rows_read_back_and_hold_no_formula(read):
    variables = Variables({"=cmd": ["-1", "@x", 'a,"b"', "NA", "1"], "n": 3})
    rows = [[value, value % 3] for value in range(5)]
    text = "".join(csv_lines(np.array(rows), variables))
    assert not any(line.startswith(("=", "-", "@")) for line in text.splitlines())
    with warnings.catch_warnings(action="error"):
        assert read(text, variables) == rows
