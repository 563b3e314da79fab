"""Against cirkit itself. docs/interop.md says how to run these."""

import itertools

import numpy as np
import pytest

pytest.importorskip("cirkit", reason="cirkit is not installed; see docs/interop.md")

import cirkit.symbolic.functional as operators
import torch
from cirkit.backend.torch.layers import TorchSumLayer
from cirkit.backend.torch.semiring import SumProductSemiring
from cirkit.pipeline import PipelineContext
from cirkit.symbolic.circuit import Circuit as SymbolicCircuit
from cirkit.symbolic.layers import HadamardLayer, PolynomialLayer, SumLayer
from cirkit.templates import data_modalities, pgms, tensor_factorizations
from cirkit.templates.utils import Parameterization
from cirkit.utils.scope import Scope

from circuitcheck import InputError, check, likelihood, mass, separation_rank
from circuitcheck.interop import from_cirkit
from tests.interop.agreement import assert_usable, every_row, outputs, some_rows, train

SOFTMAX = Parameterization(activation="softmax")
SIGNED = Parameterization()

each_compilation = pytest.mark.parametrize(
    ("fold", "optimize"), list(itertools.product([False, True], repeat=2))
)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def compiled(symbolic, semiring="lse-sum", fold=True, optimize=True):
    return PipelineContext("torch", semiring=semiring, fold=fold, optimize=optimize).compile(
        symbolic
    )


def tabular(layer="cp", leaf="categorical", args=None, features=5, units=3, **options):
    return data_modalities.tabular_data(
        num_features=features,
        input_layers={"name": leaf, "args": {"num_categories": 3} if args is None else args},
        num_input_units=units,
        sum_product_layer=layer,
        num_sum_units=units,
        **{"sum_weight_param": SOFTMAX, **options},
    )


def image(shape, graph, layer, units=2, leaf="categorical", **options):
    return data_modalities.image_data(
        shape,
        graph,
        input_layer=leaf,
        num_input_units=units,
        sum_product_layer=layer,
        num_sum_units=units,
        sum_weight_param=SOFTMAX,
        **options,
    )


def own_outputs(model, rows, semiring="lse-sum"):
    values = model(torch.tensor(rows)).detach().flatten(1).numpy()
    return values if semiring == "sum-product" else np.exp(values.astype(complex)).real


def assert_agrees(model, rows, semiring="lse-sum", signed=False):
    expected = own_outputs(model, rows, semiring)
    assert np.isfinite(expected).all()
    for output, column in enumerate(expected.T):
        found = outputs(from_cirkit(model, output=output), rows)
        slack = 1e-5 * np.abs(column).max() if signed else 0  # where terms cancel
        np.testing.assert_allclose(found, column, rtol=3e-5, atol=slack)


def trained(model, rows):
    train(model, lambda: -model(torch.tensor(rows[::7])).real.mean())
    return model


@each_compilation
@pytest.mark.parametrize("semiring", ["lse-sum", "sum-product", "complex-lse-sum"])
@pytest.mark.parametrize("layer", ["cp", "cp-t", "tucker"])
def test_every_assignment_of_a_tree(layer, semiring, fold, optimize):
    rows = every_row([3] * 5)
    model = trained(compiled(tabular(layer), semiring, fold, optimize), rows)
    assert_agrees(model, rows, semiring)


@each_compilation
@pytest.mark.parametrize("layer", ["cp", "cp-t", "tucker"])
@pytest.mark.parametrize("graph", ["quad-graph", "quad-tree-4", "poon-domingos"])
def test_images_with_mixing_layers_and_classes(graph, layer, fold, optimize):
    rows = some_rows([256] * 9, 8)
    symbolic = image((1, 3, 3), graph, layer, num_classes=2)
    assert_agrees(trained(compiled(symbolic, "lse-sum", fold, optimize), rows), rows)


@each_compilation
@pytest.mark.parametrize(
    ("leaf", "parameters", "args"),
    [
        ("categorical", {"logits": SIGNED}, {"num_categories": 4}),
        ("binomial", {"logits": SIGNED}, {"total_count": 3}),
        ("binomial", {"probs": Parameterization(activation="sigmoid")}, {"total_count": 3}),
    ],
)
def test_hidden_markov_models_with_each_leaf(leaf, parameters, args, fold, optimize):
    rows = every_row([4] * 4)
    symbolic = pgms.hmm([2, 0, 3, 1], leaf, 3, parameters, args)
    assert_agrees(trained(compiled(symbolic, "lse-sum", fold, optimize), rows), rows)


@each_compilation
@pytest.mark.parametrize("semiring", ["sum-product", "complex-lse-sum"])
@pytest.mark.parametrize("name", ["cp", "tucker", "tensor_train"])
def test_signed_tensor_factorisations(name, semiring, fold, optimize):
    rows, symbolic = every_row([2, 4, 3]), getattr(tensor_factorizations, name)((2, 4, 3), 3)
    model = trained(compiled(symbolic, semiring, fold, optimize), rows)
    assert from_cirkit(model).variables.sizes == (2, 4, 3)
    assert_agrees(model, rows, semiring, signed=True)


@each_compilation
@pytest.mark.parametrize("layer", ["cp", "cp-t"])
def test_products_and_their_integrals(layer, fold, optimize):
    """Different widths, so that a transposed TensorDot cannot pass."""
    one, other = (
        tabular(layer, "embedding", {"num_states": 2}, 4, units, sum_weight_param=SIGNED)
        for units in (2, 3)
    )
    context = PipelineContext("torch", semiring="complex-lse-sum", fold=fold, optimize=optimize)
    product = operators.multiply(one, other)
    model, total = context.compile(product), context.compile(operators.integrate(product))
    assert optimize == any(type(part).__name__ == "TorchTensorDotLayer" for part in model.layers)
    assert_agrees(model, every_row([2] * 4), signed=True)
    expected = pytest.approx(total().exp().real.item(), rel=1e-3)
    assert float(mass(from_cirkit(model)).value) == expected
    assert float(mass(from_cirkit(total)).value) == expected


@each_compilation
def test_marginals_evidence_and_several_outputs(fold, optimize):
    context = PipelineContext("torch", semiring="lse-sum", fold=fold, optimize=optimize)
    symbolic, rows = tabular(), every_row([3] * 5)
    trained(context.compile(symbolic), rows)
    for derived in (
        operators.integrate(symbolic, Scope([0, 3])),
        operators.evidence(symbolic, {0: 2, 3: 1}),
    ):
        model = context.compile(derived)
        assert from_cirkit(model).variables.names == ("X2", "X3", "X5")
        assert check(from_cirkit(model)).structured
        assert_agrees(model, rows)
    several = operators.concatenate([tabular(num_classes=2), tabular("tucker", num_classes=2)])
    assert_agrees(context.compile(several), rows[::5])


@pytest.fixture
def _no_floor(monkeypatch):
    """cirkit raises every logarithm to -708, which is above the likelihood of a whole image."""
    for module in ("semiring", "utils"):
        monkeypatch.setattr(f"cirkit.backend.torch.{module}.LOG_CLAMP_MIN", -np.inf)


@pytest.mark.usefixtures("_no_floor")
@pytest.mark.parametrize("leaf", ["categorical", "binomial"])
def test_whole_images(leaf):
    model = compiled(image((1, 28, 28), "quad-graph", "cp", leaf=leaf)).double()
    rows = np.concatenate([some_rows([256] * 784, 6), [[0] * 784, [255] * 784]])
    expected = trained(model, rows)(torch.tensor(rows)).detach().numpy().ravel()
    found = likelihood(from_cirkit(model), rows).log_outputs
    # Even in float64, cirkit has its binomial coefficients in float32.
    np.testing.assert_allclose(found, expected, rtol=1e-5 if leaf == "binomial" else 1e-12)


def test_the_result_is_usable(tmp_path):
    circuit = from_cirkit(compiled(tabular()), variables=list("abcde"))
    assert circuit.variables.names == tuple("abcde")
    assert check(circuit).structured
    assert_usable(circuit, tmp_path)


def test_the_rank_of_a_chain_is_its_width():
    model = compiled(pgms.hmm(range(16), "categorical", 32, None, {"num_categories": 2}))
    assert separation_rank(from_cirkit(model), "1-8", seed=0).rank == 32


POINTS = np.array([0.75, -1.5, 0.0])


@pytest.fixture
def _in_float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def assert_agrees_at_points(model, columns, semiring="lse-sum"):
    rows = every_row([len(POINTS)] * columns)
    expected = own_outputs(model, POINTS[rows], semiring).ravel()
    found = outputs(from_cirkit(model, points=POINTS), rows)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12 * np.abs(expected).max())


@each_compilation
@pytest.mark.usefixtures("_in_float64")
def test_gaussians_with_their_products_marginals_and_evidence(fold, optimize):
    """A product of Gaussians is not normalised, so its leaves have a log partition."""
    context = PipelineContext("torch", semiring="lse-sum", fold=fold, optimize=optimize)
    one, other = (tabular("cp", "gaussian", {}, 4, units) for units in (2, 3))
    trained(context.compile(one), POINTS[every_row([3] * 4)])
    for symbolic in (
        one,
        operators.multiply(one, other),
        operators.integrate(one, Scope([1])),
        operators.evidence(one, {0: 0.3, 2: -2.5}),
    ):
        assert_agrees_at_points(context.compile(symbolic), 4)


def polynomials(degree, units):
    leaves = [PolynomialLayer(Scope([column]), units, degree=degree) for column in (0, 1)]
    product, top = HadamardLayer(units, 2), SumLayer(units, 1)
    return SymbolicCircuit([*leaves, product, top], {product: leaves, top: [product]}, [top])


@each_compilation
@pytest.mark.usefixtures("_in_float64")
def test_polynomials_keep_the_rank_that_their_degree_allows(fold, optimize):
    context = PipelineContext("torch", semiring="sum-product", fold=fold, optimize=optimize)
    symbolic = polynomials(2, 6)
    model = context.compile(symbolic)
    assert_agrees_at_points(model, 2, "sum-product")
    assert separation_rank(from_cirkit(model, points=np.linspace(-1, 1, 10)), "X1").rank == 3
    observed = context.compile(operators.evidence(symbolic, {0: 0.3}))
    assert_agrees_at_points(observed, 2, "sum-product")


def test_a_table_of_finite_and_continuous_columns(tmp_path):
    gaussian = {"name": "gaussian", "args": {}}
    leaves = [gaussian, {"name": "categorical", "args": {"num_categories": 2}}, gaussian]
    symbolic = data_modalities.tabular_data(
        num_features=3,
        input_layers=leaves,
        num_input_units=3,
        sum_product_layer="cp",
        num_sum_units=3,
        sum_weight_param=SOFTMAX,
    )
    model, rows = compiled(symbolic), every_row([4, 2, 3])
    heights, weights = torch.linspace(-0.9, 0.9, 4), torch.tensor([2, 0, 1])
    points = {"weight": weights, "height": heights}
    circuit = from_cirkit(model, variables=["height", "smokes", "weight"], points=points)
    assert circuit.variables.labels("height") == ("-0.9", "-0.3", "0.3", "0.9")
    data = np.stack([heights.numpy()[rows[:, 0]], rows[:, 1], weights.numpy()[rows[:, 2]]], 1)
    expected = np.log(own_outputs(model, data.astype(np.float32)).ravel())
    np.testing.assert_allclose(likelihood(circuit, rows).log_outputs, expected, rtol=1e-5)
    assert_usable(circuit, tmp_path)


def test_refusals():
    with pytest.raises(InputError, match=r"continuous or unbounded leaves, on 'X1', .* points=\["):
        from_cirkit(compiled(tabular(leaf="gaussian", args={})))
    with pytest.raises(InputError, match="Pass what cirkit's `compile` returns"):
        from_cirkit(tabular())
    symbolic = tabular(sum_weight_param=Parameterization(dtype="complex"))
    with pytest.raises(InputError, match="Layer: its weights are complex"):
        from_cirkit(compiled(symbolic, "complex-lse-sum"))
    with pytest.raises(InputError, match="its weights are bfloat16"):
        from_cirkit(compiled(tabular()).bfloat16())


def test_a_subclass_or_a_new_semiring_is_not_guessed_at():
    model = compiled(tabular(), optimize=False)
    layer = next(layer for layer in model.layers if type(layer) is TorchSumLayer)
    layer.semiring = type("MaxProduct", (SumProductSemiring,), {"__module__": "mine"})
    with pytest.raises(InputError, match="its semiring, MaxProduct"):
        from_cirkit(model)
    layer.__class__ = type("TorchSumLayer", (TorchSumLayer,), {"__module__": "mine"})
    with pytest.raises(InputError, match=r"mine\.TorchSumLayer: it is not a supported"):
        from_cirkit(model)


def test_a_square_of_a_billion_edges_keeps_its_factors():
    symbolic = tabular("cp", "embedding", {"num_states": 2}, 16, 256)
    model = compiled(operators.multiply(symbolic, symbolic), "complex-lse-sum").double()
    circuit, rows = from_cirkit(model), some_rows([2] * 16, 4)
    assert circuit.edge_count > 10**9
    assert sum(tensor.values.size for tensor in circuit._layers.tensors) < 10**7
    expected = model(torch.tensor(rows)).detach().real.numpy().ravel()
    np.testing.assert_allclose(likelihood(circuit, rows, exact=False).log_outputs, expected, 1e-8)


@each_compilation
def test_each_output_of_a_product_of_classifiers(fold, optimize):
    one, other = (
        tabular("cp-t", "embedding", {"num_states": 2}, 4, units, num_classes=units)
        for units in (2, 3)
    )
    model = compiled(operators.multiply(one, other), "complex-lse-sum", fold, optimize)
    assert_agrees(model, every_row([2] * 4), signed=True)


def test_a_mixing_layer_has_an_edge_for_each_input_and_a_witness_names_its_unit():
    model = compiled(image((1, 4, 4), "quad-graph", "cp", units=32))
    circuit = from_cirkit(model)
    assert {layer.fan_in for layer in circuit._layers if layer.groups == 32} == {2}
    name, unit = check(circuit).deterministic.witness.node.rstrip("]").split("[")
    number, fold = map(int, name.removeprefix("layer").split("."))
    assert model.layers[number].weight()[fold, int(unit)].tolist() == list(
        circuit.node(f"{name}[{unit}]").weights
    )
