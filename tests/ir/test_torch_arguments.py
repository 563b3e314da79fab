"""Torch tensors that stand in lists, or that have no plain values."""

from fractions import Fraction

import numpy as np
import pytest

from circuitcheck import InputError, LayerBuilder, families, separation_rank, transform
from tests import oracles

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("split", [list, lambda rows: [tuple(row) for row in rows]])
def test_a_matrix_may_be_a_list_of_tensors(dtype, split):
    weights = torch.tensor([[0.1, 3.0], [0.0, 0.5]], dtype=dtype, requires_grad=True)
    b = LayerBuilder(1)
    circuit = b.build(b.sum([b.input("X1", split(weights))], [1, 2]))
    assert oracles.table(circuit) == [Fraction(weights[0, 0].item()), 4]


def test_shares_and_masks_may_be_lists_of_tensors_without_axes():
    chain = families.hmm(3)
    mixture = transform.mix([chain, chain], list(torch.tensor([0.25, 0.5], requires_grad=True)))
    assert mixture.root.weights == (0.25, 0.5)
    assert separation_rank(chain, list(torch.tensor([True, False, True]))).cut == ("X1", "X3")


@pytest.mark.parametrize("cut", [torch.tensor(True), np.array(True)])
def test_a_single_truth_value_is_no_named_cut(cut):
    with pytest.raises(InputError, match="must be a list"):
        families.hmm(3).annotated(cuts={"left": cut})


def test_a_tensor_on_the_meta_device_is_refused():
    with pytest.raises(InputError, match=r"'layer0': .* meta device"):
        LayerBuilder(1).input("X1", torch.ones(2, device="meta"))
