import gzip

import pytest
from hypothesis import given, strategies as st

from circuitcheck.errors import InputError
from circuitcheck.formats import load, save
from circuitcheck.formats.vtrees import load_vtree, read_vtree_file, save_vtree
from circuitcheck.ir.builder import CircuitBuilder
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from tests.strategies import nested_vtrees

THREE = "c ids in any order / vtree 5 / L 4 3 / L 0 1 / L 9 2 / I 2 9 0 / I 1 2 4"


def test_numbers_are_positions_among_the_variables(put):
    path = put("a.vtree", THREE)
    assert load_vtree(path) == Vtree([["X2", "X1"], "X3"])
    assert load_vtree(path, ["X3", "b", "a"]) == Vtree([["b", "X3"], "a"])
    with pytest.raises(InputError, match=r"a\.vtree: the vtree has a variable 3, .* has 2"):
        load_vtree(path, ["a", "b"])
    with pytest.raises(InputError, match=r"a\.vtree: the vtree lacks variable 'd'"):
        load_vtree(path, ["a", "b", "c", "d"])


@given(nested_vtrees("abcdefg"))
def test_a_written_vtree_reads_back(folder, nested):
    save_vtree(Vtree(nested), folder / "out.vtree", "gfedcba")
    assert load_vtree(folder / "out.vtree", "gfedcba") == Vtree(nested)


def test_written_ids_are_in_order_positions(tmp_path):
    save_vtree(Vtree([["X3", "X1"], ["X2", "X4"]]), tmp_path / "out.vtree")
    lines = "vtree 7 / L 0 3 / L 2 1 / I 1 0 2 / L 4 2 / L 6 4 / I 5 4 6 / I 3 1 5"
    assert (tmp_path / "out.vtree").read_text().splitlines() == lines.split(" / ")
    with pytest.raises(InputError, match="'a' has no number"):
        save_vtree(Vtree(["a", "b"]), tmp_path / "out.vtree")


def test_a_deep_vtree_reads_back(tmp_path):
    vtree = Vtree.left_linear(f"X{n}" for n in range(1, 20_001))
    save_vtree(vtree, tmp_path / "deep.vtree.gz")
    assert load_vtree(tmp_path / "deep.vtree.gz") == vtree


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vtree 3 / L 0 1 / L 2 2 / I 1 0 7", "line 4: the child 7 does not exist"),
        ("vtree 3 / L 0 1 / L 2 2", "line 1: the header declares 3 nodes, and 2 were found"),
        ("vtree 3 / L 0 1 / L 2 1 / I 1 0 2", "line 3: variable 1 has a leaf already"),
        ("vtree 3 / L 0 0 / L 2 1 / I 1 0 2", "line 2: a vtree's variables are numbered from 1"),
        ("vtree 3 / L 0 1 / L 0 2 / I 1 0 0", "line 3: the id 0 is taken by line 2"),
        ("vtree 2 / L 0 1 / I 1 0 0", "line 3: a child of this node has a parent already"),
        ("vtree 2 / L 0 1 / I 1 0 1", "line 3: a vtree node must come after its children"),
        ("vtree 2 / L 0 1 / L 1 2", "line 2: this node has no parent"),
        ("vtree 1 / L 0 99999999999", "line 2: the limit is"),
        ("psdd 1 / L 0 0 1", "line 1: expected the header 'vtree <nodes>'"),
        ("", "expected the header"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message, put):
    with pytest.raises(InputError, match=rf"bad\.vtree.*{message}"):
        load(put("a.psdd", "psdd 1 / L 0 0 1"), vtree=put("bad.vtree", text))


def test_only_an_sdd_finds_the_vtree_beside_it(put):
    vtree = load_vtree(put("a.vtree", THREE))
    for path in (put("a.sdd", "sdd 1 / T 0"), put("a.sdd.gz", gzip.compress(b"sdd 1\nT 0"))):
        assert (load(path).vtree, len(load(path).variables)) == (vtree, 3)
    assert load(put("a.psdd", "psdd 1 / L 0 0 1")).vtree is None


def test_a_given_vtree_tells_the_variables_and_replaces_the_files_own(put, tmp_path):
    path = put("a.vtree", THREE)
    for vtree in (path, load_vtree(path)):
        assert len(load(put("a.nnf", "t 1 0"), vtree=vtree).variables) == 3
    b = CircuitBuilder(["a", "b", "c"])
    save(b.build(b.constant(1), vtree=["a", "b", "c"]), tmp_path / "model.json")
    assert load(tmp_path / "model.json", vtree=path).vtree == Vtree([["b", "a"], "c"])


SHUFFLED = Variables(["X1", "X3", "X2"])


@given(st.permutations(["X1", "X3", "X7", "a", "X0"]), st.data())
def test_a_saved_vtree_meets_its_variables_in_any_order(folder, names, data):
    vtree = Vtree(data.draw(nested_vtrees(names)))
    save_vtree(vtree, folder / "out.vtree", Variables(names))
    assert load_vtree(folder / "out.vtree") == vtree
    assert load_vtree(folder / "out.vtree", Variables(sorted(names))) == vtree
    # The SDD library needs every number up to the largest.
    assert set(read_vtree_file(folder / "out.vtree").numbered.leaves) == set(Variables(7))


def test_xn_is_written_as_n_and_said_to_be(tmp_path):
    vtree = Vtree([["X2", "X1"], "X3"])
    save_vtree(vtree, tmp_path / "out.vtree", SHUFFLED)
    assert read_vtree_file(tmp_path / "out.vtree").numbered == vtree
    assert load_vtree(tmp_path / "out.vtree", SHUFFLED) == vtree


@pytest.mark.parametrize(
    ("text", "names", "nested"),
    [
        (f"c 2 X3 / c 3 X2 / {THREE}", SHUFFLED, [["X3", "X1"], "X2"]),
        (f"c 2 X2 / {THREE}", SHUFFLED, [["X2", "X1"], "X3"]),
        (f"c 1 a / c 2 b / c 3 c / {THREE}", "cba", [["b", "a"], "c"]),
        (f"c 1 a / c 2 b / c 3 c / {THREE}", "xyz", [["y", "x"], "z"]),
        (f"c 1 a / c 2 b / c 3 c / {THREE}", 3, [["X2", "X1"], "X3"]),
        (THREE, ["X2", "X3"], ["X2", "X3"]),
        (THREE, ["X4", "X5", "X6"], [["X5", "X4"], "X6"]),
    ],
)
def test_leaves_meet_variables_by_name_and_else_by_the_one_numbering_that_fits(
    text, names, nested, put
):
    variables = Variables(list(names) if isinstance(names, str) else names)
    assert load_vtree(put("a.vtree", text), variables) == Vtree(nested)


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        (THREE, SHUFFLED, "its variable 2 could be 'X2', .* or 'X3'"),
        (f"c 2 X3 / c 3 X2 / {THREE}", Variables(3), "comments call variable 2 'X3'"),
        (f"c 1 a / c 2 b / c 3 c / {THREE}", Variables(["b", "a", "d"]), "unknown variable 'c'"),
    ],
)
def test_numbers_with_two_readings_are_refused(text, variables, message, put):
    with pytest.raises(InputError, match=rf"a\.vtree: .*{message}"):
        load_vtree(put("a.vtree", text), variables)


def test_an_sdd_without_names_takes_those_of_the_vtree_beside_it(put):
    put("a.vtree", f"c 2 X3 / c 3 X2 / {THREE}")
    circuit = load(put("a.sdd", "sdd 1 / L 0 0 2"))
    assert (circuit.root.variable, circuit.vtree) == ("X3", Vtree([["X3", "X1"], "X2"]))
