"""An output never takes the place of an input of another kind."""

import shutil
from pathlib import Path

import click
import pytest

import circuitcheck as cc
from circuitcheck.cli import overwriting
from tests.commands import EXAMPLES, leaf_commands


@pytest.fixture
def inputs(run, tmp_path):
    for name in ("chain.json", "colouring.cnf", "table.csv", "sprinkler.bif"):
        shutil.copy(EXAMPLES / name, name)
    Path("link.json").symlink_to("chain.json")
    Path("a.sdd").write_text("sdd 1\nL 0 0 1\n")
    Path("a.vtree").write_text("vtree 1\nL 0 1\n")
    Path("seen.json").write_text("1 0 0\n")
    return {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        "plan chain.json -o ./chain.json",
        "plan link.json -o chain.json",
        "plan --data table.csv -o table.csv",
        "plan a.sdd -o a.vtree",
        "query sample chain.json -o link.json",
        "prune chain.json -o out.json --support chain.json",
        "compress chain.json --width 1 --data table.csv -o table.csv --to json",
        "rectangles chain.json -o chain.json",
        "convert chain.json chain.json --to vtree",
        "convert colouring.cnf colouring.cnf",
        "compile sprinkler.bif -o sprinkler.bif --to json",
        "compile colouring.cnf -o colouring.cnf",
        "transform support chain.json -o chain.json --to cnf",
        "transform smooth chain.json --evidence seen.json -o seen.json",
        "build sat-reduction colouring.cnf -o colouring.cnf",
        "check a.sdd --certificate a.vtree",
        "check a.sdd --compatible-with chain.json --certificate chain.json",
    ],
)
def test_the_input_stays(run, inputs, command):
    assert "this file is an input" in run(*command.split(), exit=2).text
    assert {path: path.read_bytes() for path in Path.cwd().iterdir()} == inputs


def test_a_circuit_may_replace_its_source(run, inputs):
    run("transform", "binarise", "chain.json", "-o", "chain.json")
    assert cc.equal(cc.load("chain.json"), cc.load(EXAMPLES / "chain.json"))


def test_convert_has_the_same_rule_in_python(inputs):
    with pytest.raises(cc.InputError, match="is an input"):
        cc.convert("table.csv", "table.csv", to="json")


def test_plan_refuses_a_file_that_may_be_samples_or_a_table(run, ask):
    Path("xor.csv").write_text("a,b,f\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert "--format csv" in run("plan", "xor.csv", exit=2).text
    assert ask("plan", "--data", "xor.csv")["rows"] == 4
    assert ask("plan", "xor.csv", "--format", "csv")["rows"] is None


def test_every_option_that_names_a_file_is_known_to_the_guard():
    known = {*overwriting._SOURCES, *overwriting._COMPANIONS, *overwriting._OUTPUTS}
    for name, command in leaf_commands().items():
        paths = {p.name for p in command.params if isinstance(p.type, click.Path)}
        # verify writes nothing, and experiment guards its own folder.
        assert name in ("verify", "experiment") or paths <= known, name


def test_the_vtree_of_another_file_of_the_same_name_stays(run):
    formula = "--formula", "a & (b | c)"
    with pytest.warns(cc.CircuitCheckWarning):
        cc.save(cc.compile(formula=formula[1], vtree="left-linear"), "m.psdd")
    Path("m.sdd").write_text("sdd 1\nL 0 0 1\n")
    before = Path("m.vtree").read_bytes()
    result = run("compile", *formula, "--vtree", "right-linear", "-o", "m.psdd", exit=2)
    assert "holds another" in result.text and Path("m.vtree").read_bytes() == before
