import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck import Circuit, families, likelihood, load, save, separation_rank, transform
from circuitcheck.engine.lifting import dense_layers
from tests import oracles
from tests.layered import always_lifted, as_if_dense, grid_of_pixels, layered, pixels
from tests.strategies import circuits


@given(st.one_of(layered().map(Circuit._lowered), circuits(structure="any")))
def test_whatever_is_lifted_computes_the_same_function(circuit):
    with as_if_dense(), always_lifted():
        layers = dense_layers(circuit)
    if layers is not None:
        assert oracles.table(Circuit(layers, circuit.variables)) == oracles.table(circuit)


@pytest.mark.parametrize(
    "make",
    [
        lambda: families.hmm(20, 40, 30),
        lambda: grid_of_pixels(4, 32, 20),
        lambda: grid_of_pixels(4, 32, 20, is_graph=True),
    ],
    ids=["hmm", "quad-tree", "quad-graph"],
)
def test_a_file_of_scalars_gets_its_layers_and_ties_back(tmp_path, make):
    circuit = make()
    save(circuit, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    layers = dense_layers(loaded)
    assert (len(layers), layers.slot_count) == (len(circuit._layers), circuit._slot_count)
    assert len(layers.tensors) == len(circuit._layers.tensors)
    rows = np.random.default_rng(0).integers(-1, 20, (5, len(circuit.variables)))
    ours, theirs = (likelihood(one, rows, exact=False).log_outputs for one in (loaded, circuit))
    np.testing.assert_allclose(ours, theirs, 1e-12)


def test_a_mixture_of_layered_circuits_is_lifted():
    parts = [families.tree(16, 24, 6, seed=seed) for seed in (0, 1)] + [families.hmm(16, 24, 6)]
    circuit = transform.mix(parts)
    scalars = circuit._lowered()
    assert dense_layers(scalars).slot_count == circuit._slot_count
    rows = np.random.default_rng(0).integers(-1, 6, (5, 16))
    ours, theirs = (likelihood(one, rows, exact=False).log_outputs for one in (scalars, circuit))
    np.testing.assert_allclose(ours, theirs, 1e-12)


def test_the_rank_of_a_lifted_circuit():
    assert separation_rank(grid_of_pixels(4, 32, 20)._lowered(), pixels(4, 2, 2)).rank == 32
