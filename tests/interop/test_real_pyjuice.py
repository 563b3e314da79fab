"""Against PyJuice itself, as far as it runs on a CPU. docs/interop.md says how to run these."""

import importlib.util
import random
import tracemalloc

import numpy as np
import pytest

if not importlib.util.find_spec("pyjuice"):
    pytest.skip("PyJuice is not installed; see docs/interop.md", allow_module_level=True)

import torch

from circuitcheck import CircuitCheckWarning, InputError, check, likelihood, separation_rank
from circuitcheck.interop import from_pyjuice
from tests.interop.agreement import assert_usable, every_row, outputs, some_rows
from tests.interop.pyjuice_on_cpu import TOLERANCE, compiled, forward, import_pyjuice

juice = import_pyjuice()
dists, structures = juice.nodes.distributions, juice.structures
inputs, multiply, summate = juice.inputs, juice.multiply, juice.summate

pytestmark = pytest.mark.filterwarnings("ignore:Sparse invariant checks")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    random.seed(0)
    torch.set_num_threads(1)


def leaves(column, blocks=1, size=2, values=3):
    return inputs(column, blocks, dists.Categorical(values), block_size=size)


def mixture(*children, nodes=1):
    return summate(*children, num_node_blocks=nodes, block_size=1)


def trained(root):
    """As after training, the compiled weights have changed and those in the nodes have not."""
    model = compiled(root)
    model.params.mul_(torch.rand_like(model.params) + 0.5)
    for layer in model.input_layer_group:
        if layer.dist_signature in ("Categorical", "Bernoulli", "Gaussian", "DiscreteLogistic"):
            layer.params.data.mul_(torch.rand_like(layer.params) / 2 + 0.5)
    return model


def assert_agrees(root, rows, atol=0.0):
    model = trained(root)
    for output, column in enumerate(forward(model, rows).T):
        circuit = from_pyjuice(model, output=output)
        assert column.any()
        np.testing.assert_allclose(outputs(circuit, rows), column, TOLERANCE, atol=atol)
    return circuit


def weight_count(circuit):
    return sum(tensor.values.size for tensor in circuit._layers.tensors)


@pytest.mark.parametrize("homogeneous", [True, False])
@pytest.mark.parametrize("block_size", [1, 2, 4])
def test_hidden_markov_models(block_size, homogeneous, tmp_path):
    root = structures.HMM(4, 4, 3, homogeneous, block_size)
    circuit = assert_agrees(root, every_row([3] * 4))
    assert len(circuit._layers.tensors) == (3 if homogeneous else 8)
    assert check(circuit).structured
    assert_usable(circuit, tmp_path)


def test_a_hidden_chow_liu_tree_with_several_outputs():
    data, dist = torch.rand(50, 5), dists.Categorical(3)
    root = structures.HCLT(data, 4, num_root_ns=4, block_size=2, input_dist=dist)
    assert_agrees(root, every_row([3] * 5)[::5])


def test_sums_of_several_children():
    root = structures.RAT_SPN(5, 4, 2, 3, block_size=2, input_dist=dists.Categorical(2))
    assert_agrees(root, every_row([2] * 5))
    root = structures.PD((2, 3), 2, split_intervals=1, input_dist=dists.Categorical(2))
    assert_agrees(root, every_row([2] * 6))


def random_edges(rows, columns, most):
    """In no order, and some blocks have more of them than others."""
    edges = [
        (row, column)
        for row in range(rows)
        for column in random.sample(range(columns), random.randint(1, most))
    ]
    random.shuffle(edges)
    return torch.tensor(edges).T


@pytest.mark.parametrize(("blocks", "size", "is_grouped"), [(3, 2, False), (16, 16, True)])
def test_block_sparse_sums_that_are_tied(blocks, size, is_grouped):
    def pair(first):
        return multiply(leaves(first, blocks, size, 2), leaves(first + 1, blocks, size, 2))

    edges = random_edges(blocks, 2 * blocks, 2)
    one = summate(pair(0), pair(0), edge_ids=edges, block_size=size)
    other = one.duplicate(pair(2), pair(2), tie_params=True)
    circuit = assert_agrees(mixture(multiply(one, other)), every_row([2] * 4)[::5])
    assert any(layer.groups > 1 for layer in circuit._layers) == is_grouped


def test_a_sum_whose_blocks_are_smaller_or_larger_than_its_childrens():
    narrow = summate(leaves(0, 3, 4), edge_ids=random_edges(4, 3, 2), block_size=2)
    wide = summate(multiply(narrow, leaves(1, 4, 2)), edge_ids=random_edges(2, 4, 3), block_size=8)
    assert_agrees(mixture(multiply(wide, leaves(2, 2, 8))), every_row([3] * 3))


def test_two_edges_between_one_pair_of_blocks_add_up():
    edges = torch.tensor([[0, 0, 0], [1, 0, 1]])
    root = summate(multiply(leaves(0, 2), leaves(1, 2)), edge_ids=edges, block_size=1)
    assert_agrees(root, every_row([3, 3]))


@pytest.mark.parametrize("by_node", [False, True])
def test_sparse_products(by_node):
    scale = 4 if by_node else 1
    edges = torch.stack([torch.randint(scale * n, (5 * scale,)) for n in (2, 3)], dim=1)
    below = summate(leaves(1), num_node_blocks=3, block_size=4)
    product = multiply(leaves(0, 2, 4), below, edge_ids=edges, sparse_edges=by_node)
    assert_agrees(mixture(product, nodes=2), every_row([3, 3]))


def test_a_product_of_every_pair_is_a_kronecker_layer():
    edges = torch.tensor(every_row([2, 4]))
    product = multiply(leaves(0), leaves(1, 2), edge_ids=edges, sparse_edges=True)
    circuit = assert_agrees(mixture(product), every_row([3, 3]))
    assert [layer.operation for layer in circuit._layers][2:] == ["kronecker", "sum"]


def monarch_hmm(length, side, values):
    """The transition is two block-diagonal sums, with the nodes transposed between them."""
    diagonal = torch.arange(side).repeat(2, 1)
    transposed = torch.arange(side * side).reshape(side, side).T.reshape(-1, 1)
    emitted = leaves(0, side, side, values)
    state, sums = multiply(emitted), {}

    def tied_sum(which, below):
        if which in sums:
            return sums[which].duplicate(below, tie_params=True)
        return sums.setdefault(which, summate(below, edge_ids=diagonal, block_size=side))

    for column in range(1, length):
        turned = multiply(tied_sum(0, state), edge_ids=transposed, sparse_edges=True)
        state = multiply(emitted.duplicate(column, tie_params=True), tied_sum(1, turned))
    return mixture(state)


def test_a_monarch_transition_stays_small():
    model, rows = trained(monarch_hmm(4, 32, 5)), some_rows([5] * 4, 8)
    circuit = from_pyjuice(model)
    assert weight_count(circuit) < 2 * 32**3 + 8 * 32**2
    expected = np.log(forward(model, rows)).ravel()
    np.testing.assert_allclose(likelihood(circuit, rows).log_outputs, expected, TOLERANCE)
    assert separation_rank(circuit, "X1,X2", seed=0).rank == 25


def masked(mode, mask):
    dist = dists.MaskedCategorical(4, mode)
    return lambda column: inputs(column, 2, dist, mask=torch.tensor(mask))


@pytest.mark.parametrize(
    ("leaf", "values"),
    [
        (lambda column: inputs(column, 2, dists.Bernoulli()), 2),
        (lambda column: inputs(column, 2, dists.DiscreteLogistic((-1.0, 2.0), 6)), 6),
        (masked("range", [[0, 2], [1, 4]]), 4),
        (masked("rev_range", [[0, 2], [1, 2]]), 4),
        (masked("full_mask", [[1, 0, 1, 0], [0, 1, 1, 1]]), 4),
    ],
)
def test_each_finite_leaf(leaf, values):
    root = mixture(multiply(leaf(0), leaf(1)))
    assert_agrees(root, every_row([values] * 2), atol=1e-9)  # a masked value is 1e-10 in PyJuice


def test_literals_make_a_deterministic_circuit():
    def term(*values):
        return multiply(*(inputs(n, 1, dists.Literal(value)) for n, value in enumerate(values)))

    root = mixture(term(True, 2, True), term(False, 0, True))
    model, rows = trained(root), every_row([2, 3, 2])
    circuit = from_pyjuice(model)
    assert circuit.variables.sizes == (2, 3, 2)
    np.testing.assert_allclose(outputs(circuit, rows), forward(model, rows).ravel(), TOLERANCE)
    assert check(circuit).deterministic


def test_indicators():
    """PyJuice 2.6.3 cannot evaluate these. A node's parameter is the value that it asks for."""
    nodes = inputs(0, 2, dists.Indicator(3), params=torch.tensor([2.0, 0.0]))
    assert outputs(from_pyjuice(nodes, output=0), every_row([3])).tolist() == [0, 0, 1]


def test_tied_gaussians_at_points():
    first = inputs(0, 3, dists.Gaussian(0.0, 1.0))
    model = trained(mixture(multiply(first, first.duplicate(1, tie_params=True))))
    points, rows = np.array([0.5, -2, 1]), every_row([3, 3])
    circuit = from_pyjuice(model, points=points)
    expected = forward(model, points[rows]).ravel()
    np.testing.assert_allclose(outputs(circuit, rows), expected, TOLERANCE)
    assert len(circuit._layers.tensors) == 2
    assert from_pyjuice(model, points={"X1": [0], "X2": [0, 1]}).variables.sizes == (1, 2)


def test_nodes_that_were_never_compiled_against_the_forward_algorithm():
    start, moves, emissions = (torch.rand(*shape) for shape in [(4,), (4, 4), (4, 3)])
    root = structures.HMM(3, 4, 3, True, 2, moves.clone(), emissions.clone(), start.clone())
    start, moves, emissions = (x / x.sum(-1, keepdim=True) for x in (start, moves, emissions))
    table = torch.einsum("i,ia,ij,jb,jk,kc->abc", start, *[emissions, moves] * 2, emissions)
    np.testing.assert_allclose(outputs(from_pyjuice(root), every_row([3] * 3)), table.ravel(), 1e-5)


def test_compiled_nodes_may_be_stale():
    model = trained(structures.HMM(3, 2, 2))
    with pytest.warns(CircuitCheckWarning, match="Pass the TensorCircuit"):
        stale = from_pyjuice(model.root_ns)
    assert stale.root.weights != from_pyjuice(model).root.weights


def test_a_long_tied_model_takes_the_memory_of_one_position():
    states, words = 256, 8000
    start, moves, emissions = (
        torch.rand(states),
        torch.rand(states, states),
        torch.rand(states, words),
    )
    root = structures.HMM(600, states, words, True, 64, moves, emissions, start)
    tracemalloc.start()
    circuit = from_pyjuice(root)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert weight_count(circuit) == states * (1 + states + words)
    assert peak < 2 * emissions.nbytes


def tied_to_other_edges():
    one, other = (
        summate(leaves(column, 2), edge_ids=torch.tensor(edges), block_size=2)
        for column, edges in enumerate([[[0, 1], [0, 1]], [[0, 1], [1, 0]]])
    )
    other.set_source_ns(one)
    return initialised(mixture(multiply(one, other)))


def initialised(root):
    root.init_parameters()
    return root


def diverged():
    root = initialised(mixture(leaves(0)))
    root.get_params()[0, 0, 0] = torch.nan
    return root


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: "hmm.jpc", "neither a TensorCircuit nor the nodes"),
        (lambda: structures.HMM(2, 2, 2), r"InputNodes: it has no weights yet.*init_parameters"),
        (lambda: masked("range", [[0, 2], [1, 4]])(0), "it has no weights yet"),
        (lambda: inputs(0, 1, dists.External()), "External: it is not a supported"),
        (lambda: inputs([0, 1], 1, dists.Literal(1)), "it reads 2 variables"),
        (lambda: inputs(0, 1, dists.Literal(-1)), "not a whole number from 0 to 1"),
        (lambda: initialised(inputs(0, 1, dists.Gaussian(0.0, 1.0))), "on 'X1', .* points="),
        (lambda: initialised(leaves(0)), "has 2 outputs"),
        (lambda: type("Mine", (juice.nodes.SumNodes,), {})(1, [leaves(0)]), "Mine: it is not a"),
        (tied_to_other_edges, "SumNodes: it is tied to nodes that have other edges"),
        (diverged, "SumNodes: one of its weights is infinite or NaN"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InputError, match=message):
        from_pyjuice(build())
