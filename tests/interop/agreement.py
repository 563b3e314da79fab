"""Comparing an imported circuit with the library that the model came from.

`.ci/run` shows how to install the libraries and run these tests.
"""

import itertools

import numpy as np

from circuitcheck import check, equal, load, save, separation_rank
from tests import oracles


def every_row(sizes):
    return np.array(list(itertools.product(*map(range, sizes))))


def some_rows(sizes, count=40):
    return np.random.default_rng(0).integers(sizes, size=(count, len(sizes)))


def outputs(circuit, rows):
    """By the slow oracle. The circuit has the default names, which say what column each is."""
    function = oracles.function_of(circuit)
    named = ({f"X{column + 1}": value for column, value in enumerate(row)} for row in rows.tolist())
    return np.array([float(function(assignment)) for assignment in named])


def assert_usable(circuit, folder):
    """It goes straight into the rest of the toolkit."""
    result = check(circuit, only=["smooth", "decomposable"])
    assert result.smooth
    assert result.decomposable
    cut = circuit.variables.names[:2]
    assert separation_rank(circuit, cut, seed=0).rank == oracles.separation_rank(circuit, cut)
    for name in ("model.npz", "model.json"):
        save(circuit, folder / name)
        assert equal(load(folder / name), circuit)


def train(model, loss, steps=3):
    """A few large steps, so that no weight is where it began."""
    import torch

    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
