"""Every command takes a layered file. One that must write it out, and cannot, says so."""

import shlex
from unittest import mock

import pytest
from click.testing import CliRunner

from circuitcheck import families, save
from circuitcheck.cli import main
from circuitcheck.ir import layers
from tests.layered import as_if_dense

ON_LAYERS = [
    "check m.npz",
    "sep-rank m.npz --cut A --cut Odd",
    "sep-rank m.npz --cut A --certificate c.json",
    "sep-rank m.npz --cut Odd --generic",
    "spectrum m.npz --cut A --method gram --samples 50",
    "query count m.npz",
    "query mass m.npz --float",
    "query probability m.npz --of X1=1 --given X2=0 --float",
    "query marginals m.npz --float",
    "query sample m.npz -n 3",
    "query likelihood m.npz --data rows.csv",
    "convert m.npz out.npz",
    "convert m.npz out.vtree",
    "transform condition m.npz --given X1=0 -o out.npz",
    "transform mix m.npz m.npz -o out.npz",
    "transform square m.npz -o out.npz",
    "transform rename m.npz --names X1=a -o out.npz",
    "plan m.npz --vtree balanced",
    "draw m.npz --view widths -o out.svg",
    "draw m.npz --view layers -o out.svg",
]
ON_SCALARS = [
    "sep-rank m.npz --cut A --method sketch --certificate c.json",
    "sep-rank m.npz --cut 1 --conditional X3=0",
    "check m.npz --certificate c.json",
    "query mass m.npz",
    "query map m.npz",
    "query entropy m.npz",
    "convert m.npz out.json",
    "compile m.npz -o out.npz",
    "equal m.npz m.npz",
    "distance m.npz m.npz",
    "query-errors m.npz m.npz",
    "rectangles m.npz",
    "transform marginalise m.npz --over X1 -o out.npz",
    "transform multiply m.npz m.npz -o out.npz",
    *(
        f"transform {name} m.npz -o out.npz"
        for name in ("smooth", "binarise", "simplify", "normalise", "support")
    ),
]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(families.hmm(4, 3, 2), "m.npz")
    (tmp_path / "rows.csv").write_text("X1,X2,X3,X4\n0,1,,1\n")


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.mark.parametrize("line", [*ON_LAYERS, *ON_SCALARS])
def test_below_the_limit_every_command_answers(line):
    with as_if_dense():
        assert (result := run(line)).exit_code == 0, result.output


@pytest.mark.parametrize("line", ON_LAYERS)
def test_some_need_no_scalars(line):
    with mock.patch.object(layers, "MAX_BUILT_EDGES", 10):
        assert (result := run(line)).exit_code == 0, result.output


@pytest.mark.parametrize("line", ON_SCALARS)
def test_the_others_say_what_they_needed_and_write_nothing(line, tmp_path):
    with mock.patch.object(layers, "MAX_BUILT_EDGES", 10):
        result = run(line)
    assert result.exit_code == 2
    assert "times the limit of 10. Use fewer" in result.output
    assert {path.name for path in tmp_path.iterdir()} == {"m.npz", "rows.csv"}


def test_a_report_on_a_circuit_that_cannot_be_written_out(tmp_path):
    save(families.hmm(6, 40, 5), "m.npz")
    with mock.patch.object(layers, "MAX_BUILT_EDGES", 10):
        assert run("report m.npz -o page.html").exit_code == 0
    assert "are both non-zero" in (tmp_path / "page.html").read_text()
