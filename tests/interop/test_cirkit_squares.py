"""cirkit's squared circuits, against cirkit itself. docs/interop.md says how to run these."""

import numpy as np
import pytest

pytest.importorskip("cirkit", reason="cirkit is not installed; see docs/interop.md")

import cirkit.symbolic.functional as operators
import torch
from cirkit.pipeline import PipelineContext
from cirkit.templates.utils import Parameterization, parameterization_to_factory

import circuitcheck as cc
from circuitcheck.interop import from_cirkit
from tests import oracles
from tests.interop.agreement import every_row, outputs
from tests.interop.test_real_cirkit import SIGNED, each_compilation, polynomials, tabular

COMPLEX = Parameterization(dtype="complex")
ROWS = every_row([2] * 3)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def embeddings(layer="cp", weights=SIGNED, features=3, units=2, **options):
    leaves = {"num_states": 2, "weight_factory": parameterization_to_factory(weights)}
    return tabular(layer, "embedding", leaves, features, units, sum_weight_param=weights, **options)


def factor_and_square(symbolic, fold=True, optimize=True, conjugate=False):
    context = PipelineContext("torch", semiring="complex-lse-sum", fold=fold, optimize=optimize)
    other = operators.conjugate(symbolic) if conjugate else symbolic
    return context.compile(symbolic), context.compile(operators.multiply(other, symbolic))


def assert_is_the_square(circuit, model, rows, points=None, output=0):
    logs = model(torch.tensor(rows if points is None else points[rows])).detach().flatten(1)
    expected = logs[:, output].exp().real.numpy()
    np.testing.assert_allclose(outputs(circuit, rows), expected, 1e-4, 1e-5 * expected.max())
    assert cc.marginals(circuit, exact=False).nonnegative == "squares"


@each_compilation
@pytest.mark.parametrize("layer", ["cp", "cp-t", "tucker"])
def test_a_real_square_is_exactly_that_of_its_factor(layer, fold, optimize):
    factor, model = factor_and_square(embeddings(layer), fold, optimize)
    circuit = from_cirkit(model)
    assert_is_the_square(circuit, model, ROWS)
    if not optimize:  # which would round the products of the factor's own sums
        assert oracles.table(circuit) == [x**2 for x in oracles.table(from_cirkit(factor))]


@each_compilation
@pytest.mark.parametrize("layer", ["cp", "tucker"])
def test_a_complex_circuit_times_its_conjugate(layer, fold, optimize):
    _, model = factor_and_square(embeddings(layer, COMPLEX), fold, optimize, conjugate=True)
    assert_is_the_square(from_cirkit(model), model, ROWS)


def test_a_complex_circuit_times_itself_is_refused():
    with pytest.raises(cc.InputError, match="complex"):
        from_cirkit(factor_and_square(embeddings("cp", COMPLEX))[1])


@pytest.mark.parametrize("weights", [SIGNED, COMPLEX])
def test_categorical_leaves(weights):
    symbolic = tabular(
        "cp", args={"num_categories": 2}, features=3, units=2, sum_weight_param=weights
    )
    _, model = factor_and_square(symbolic, conjugate=True)
    assert_is_the_square(from_cirkit(model), model, ROWS)


def test_continuous_leaves():
    points = np.array([-0.5, 0.75], np.float32)
    gaussians = tabular("cp", "gaussian", {}, 3, 2, sum_weight_param=SIGNED)
    for symbolic, rows in ((gaussians, ROWS), (polynomials(2, 3), every_row([2, 2]))):
        _, model = factor_and_square(symbolic)
        assert_is_the_square(from_cirkit(model, points=points), model, rows, points)


def test_only_the_diagonal_of_several_outputs_is_a_square():
    _, model = factor_and_square(embeddings(num_classes=2))
    assert_is_the_square(from_cirkit(model, output=3), model, ROWS, output=3)
    expected = model(torch.tensor(ROWS)).detach().flatten(1)[:, 1].exp().real
    assert outputs(from_cirkit(model, output=1), ROWS) == pytest.approx(expected.numpy(), abs=1e-4)


def test_two_circuits_of_one_shape_are_no_square():
    context = PipelineContext("torch", semiring="complex-lse-sum")
    model = context.compile(operators.multiply(embeddings(), embeddings()))
    expected = model(torch.tensor(ROWS)).detach().flatten().exp().real.numpy()
    assert expected.min() < 0
    assert outputs(from_cirkit(model), ROWS) == pytest.approx(expected, abs=1e-4)


def test_a_large_sum_of_squares_through_a_file(tmp_path):
    models = [factor_and_square(embeddings(features=100, units=8))[1] for _ in range(2)]
    cc.save(cc.transform.mix(map(from_cirkit, models), [1, 1]), tmp_path / "sum.npz")
    circuit = cc.load(tmp_path / "sum.npz")
    drawn = cc.sample(circuit, 20, seed=0)
    assert drawn.nonnegative == "squares"
    logs = [model.double()(torch.tensor(drawn.samples).long()).real.flatten() for model in models]
    found = cc.likelihood(circuit, drawn.samples, exact=False).log_outputs
    assert found == pytest.approx(torch.logaddexp(*logs).detach().numpy(), abs=1e-5)
