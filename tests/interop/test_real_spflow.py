"""Against SPFlow 1 itself. docs/interop.md says how to run these."""

import numpy as np
import pytest

pytest.importorskip("spflow", reason="SPFlow 1 is not installed; see docs/interop.md")

import torch
from spflow.learn.cnet import learn_cnet
from spflow.learn.learn_spn import learn_spn
from spflow.meta import Scope
from spflow.modules import leaves
from spflow.modules.einsum import EinsumLayer, LinsumLayer
from spflow.modules.leaves import Bernoulli, Binomial, Categorical, CLTree, Normal
from spflow.modules.ops import Cat, SplitByIndex, SplitConsecutive, SplitInterleaved, SplitMode
from spflow.modules.products import ElementwiseProduct, OuterProduct, Product
from spflow.modules.sums import ElementwiseSum, RepetitionMixingLayer, Sum
from spflow.zoo.einet import Einet
from spflow.zoo.hclt import learn_hclt_categorical
from spflow.zoo.naive_bayes import NaiveBayes
from spflow.zoo.rat import RatSPN

from circuitcheck import InputError, check, likelihood
from circuitcheck.interop import from_spflow
from tests import oracles
from tests.interop.agreement import assert_usable, every_row, outputs, train


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    np.random.seed(0)
    torch.set_num_threads(1)


def own_logs(model, rows):
    return model.log_likelihood(torch.tensor(rows).float())


def assert_agrees(model, sizes, steps=3, least_defined=1, count=None):
    rows = every_row(sizes)
    train(model, lambda: -own_logs(model, rows[::3]).mean(), steps)
    expected = own_logs(model, rows).detach().double().exp().flatten(1).numpy()
    assert np.isfinite(expected).mean() >= least_defined
    for output, column in enumerate(expected.T[:count]):
        found = outputs(from_spflow(model, output=output), rows)
        defined = np.isfinite(column)
        np.testing.assert_allclose(found[defined], column[defined], rtol=2e-5)


def leaf(columns, channels=2, repetitions=1, size=2):
    return Categorical(Scope(columns), channels, repetitions, K=size)


def clustered(columns, size, count=400):
    """Rows that mostly repeat one hidden value in each half."""
    hidden = torch.randint(size, (count, 2)).repeat_interleave(columns // 2, dim=1)
    noise = torch.randint(size, hidden.shape)
    return torch.where(torch.rand(hidden.shape) < 0.8, hidden, noise).float()


LAYERS = {
    "leaf": lambda: leaf([2, 0, 1], 2, 3),
    "sum": lambda: Sum(leaf([3, 1], 3, 2), 2, 2),
    "sum of one repetition's weights": lambda: Sum(leaf([3, 1], 3, 2), 2),
    "mixture": lambda: Sum([Product(leaf([0, 1, 2, 3], 2)), Product(leaf([3, 2, 1, 0], 3))], 2),
    "product of a list": lambda: Product([leaf([3]), leaf([1, 0])]),
    "cat": lambda: Cat([leaf([3]), leaf([1, 0])], dim=1),
    "shared": lambda: Sum([Sum(shared := Product(leaf([0, 1, 2])), 3), shared]),
    "repetitions": lambda: RepetitionMixingLayer(leaf([1, 0], 2, 3), 2, 3),
    "elementwise sum": lambda: ElementwiseSum(
        [leaf([0, 1], channels, 2) for channels in (3, 1, 3, 3)], 2, num_repetitions=2
    ),
    "elementwise": lambda: ElementwiseProduct([leaf([0, 3], 3, 2), leaf([2, 1], 1, 2)]),
    "outer": lambda: OuterProduct([leaf([0, 3], 3, 2), leaf([2, 1], 2, 2)]),
    "outer of three": lambda: OuterProduct([leaf([0], 2), leaf([2], 3), leaf([1], 4)]),
    "consecutive": lambda: OuterProduct(SplitConsecutive(leaf([0, 1, 2, 3]))),
    "uneven": lambda: ElementwiseProduct(SplitConsecutive(leaf([0, 1, 2]))),
    "interleaved": lambda: ElementwiseProduct(SplitInterleaved(leaf([0, 1, 2, 3]))),
    "by index": lambda: OuterProduct(SplitByIndex(leaf([0, 1, 2, 3]), [[3, 0], [1, 2]])),
    "einsum": lambda: EinsumLayer([leaf([0, 3], 3, 2), leaf([2, 1], 4, 2)], 2),
    "linsum": lambda: LinsumLayer([leaf([0, 3], 3, 2), leaf([2, 1], 3, 2)], 2),
    "split einsum": lambda: EinsumLayer(leaf([0, 1, 2, 3], 3), 2),
    "naive Bayes": lambda: NaiveBayes(leaf([0, 1, 2, 3], 3), num_classes=3),
}


@pytest.mark.parametrize("name", LAYERS)
def test_every_output_of_a_layer(name):
    assert_agrees(LAYERS[name](), [2] * 4)


def mixed_leaves(channels, repetitions):
    trials = torch.tensor([2, 3]).reshape(2, 1, 1)
    return [
        Bernoulli(Scope([4, 0]), channels, repetitions),
        Binomial(Scope([1, 3]), channels, repetitions, total_count=trials),
        leaf([2], channels, repetitions, 3),
    ]


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize("outer", [False, True])
@pytest.mark.parametrize("split", [SplitMode.consecutive, SplitMode.interleaved])
@pytest.mark.parametrize("depth", [1, 2])
def test_rat_spn(depth, split, outer, classes):
    model = RatSPN(mixed_leaves(2, 3), classes, 4, 3, depth, outer, split())
    assert from_spflow(model).variables.sizes == (2, 3, 3, 4, 2)
    assert_agrees(model, [2, 3, 3, 4, 2])


@pytest.mark.parametrize("layer", ["linsum", "einsum"])
@pytest.mark.parametrize("structure", ["top-down", "bottom-up"])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_einet(depth, structure, layer):
    model = Einet(mixed_leaves(2, 3), 2, 3, 2, depth, 3, layer, structure)
    assert_agrees(model, [2, 3, 3, 4, 2])


def test_the_classes_of_a_classifier():
    model = RatSPN([leaf([0, 1, 2, 3], 2, 2)], 3, 2, 2, 2)
    assert_agrees(model.root_node.inputs, [2] * 4)


@pytest.mark.parametrize("channels", [1, 2])
def test_learn_spn(channels, tmp_path):
    leaves = Bernoulli(Scope(range(6)), channels)
    model = learn_spn(clustered(6, 2), leaves, channels, min_instances_slice=150)
    assert any(type(module) is Sum for module in model.modules())
    # SPFlow gives NaN at some rows where a leaf has learned a probability of exactly 0 or 1.
    assert_agrees(model, [2] * 6, steps=0, least_defined=0.5)
    for output in range(channels):
        assert sum(oracles.table(from_spflow(model, output=output))) == pytest.approx(1)
    assert_usable(from_spflow(model, output=0), tmp_path)


def test_hidden_chow_liu_trees(tmp_path):
    model = learn_hclt_categorical(clustered(4, 3), num_hidden_cats=3, num_trees=2)
    assert_agrees(model, [3] * 4)
    assert_usable(from_spflow(model), tmp_path)


def test_chow_liu_trees():
    model = CLTree(Scope([2, 0, 3, 1]), 2, 2, K=3, parents=torch.tensor([2, 2, -1, 0]))
    assert_agrees(model, [3] * 4, count=4)
    assert check(from_spflow(model, output=0)).deterministic
    with pytest.raises(InputError, match=r"has 4 outputs.* from 0 to 3"):
        from_spflow(model)


@pytest.mark.parametrize("above", [lambda tree: tree, Sum], ids=["bare", "under a sum"])
def test_a_chow_liu_tree_has_one_output_and_the_rest_is_padding(above):
    tree = CLTree(Scope(list(range(4))), K=2)
    tree.maximum_likelihood_estimation(clustered(4, 2))
    model, rows = above(tree), every_row([2] * 4)
    whole = own_logs(model, rows).detach().flatten(1).sum(1).exp()
    np.testing.assert_allclose(outputs(from_spflow(model), rows), whole, rtol=2e-5)
    with pytest.raises(InputError, match="place 2 only pads"):
        from_spflow(model, output=2)


def test_cutset_networks(tmp_path):
    model = learn_cnet(clustered(6, 2), cardinalities=2, min_instances_slice=150)
    assert any(type(module) is CLTree for module in model.modules())
    assert_agrees(model, [2] * 6, steps=0)
    assert check(from_spflow(model)).deterministic
    assert_usable(from_spflow(model), tmp_path)


def test_weights_that_float32_rounds_to_zero_are_kept():
    sure = Bernoulli(Scope([0]), logits=torch.tensor([[[300.0], [-200.0]]]))
    rare = Categorical(Scope([1]), logits=torch.tensor([[[[0.0, -150.0]], [[-160.0, 0.0]]]]))
    model = Sum(Product([sure, rare]))
    model.log_weights = torch.tensor([0.0, -120.0]).reshape(1, 2, 1, 1)
    rows = every_row([2, 2])
    found = likelihood(from_spflow(model), rows).log_outputs
    np.testing.assert_allclose(found, own_logs(model, rows).detach().ravel(), rtol=1e-6, atol=1e-9)


def test_weights_are_the_floats_themselves():
    model = Sum(leaf([0], 3))
    assert list(from_spflow(model).root.weights) == model.weights.ravel().tolist()


def positive():
    return torch.rand(2, 3, 2) + 0.5


REALS, COUNTS = [1.25, 0.5, 2.0], [3, 0, 7]


@pytest.mark.parametrize(
    ("name", "parameters", "points"),
    [
        ("Normal", {"loc": positive, "scale": positive}, [-1, *REALS]),
        ("Laplace", {"loc": positive, "scale": positive}, [-1, *REALS]),
        ("LogNormal", {"loc": positive, "scale": positive}, REALS),
        ("Exponential", {"rate": positive}, [0, *REALS]),
        ("Gamma", {"concentration": positive, "rate": positive}, REALS),
        ("Uniform", {"low": lambda: positive() - 0.5, "high": lambda: positive() + 1}, REALS),
        ("Poisson", {"rate": positive}, COUNTS),
        ("Geometric", {"logits": positive}, COUNTS),
        ("NegativeBinomial", {"total_count": lambda: 3 * positive(), "logits": positive}, COUNTS),
    ],
)
def test_each_continuous_or_unbounded_leaf(name, parameters, points):
    given = {key: draw() for key, draw in parameters.items()}
    below = getattr(leaves, name)(Scope([1, 0]), num_repetitions=2, validate_args=False, **given)
    assert_agrees_at(Sum(Product(below), out_channels=1, num_repetitions=2), 2, points)


def assert_agrees_at(model, columns, points):
    rows = every_row([len(points)] * columns)
    expected = own_logs(model, np.array(points)[rows]).detach().double().exp().flatten(1).numpy()
    assert expected.any()
    for output, column in enumerate(expected.T):
        found = outputs(from_spflow(model, output=output, points=points), rows)
        np.testing.assert_allclose(found, column, rtol=2e-5)


def test_histograms_inside_their_bins_at_their_edges_and_beyond():
    edges, logits = torch.tensor([0, 0.5, 2, 3]), torch.randn(1, 2, 2, 3)
    model = leaves.Histogram(Scope([0]), bin_edges=edges, num_repetitions=2, logits=logits)
    assert_agrees_at(model, 1, [-1, 0, 0.25, 0.5, 2.5, 3])


def test_a_gaussian_einet():
    model = Einet([Normal(Scope(list(range(4))), 3, 2)], 1, 3, 3, depth=2, num_repetitions=2)
    assert_agrees_at(model, 4, REALS)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Product([leaf([0], 1), Normal(Scope([1]))]), "leaves, on 'X2', .* points="),
        (lambda: type("Mine", (leaves.Poisson,), {})(Scope([0])), "Mine: it is not a supported"),
        (lambda: Bernoulli(Scope([0], [1]), parameter_fn=dict), "Bernoulli: it is conditional"),
        (lambda: CLTree(Scope([0, 1]), K=2), "CLTree: its tree has not been learned"),
        (lambda: leaf([0, 1], 3), r"6 outputs, in the shape \(2, 3, 1\)"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InputError, match=message):
        from_spflow(build())
