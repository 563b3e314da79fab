"""A circuit's passes up and down, as one differentiable function of the weights.

Autograd would copy all the values at each step, and would meet 0 times infinity at a zero.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from circuitcheck.learn.buffers import buffer
from circuitcheck.learn.devices import full_precision
from circuitcheck.learn.layout import Layout
from circuitcheck.learn.logspace import ZERO, Logs
from circuitcheck.learn.step_writer import steps_for
from circuitcheck.learn.steps import Gradient, Pass, Step, Table, Weights, by_width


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
        layout: Layout,
        columns: Tensor,
        has_missing: bool,
    ) -> tuple[Tensor, Tensor]:
        if is_linear:
            flat = Logs.of(parameter, bool((parameter < 0).any()))
        else:
            flat = Logs(parameter.clamp(min=ZERO), signs)
        rows = layout.all_rows if ctx.needs_input_grad[0] else layout.forward_rows
        room = flat.map(lambda x: buffer(x, rows, columns.shape[1]))
        values = Table(room.sizes, room.signs)
        steps = steps_for(layout, columns.device, columns.shape[1])
        values.write(layout.zero_row, Logs(parameter.new_full(columns.shape[1:], ZERO)))
        _run(steps.forward, Pass(columns, has_missing, Weights(flat, layout.order.shapes), values))

        root = values.sizes[layout.root_row]
        is_zero, root_signs = root < ZERO / 2, torch.ones_like(root)
        if values.negatives is not None:
            root_signs -= 2 * values.negatives[layout.root_row]
        ctx.mark_non_differentiable(root_signs.masked_fill_(is_zero, 0))
        # Saved like this, the large tensors are freed by the backward pass.
        ctx.save_for_backward(flat.sizes, flat.signs, *values, columns, root_signs.clone())
        ctx.rest = layout, steps.backward, has_missing, is_linear
        return root.masked_fill(is_zero, -math.inf), root_signs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        sizes, signs, saved, negatives, columns, root_signs = ctx.saved_tensors
        layout, steps, has_missing, is_linear = ctx.rest
        # Adjoints have rows of their own, so to write them changes nothing that was saved.
        values = Table(saved.data, None if negatives is None else negatives.data)

        # The seed is each row's upstream derivative over its output. The logarithm of zero has no
        # derivative, so such a row contributes nothing.
        upstream = upstream.masked_fill(root_signs == 0, 0) * root_signs
        scale = upstream.abs().max().clamp(min=torch.finfo(upstream.dtype).tiny)
        seed = (upstream / scale).abs_().log_().sub_(values.sizes[layout.root_row])
        values.write(layout.seed_row, Logs(seed))

        # With a gauge of at least 1, a weight that is zero still gets its derivative.
        gauges = sizes.clamp(min=0) if is_linear else sizes
        found, shapes = torch.zeros_like(sizes), layout.order.shapes
        gradient = Gradient(
            found,
            by_width(found, shapes),
            Weights(Logs(gauges), shapes),
            is_by_logs=not is_linear,
            lane_signs=upstream.sign(),
        )
        weights = Weights(Logs(sizes, signs), shapes)
        _run(steps, Pass(columns, has_missing, weights, values, gradient))
        if is_linear:
            found.div_(gauges.exp())
        elif signs is not None:
            found.mul_(signs)
        return found.mul_(scale), *[None] * 5


def _run(steps: list[Step], state: Pass) -> None:
    with full_precision(state.columns.device):
        for step in steps:
            step.run(state)
