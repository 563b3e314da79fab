from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from circuitcheck.errors import InputError
from circuitcheck.formats import load, save
from circuitcheck.ir.builder import CircuitBuilder
from circuitcheck.ir.vtree import Vtree
from tests import oracles
from tests.strategies import circuits, nested_vtrees

NAMES = ["model.json", "model.npz", "model.json.gz", "MODEL.NPZ.GZ"]
any_text = st.text(st.characters(), max_size=8)
names = st.text(st.characters(), min_size=1, max_size=6).filter(str.isprintable)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: (
        st.lists(inner | any_text, max_size=3) | st.dictionaries(names, inner, max_size=3)
    ),
    max_leaves=6,
)


def assert_reads_back(circuit, folder, file_names=NAMES[:2]):
    for name in file_names:
        save(circuit, folder / name)
        assert load(folder / name) == circuit, name


@given(circuits(structure="any", max_variables=4))
def test_any_circuit_reads_back(folder, circuit):
    assert_reads_back(circuit, folder)


@given(st.lists(names, min_size=3, max_size=5, unique=True), any_text, json_values, st.data())
def test_names_and_annotations_read_back(folder, words, description, metadata, data):
    cut, *variables = words
    b = CircuitBuilder(dict.fromkeys(variables, words))
    root = b.product([b.indicator(name, cut, id=name) for name in variables], id=cut)
    vtree, cuts = data.draw(nested_vtrees(variables)), {cut: variables[1:]}
    circuit = b.build(root, vtree=vtree, cuts=cuts, description=description, metadata=metadata)
    assert_reads_back(circuit, folder, [data.draw(st.sampled_from(NAMES))])


@given(
    st.floats(allow_nan=False, allow_infinity=False)
    | st.fractions()
    | st.decimals(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["1e19999", "-1e-19999", 2**66_438, Fraction(1, 2**66_438), -(2**63)])
)
def test_any_weight_reads_back(folder, weight):
    b = CircuitBuilder({"x": 1})
    assert_reads_back(b.build(b.categorical("x", [weight])), folder)


@pytest.mark.parametrize("count", [100, 101, 102, 3000])
@pytest.mark.parametrize("shape", [Vtree.left_linear, Vtree.right_linear])
def test_a_vtree_of_any_depth_reads_back(shape, count, tmp_path):
    b = CircuitBuilder(count)
    assert_reads_back(b.build(b.constant(1), vtree=shape(b.variables)), tmp_path)
    is_flat = "postorder" in (tmp_path / "model.json").read_text()
    assert is_flat == (shape == Vtree.left_linear and count > 100)


@pytest.mark.parametrize("metadata", [{1: 2}, (1, 2), float("nan"), {"f": Fraction(1, 3)}])
def test_metadata_that_would_change_is_refused(metadata, tmp_path):
    b = CircuitBuilder(1)
    with pytest.raises(InputError, match="metadata would not read back"):
        save(b.build(b.constant(1), metadata=metadata), tmp_path / "model.json")


def test_a_saved_file_of_layers_still_opens():
    circuit = load(Path(__file__).parent / "saved" / "version-2.npz")
    coin = [[Fraction(1, 2), Fraction(1, 4)], [3, 0]]
    die = [[Fraction(1, 10), Fraction(2, 10), Fraction(7, 10)], [1, 0, 0]]
    expected = [
        Fraction(2, 3) * sum(coin[u][c] ** 2 * die[u][d] for u in (0, 1)) - coin[0][c] * die[1][d]
        for c in (0, 1)
        for d in (0, 1, 2)
    ]
    assert oracles.table(circuit) == expected
    assert (circuit.root.id, circuit.cuts) == ("top[0]", {"A": ("Coin",)})
    assert circuit.variables.labels("Coin") == ("tails", "heads")


@pytest.mark.parametrize("name", ["version-1.json", "version-1.npz"])
def test_files_saved_by_earlier_releases_still_open(name):
    """These files are never regenerated: they stand for what users have on disk."""
    circuit = load(Path(__file__).parent / "saved" / name)
    die = [Fraction(1, 10), Fraction(0.3), Fraction(-(3**50), 7)]
    assert oracles.table(circuit) == [Fraction(1, 3)] * 3 + [2 * weight for weight in die]
    assert [node.id for node in circuit.nodes] == ["pile", "face", "dé", "both", "top"]
    assert circuit.variables.labels("Coin") == ("tails", "heads")
    assert (circuit.vtree, circuit.cuts) == (Vtree(["Die", "Coin"]), {"A": ("Coin",)})
    assert (circuit.description, circuit.metadata) == ("A coin and a die.", {"rate": [0.1, None]})
