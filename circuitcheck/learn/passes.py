"""A circuit's passes up and down, as one differentiable function of the weights.

Autograd would copy all the values at each step, and would meet 0 times infinity at a zero.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from circuitcheck.learn.buffers import buffer
from circuitcheck.learn.devices import full_precision
from circuitcheck.learn.logspace import ZERO, Logs
from circuitcheck.learn.pass_state import Gradient, LogTable, Pass, Weights, by_width
from circuitcheck.learn.row_assignment import RowAssignment
from circuitcheck.learn.step_writer import steps_for

# A derivative is the exponential of a difference of logarithms as large as the output's. So the
# last bit of that logarithm is about its relative error, and this is the most that is allowed.
_MOST_ROUNDING = 2.0**-8


class Settings(NamedTuple):
    """`is_linear`: the parameter holds the weights, and not the logarithms of their sizes."""

    assignment: RowAssignment
    is_linear: bool
    has_missing: bool
    wants_gradient: bool


class Evaluation(torch.autograd.Function):
    """The logarithm of the size of each row's output, and its sign.

    `signs` are those of weights that are held as logarithms. `columns` is as for a `Pass`.
    """

    @staticmethod
    def forward(
        ctx: Any, parameter: Tensor, signs: Tensor | None, columns: Tensor, settings: Settings
    ) -> tuple[Tensor, Tensor]:
        if settings.is_linear:
            weights = Logs.of(parameter, bool((parameter < 0).any()))
        else:
            weights = Logs(parameter.clamp(min=ZERO), signs)
        values = _forward(weights, columns, settings)
        # Saved like this, the large tensors are freed by the backward pass.
        ctx.save_for_backward(weights.sizes, weights.signs, *values, columns)
        ctx.settings = settings
        root, root_signs = _root(values, settings)
        ctx.mark_non_differentiable(root_signs)
        return root.masked_fill(root_signs == 0, -math.inf), root_signs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        sizes, signs, saved, negatives, columns = ctx.saved_tensors
        weights, settings = Logs(sizes, signs), ctx.settings
        # Adjoints have rows of their own, so to write them changes nothing that was saved.
        values = LogTable(saved.data, None if negatives is None else negatives.data)
        found = _gradient(weights, columns, values, upstream, settings)

        root, root_signs = _root(values, settings)
        if root.dtype == torch.float32 and (is_left := _is_coarse(root) & (root_signs != 0)).any():
            weights, columns = weights.map(Tensor.double), columns[:, is_left]
            values = _forward(weights, columns, settings)
            found += _gradient(weights, columns, values, upstream[is_left].double(), settings)
        return found, None, None, None


def _forward(weights: Logs, columns: Tensor, settings: Settings) -> LogTable:
    assignment, lanes = settings.assignment, columns.shape[1]
    rows = assignment.all_rows if settings.wants_gradient else assignment.forward_rows
    room = weights.map(lambda x: buffer(x, rows, lanes))
    values = LogTable(room.sizes, room.signs)
    values.write(assignment.zero_row, Logs(weights.sizes.new_full((lanes,), ZERO)))
    _run(weights, columns, values, None, settings)
    return values


def _gradient(
    weights: Logs, columns: Tensor, values: LogTable, upstream: Tensor, settings: Settings
) -> Tensor:
    """The gradient from the rows whose logarithms are not coarse. That of zero always is."""
    root, root_signs = _root(values, settings)
    upstream = upstream.masked_fill(_is_coarse(root), 0) * root_signs
    scale = upstream.abs().max().clamp(min=torch.finfo(upstream.dtype).tiny)
    values.write(settings.assignment.seed_row, Logs((upstream / scale).abs_().log_().sub_(root)))

    gauges = weights.sizes.clamp(min=0) if settings.is_linear else weights.sizes
    found, shapes = torch.zeros_like(gauges), settings.assignment.order.shapes
    gradient = Gradient(
        found,
        by_width(found, shapes),
        Weights(Logs(gauges), shapes),
        is_by_logs=not settings.is_linear,
        lane_signs=upstream.sign(),
    )
    _run(weights, columns, values, gradient, settings)
    if settings.is_linear:
        found.div_(gauges.exp())
    elif weights.signs is not None:
        found.mul_(weights.signs)
    return found.mul_(scale)


def _run(
    weights: Logs, columns: Tensor, values: LogTable, gradient: Gradient | None, settings: Settings
) -> None:
    assignment, device = settings.assignment, columns.device
    by_shape = Weights(weights, assignment.order.shapes)
    state = Pass(columns, settings.has_missing, by_shape, values, gradient)
    with full_precision(device):
        for step in steps_for(assignment, device, columns.shape[1], is_backward=bool(gradient)):
            step.run(state)


def _root(values: LogTable, settings: Settings) -> tuple[Tensor, Tensor]:
    """The logarithm of each output's size, and its sign."""
    row = settings.assignment.root_row
    sizes = values.sizes[row]
    signs = torch.ones_like(sizes) if values.negatives is None else 1 - 2 * values.negatives[row]
    return sizes, signs.masked_fill_(sizes < ZERO / 2, 0)


def _is_coarse(logs: Tensor) -> Tensor:
    return logs.abs() > _MOST_ROUNDING / torch.finfo(logs.dtype).eps
