"""Against SPFlow 0.0 itself. docs/interop.md says how to run these."""

import numpy as np
import pytest

pytest.importorskip("spn", reason="SPFlow 0.0 is not installed; see docs/interop.md")

from spn.algorithms.Inference import log_likelihood
from spn.structure.Base import Product, Sum, assign_ids, rebuild_scopes_bottom_up
from spn.structure.leaves.histogram.Histograms import Histogram
from spn.structure.leaves.parametric import Parametric
from spn.structure.leaves.parametric.Parametric import Bernoulli, Categorical, Gaussian
from spn.structure.leaves.piecewise.PiecewiseLinear import PiecewiseLinear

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


@pytest.mark.parametrize(
    "leaf",
    [
        Gaussian(0.5, 2.0, scope=0),
        Parametric.LogNormal(0.5, 2.0, scope=0),
        Parametric.Exponential(1.5, scope=0),
        Parametric.Gamma(2.5, 1.5, scope=0),
        Parametric.Poisson(1.5, scope=0),
        Parametric.Geometric(0.3, scope=0),
        Parametric.Geometric(1.0, scope=0),
        Histogram([0, 1, 3], [0.5, 0.25], [0.5, 2], scope=0),
        PiecewiseLinear([0, 1, 4], [0, 0.5, 0], [1], scope=0),
    ],
    ids=lambda leaf: type(leaf).__name__,
)
def test_each_continuous_or_unbounded_leaf_within_its_support_and_without(leaf):
    points = np.array([3, -1, 0, 0.5, 1, 2, 7])
    with np.errstate(divide="ignore"):
        expected = np.exp(log_likelihood(leaf, points[:, None].copy())).ravel()
    found = outputs(from_spflow(leaf, points=points), every_row([len(points)]))
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=3e-16)  # SPFlow's floor


def test_a_continuous_leaf_needs_points():
    with pytest.raises(InputError, match=r"on 'X2', .* points="):
        from_spflow(Bernoulli(0.5, scope=0) * Gaussian(0, 1, scope=1))
