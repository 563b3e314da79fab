"""Against SPFlow 0.0 itself. docs/interop.md says how to run these."""

import numpy as np
import pytest

pytest.importorskip("spn", reason="SPFlow 0.0 is not installed; see docs/interop.md")

from spn.algorithms.Inference import log_likelihood
from spn.structure.Base import Product, Sum, assign_ids, rebuild_scopes_bottom_up
from spn.structure.leaves.parametric.Parametric import Bernoulli, Categorical, Gaussian

from circuitcheck import InputError
from circuitcheck.interop import from_spflow
from tests.interop.agreement import assert_usable, every_row, outputs


def test_every_assignment(tmp_path):
    shared = Categorical([0.2, 0.5, 0.3], scope=2)
    pair = Sum(
        [0.3, 0.7],
        [
            Bernoulli(0.1, scope=0) * Categorical([0.6, 0.4], scope=1),
            Bernoulli(0.9, scope=1) * Bernoulli(0.25, scope=0),
        ],
    )
    independent = [Bernoulli(0.6, scope=0), Bernoulli(0.3, scope=1)]
    model = Sum(
        [0.5, 0.125, 0.375],
        [
            Product([pair, shared]),
            Product([*independent, shared]),
            Product([Categorical([0.7, 0.1, 0.2], scope=2), pair]),
        ],
    )
    assign_ids(model)
    rebuild_scopes_bottom_up(model)
    rows, circuit = every_row([2, 2, 3]), from_spflow(model)
    expected = np.exp(log_likelihood(model, rows.astype(float))).ravel()
    np.testing.assert_allclose(outputs(circuit, rows), expected, rtol=1e-12)
    assert_usable(circuit, tmp_path)


def test_a_continuous_leaf_is_refused():
    with pytest.raises(InputError, match="Gaussian: it is not a supported layer"):
        from_spflow(Bernoulli(0.5, scope=0) * Gaussian(0, 1, scope=1))
