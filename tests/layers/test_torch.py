"""Torch tensors in the place of arrays, and models that leave PyTorch as layers."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

torch = pytest.importorskip("torch")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

from circuitcheck import (  # noqa: E402
    CircuitBuilder,
    InputError,
    LayerBuilder,
    Samples,
    families,
    likelihood,
    separation_rank,
    transform,
)
from circuitcheck.learn import HMM, CircuitModule, Mixture, TreeCircuit  # noqa: E402
from circuitcheck.learn.devices import PreciseProduct  # noqa: E402
from tests import oracles  # noqa: E402
from tests.layered import layered  # noqa: E402


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_a_parameter_is_taken_at_its_binary_value(dtype):
    weights = torch.nn.Parameter(torch.tensor([0.1, 3.0], dtype=dtype))
    layers, scalars = LayerBuilder(1), CircuitBuilder(1)
    leaf = scalars.categorical("X1", weights)
    circuits = [
        layers.build(layers.input("X1", weights)),
        scalars.build(scalars.sum([leaf], weights[1:] / 3)),
        families.hmm(1, start=torch.ones(1), transitions=torch.ones(1, 1), emissions=weights[None]),
    ]
    circuits.append(transform.mix(circuits[:2], torch.tensor([0.25, 0.75])))
    assert [oracles.table(circuit) for circuit in circuits] == [weights.tolist()] * 4


def test_tensors_as_rows_tables_and_cuts():
    circuit, rows = families.hmm(3), torch.tensor([[0, 1, -1], [1, 1, 0]])
    expected = likelihood(circuit, rows.numpy()).mean_log_likelihood
    for given_rows in (rows, rows.float(), list(rows)):
        assert likelihood(circuit, given_rows).mean_log_likelihood == expected
    assert Samples(rows.abs()).rows.tolist() == rows.abs().tolist()
    assert separation_rank(torch.eye(3, requires_grad=True), "X1").rank == 3
    for cut in (torch.tensor([True, False, True]), torch.tensor([1, 3])):
        assert separation_rank(circuit, cut).cut == ("X1", "X3")
    with pytest.raises(InputError, match="positions run from 1"):
        separation_rank(circuit, torch.tensor([1, 0, 1]))


@given(layered(extreme=False), st.sampled_from(["linear", "log"]))
def test_a_module_of_layers_exports_what_a_module_of_scalars_does(circuit, form):
    modules = [CircuitModule(one, form=form) for one in (circuit, circuit._lowered())]
    noise = torch.rand(len(modules[0].weights), generator=torch.Generator().manual_seed(0))
    for module in modules:
        module.weights.data += noise
    ours, theirs = (module.to_circuit() for module in modules)
    assert ours._layers is not None
    assert ours == theirs


def test_models_export_as_layers():
    trees = [TreeCircuit(4, 3, 5, layout=layout, seed=0) for layout in ("standard", "left-chain")]
    rows = np.random.default_rng(0).integers(5, size=(6, 4))
    for model, tensors in ((HMM(4, 3, 5, seed=0), 3), (trees[0], 11), (Mixture(trees), 23)):
        circuit = model.to_circuit()
        assert len(circuit._layers.tensors) == tensors
        np.testing.assert_allclose(
            likelihood(circuit, rows).log_outputs, model(rows).detach(), 1e-5
        )


def test_an_hmm_over_a_whole_vocabulary_exports():
    circuit = HMM(32, 64, 50_257, seed=0).to_circuit()
    assert separation_rank(circuit, "A", seed=0).rank == 64


@pytest.fixture(params=["shared", "by backend"])
def tf32(request):
    """Switches TF32 on, in one of the two ways, and gives a function that says whether it is on."""
    matmul = torch.backends.cuda.matmul
    if request.param == "shared":
        torch.set_float32_matmul_precision("high")
        yield lambda: torch.get_float32_matmul_precision() == "high"
    elif hasattr(matmul, "fp32_precision"):
        matmul.fp32_precision = "tf32"
        yield lambda: matmul.fp32_precision == "tf32"
    else:
        pytest.skip("this PyTorch has one setting for all backends")
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("make", [TreeCircuit, HMM])
def test_products_do_not_run_in_tf32_and_the_setting_is_put_back(tf32, make):
    seen = []

    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.bmm):
                seen.append(tf32())
            return function(*args, **kwargs or {})

    model = make(4, 4, 3, seed=0)
    with Watching():
        logs = model([[0, 1, 2, 0]]).sum()
        forward = len(seen)
        logs.backward()
    assert 0 < forward < len(seen)
    assert set(seen) == {False}
    assert tf32()


def test_the_gradient_of_a_precise_product():
    left, right = (torch.rand(shape, dtype=float, requires_grad=True) for shape in ((2, 3), (3, 4)))
    assert torch.autograd.gradcheck(PreciseProduct.apply, (left, right))
