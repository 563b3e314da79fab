"""As much of PyJuice as runs without a GPU, and an evaluator to stand in for the rest.

PyJuice imports Triton, which takes 1 GB, and has no forward pass for the CPU. Building nodes and
compiling them need neither, once the calls that pick a device do nothing. `forward` then reads only
what the kernels read, which is the compiled tables and the flat weights, and never the nodes.

With Triton installed and TRITON_INTERPRET=1, `forward` is PyJuice's own, kernels and all.
"""

import contextlib
import importlib.util
import os
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch

from circuitcheck.engine.tiles import ceil_div

RUNS_KERNELS = os.environ.get("TRITON_INTERPRET") == "1"
TOLERANCE = 1e-4 if RUNS_KERNELS else 1e-9  # the kernels compute in float32


def import_pyjuice():
    stand_ins = {}
    if not importlib.util.find_spec("triton"):
        triton = mock.MagicMock(__version__="3.6.0", cdiv=ceil_div)
        triton.next_power_of_2 = _next_power_of_2
        for name in ("", ".language", ".runtime", ".runtime.jit"):
            stand_ins[f"triton{name}"] = triton
    sys.modules.update(stand_ins)
    try:
        with mock.patch("torch.compile", _uncompiled):
            return importlib.import_module("pyjuice")
    finally:
        for name in stand_ins:  # torch would take them for the real thing
            del sys.modules[name]


def _next_power_of_2(number):
    return 1 << (int(number) - 1).bit_length()


def _uncompiled(function=None, **options):
    return function or _uncompiled


def compiled(root):
    with (
        mock.patch("torch.cuda.device", contextlib.nullcontext),
        mock.patch("torch.Tensor.cuda", lambda tensor: tensor),
    ):
        return sys.modules["pyjuice"].compile(
            root, device=0, disable_gpu_compilation=True, verbose=False
        )


class Pointer:
    def __init__(self, tensor, offsets=0):
        self.tensor, self.offsets = tensor, offsets

    def __add__(self, offsets):
        return Pointer(self.tensor, self.offsets + offsets)

    def load(self, mask, other):
        values = self.tensor[self.offsets]
        return values.double() if values.is_floating_point() else values


# Enough of Triton's language to run PyJuice's own formula for each leaf, in float64.
LANGUAGE = SimpleNamespace(
    load=Pointer.load,
    log=torch.log,
    exp=torch.exp,
    where=torch.where,
    maximum=torch.clamp_min,
    int64=torch.int64,
)


def forward(model, rows):
    """The outputs of a `TensorCircuit`, with a column for each node at its root."""
    if RUNS_KERNELS:
        return _interpreted(model, rows)
    nodes = np.zeros((model.num_nodes, len(rows)))
    products = np.zeros((model.num_elements, len(rows)))
    nodes[: model.num_dummy_nodes] = 1  # they pad the products that have fewer children
    for layer in model.input_layer_group:
        nodes[slice(*layer._output_ind_range)] = _leaves(layer, torch.as_tensor(rows))
    weights = model.params.double().numpy()
    for group in model.inner_layer_groups:
        for layer in group:
            if group.is_prod():
                _multiply(layer, nodes, products)
            else:
                _add(layer, weights, products, nodes)
    return nodes[slice(*model._root_node_range)].T


def _interpreted(model, rows):
    length = max(16, _next_power_of_2(len(rows)))  # as PyJuice's block kernels want a batch
    batch = torch.as_tensor(np.resize(rows, (length, rows.shape[1])))
    for layer in model.input_layer_group:
        layer.device = torch.device("cuda")  # only its type is read
    with torch.no_grad(), np.errstate(all="ignore"):
        logs = model(batch.float() if batch.is_floating_point() else batch, force_use_fp32=True)
    return logs[: len(rows)].double().exp().numpy()


def _leaves(layer, rows):
    with mock.patch.dict(layer.fw_mar_fn.__globals__, tl=LANGUAGE):
        logs = layer.fw_mar_fn(
            torch.arange(layer.num_nodes)[:, None],
            rows.T[layer.vids[:, 0]],
            Pointer(layer.params.detach()),
            layer.s_pids[:, None],
            Pointer(layer.metadata),
            Pointer(layer.s_mids),
            *[None] * 3,
        )
    return logs.exp().numpy()


def _multiply(layer, nodes, products):
    size = layer.block_size if layer.use_block_sparse_edges else 1
    for firsts, children in zip(layer.partitioned_nids, layer.partitioned_cids, strict=True):
        for place in range(size):
            products[firsts.numpy() + place] = nodes[children.numpy() + place].prod(axis=1)


def _add(layer, weights, products, nodes):
    tables = layer.partitioned_nids, layer.partitioned_cids, layer.partitioned_pids
    for firsts, children, places in zip(*tables, strict=True):
        for place in range(layer.block_size):
            terms = weights[places.numpy() + place, None] * products[children.numpy()]
            nodes[firsts.numpy() + place] = terms.sum(axis=1)
