"""Queries on real circuits, against answers that were computed without circuitcheck."""

import itertools

import numpy as np
import pytest

import circuitcheck as cc
from tests.corpus import FOLDER, circuit_of, each_circuit

both_arithmetics = pytest.mark.parametrize("exact", [True, False], ids=["exact", "float"])


@each_circuit("model_count")
def test_model_counts(entry):
    circuit, expected = circuit_of(entry["file"]), int(entry["model_count"])
    assert cc.count(circuit).value == cc.mass(circuit).value == expected


@each_circuit("support_size", "entropy", slow={"spn/nltcs.spn"})
def test_supports_and_entropies(entry):
    circuit = circuit_of(entry["file"])
    assert cc.count(circuit).value == int(entry["support_size"])
    assert cc.entropy(circuit).entropy == pytest.approx(entry["entropy"], rel=1e-11)


@each_circuit("log_total_mass")
@both_arithmetics
def test_masses(entry, exact):
    result = cc.mass(circuit_of(entry["file"]), exact=exact)
    assert result.log == pytest.approx(entry["log_total_mass"], rel=1e-12, abs=1e-11)
    assert result.float == pytest.approx(entry.get("total_mass", float("inf")), rel=1e-11)


@each_circuit("marginals", slow={"spn/mnist_cats8_181.spn"})
@both_arithmetics
def test_marginals(entry, exact):
    found = cc.marginals(circuit_of(entry["file"]), exact=exact).marginals.values()
    assert np.concatenate(list(found)) == pytest.approx(
        np.concatenate(entry["marginals"]), abs=1e-11
    )


@each_circuit("mean_log_likelihood")
@both_arithmetics
def test_likelihoods(entry, exact):
    for known in entry["mean_log_likelihood"]:
        result = cc.likelihood(circuit_of(entry["file"]), FOLDER / known["data"], exact=exact)
        assert result.rows == known["rows"]
        assert result.mean_log_output == pytest.approx(known["value"], abs=1e-10)


@each_circuit("log_values")
@both_arithmetics
def test_single_outputs(entry, exact):
    rows = [list(map(int, known["assignment"].split(","))) for known in entry["log_values"]]
    found = cc.likelihood(circuit_of(entry["file"]), rows, exact=exact).log_outputs
    assert found == pytest.approx([float(known["value"]) for known in entry["log_values"]], 1e-11)


@each_circuit("joint_table")
def test_the_map_is_the_largest_entry_of_the_table(entry):
    circuit = circuit_of(entry["file"])
    points = itertools.product(*map(range, circuit.variables.sizes))
    table, result = dict(zip(points, entry["joint_table"], strict=True)), cc.map_assignment(circuit)
    best = pytest.approx(max(table.values()), rel=1e-12)
    assert result.float == best
    assert table[tuple(result.assignment.values())] == best
