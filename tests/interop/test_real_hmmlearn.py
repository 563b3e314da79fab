"""The manual's way in from hmmlearn, against hmmlearn itself."""

import numpy as np
import pytest

pytest.importorskip("hmmlearn", reason="hmmlearn is not installed; see docs/interop.md")

from hmmlearn.hmm import CategoricalHMM

from circuitcheck import families, likelihood
from tests.interop.agreement import every_row, some_rows


@pytest.mark.parametrize(
    ("states", "symbols", "rows"),
    [(3, 2, every_row([2] * 5)), (2, 3, every_row([3])), (64, 5000, some_rows([5000] * 300, 3))],
)
def test_the_log_output_is_the_score(states, symbols, rows):
    random, model = np.random.default_rng(0), CategoricalHMM(states)
    model.startprob_ = random.dirichlet(np.ones(states))
    model.transmat_ = random.dirichlet(np.ones(states), states)
    model.emissionprob_ = random.dirichlet(np.ones(symbols), states)
    chain = {"start": model.startprob_, "transitions": model.transmat_}
    circuit = families.hmm(rows.shape[1], **chain, emissions=model.emissionprob_)
    expected = [model.score(row[:, None]) for row in rows]
    np.testing.assert_allclose(likelihood(circuit, rows).log_outputs, expected, rtol=1e-12)
    assert len(circuit._layers.tensors) <= 3
