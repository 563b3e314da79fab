"""A plan's passes up and down, as one differentiable function of the weights.

Autograd would copy all the values at each layer, and would meet 0 times infinity at a zero.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import hardshrink

from circuitcheck.learn.buffers import buffer
from circuitcheck.learn.devices import full_precision
from circuitcheck.learn.layers import Batch, Layer
from circuitcheck.learn.logspace import ZERO, Logs, floor, zeros as zero_logs
from circuitcheck.learn.plan import Plan
from circuitcheck.learn.simplices import matrices


class _Weights:
    """The vector of weights, as a matrix for each width."""

    def __init__(self, plan: Plan, flat: Logs) -> None:
        self.flat = flat
        self._sizes = _by_width(flat.sizes, plan.shapes)
        self._signs = None if flat.signs is None else _by_width(flat.signs, plan.shapes)

    def matrix(self, width: int) -> Logs:
        return Logs(self._sizes[width], None if self._signs is None else self._signs[width])

    def of(self, layer: Layer) -> Logs:
        if not layer.is_weighted:
            return self.flat
        rows = layer.weight_rows
        return self.matrix(layer.width).map(
            lambda x: x.index_select(0, rows.flatten()).view(*rows.shape, -1)
        )


def _by_width(flat: Tensor, shapes: Sequence[tuple[int, int]]) -> dict[int, Tensor]:
    return {matrix.shape[1]: matrix for matrix in matrices(flat, shapes)}


class Evaluation(torch.autograd.Function):
    """The logarithm of the size of each row's output, and its sign.

    `parameter` holds the weights if `is_linear`, and otherwise their logarithms, beside `signs`.
    """

    @staticmethod
    def forward(
        ctx: Any,
        parameter: Tensor,
        signs: Tensor | None,
        is_linear: bool,
        plan: Plan,
        columns: Tensor,
        has_missing: bool,
    ) -> tuple[Tensor, Tensor]:
        if is_linear:
            flat = Logs.of(parameter, bool((parameter < 0).any()))
        else:
            flat = Logs(parameter.clamp(min=ZERO), signs)
        values = flat.map(lambda x: buffer(x, len(plan), columns.shape[1]))
        batch, weights = Batch(columns, has_missing, values), _Weights(plan, flat)
        pieces = plan.pieces(parameter.device, columns.shape[1])
        with full_precision(parameter.device):
            for layer in pieces:
                found = layer.forward(batch, weights.of(layer))
                values[layer.nodes] = found.map(lambda x: x.flatten(0, 1))

        # Saved like this, the large tensors are freed by the backward pass.
        ctx.save_for_backward(flat.sizes, flat.signs, values.sizes, values.signs, columns)
        ctx.rest = plan, pieces, has_missing, is_linear
        root = values.map(lambda x: x[-1]).signed()
        assert root.signs is not None
        is_zero = root.sizes < ZERO / 2
        root_signs = root.signs.masked_fill(is_zero, 0)
        ctx.mark_non_differentiable(root_signs)
        return root.sizes.masked_fill(is_zero, -math.inf), root_signs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        sizes, signs, *values, columns = ctx.saved_tensors
        plan, pieces, has_missing, is_linear = ctx.rest
        flat, batch = Logs(sizes, signs), Batch(columns, has_missing, Logs(*values))
        # The logarithm of zero has no derivative, so such a row contributes nothing.
        upstream = upstream.masked_fill(batch.values.sizes[-1] < ZERO / 2, 0)
        # A weight's gradient is its flow over itself, which magnifies the terms that were dropped.
        is_mild = not is_linear or bool((sizes.abs() < -floor(sizes) / 4).all())
        with full_precision(upstream.device):
            if signs is None and is_mild:
                found = _flows(plan, pieces, batch, flat, upstream)
                return found.div_(flat.values()) if is_linear else found, *[None] * 5
            adjoints = _adjoints(plan, pieces, batch, flat, upstream)
        return (adjoints if is_linear else adjoints * flat.signed()).values(), *[None] * 5


def _flows(plan: Plan, pieces: list[Layer], batch: Batch, flat: Logs, upstream: Tensor) -> Tensor:
    scale = upstream.abs().max().clamp(min=torch.finfo(upstream.dtype).tiny)
    routes, least = plan.routes(upstream.device), math.exp(floor(upstream))
    sent, found = buffer(upstream, routes.rows, len(upstream)), torch.empty_like(flat.sizes)
    end = routes.rows - 1
    sent[end] = upstream / scale
    weights, results = _Weights(plan, flat), _by_width(found, plan.shapes)
    for layer in reversed(pieces):
        if not (blocks := layer.busy):
            continue
        layer = layer if blocks == len(layer.inputs) else layer.part(0, blocks)
        start = end - blocks * layer.outputs_per_block
        # Flows that would turn subnormal are dropped. The root's are at most 1.
        own = hardshrink(routes.received(layer.nodes, sent), least).view(blocks, layer.height, -1)
        out, end = sent[start:end].view(blocks, layer.outputs_per_block, len(upstream)), start
        if (counts := layer.pass_flows(batch, weights.of(layer), own, out)) is not None:
            results[layer.width].index_copy_(0, layer.weight_rows.flatten(), counts.flatten(0, 1))
    return found.mul_(scale)


def _adjoints(plan: Plan, pieces: list[Layer], batch: Batch, flat: Logs, upstream: Tensor) -> Logs:
    root = batch.values.map(lambda x: x[-1:]).signed()
    inverse = Logs(-root.sizes.masked_fill(root.sizes < ZERO / 2, 0), root.signs)
    adjoints = zero_logs(upstream, *batch.values.sizes.shape)
    adjoints[-1:] = Logs.of(upstream[None], True) * inverse
    weights, found = _Weights(plan, flat), _Weights(plan, zero_logs(upstream, len(flat.sizes)))
    for layer in reversed(pieces):
        if (own := layer.pass_adjoints(batch, weights.of(layer), adjoints)) is not None:
            found.matrix(layer.width)[layer.weight_rows] = own
    return found.flat
