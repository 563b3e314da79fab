"""What the steps of a pass in PyTorch read and write: values, weights and the gradient.

Values are kept in a table, with a row for each unit and a *lane* for each row of data.

A derivative may be far outside the range of floats, so it is added up times a scale, its *gauge*.
For a weight w that is held as a logarithm, the gauge is |w|, which gives the derivative by that
logarithm. Otherwise it is max(|w|, 1), and is divided out at the end.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from circuitcheck.learn.logspace import ZERO, Logs
from circuitcheck.learn.simplices import matrices


class Lists(NamedTuple):
    """Lists of a table's rows, end to end, and where each starts."""

    rows: Tensor
    starts: Tensor


class LogTable(NamedTuple):
    """Numbers as logarithms, with a 1 for each that is negative, so that both add in a product."""

    sizes: Tensor
    negatives: Tensor | None

    def products(self, lists: Lists) -> Logs:
        sizes = embedding_bag(lists.rows, self.sizes, lists.starts, mode="sum")
        if self.negatives is None:
            return Logs(sizes)
        counts = embedding_bag(lists.rows, self.negatives, lists.starts, mode="sum")
        return Logs(sizes, counts.fmod_(2).mul_(-2).add_(1))

    def write(self, first: int, found: Logs) -> None:
        """Put numbers in the rows from `first` on. Their last axis is the lanes."""
        shape = found.sizes.shape
        rows = slice(first, first + math.prod(shape[:-1]))
        torch.clamp(found.sizes, min=ZERO, out=self.sizes[rows].view(shape))
        if self.negatives is not None:
            self.negatives[rows].view(shape)[:] = 0 if found.signs is None else found.signs < 0


class Weights:
    """The vector of weights, as a matrix for each width, and as a table of one lane."""

    def __init__(self, flat: Logs, shapes: Sequence[tuple[int, int]]) -> None:
        self.flat = flat
        self._sizes = by_width(flat.sizes, shapes)
        self._signs = None if flat.signs is None else by_width(flat.signs, shapes)
        negatives = None if flat.signs is None else (flat.signs < 0).to(flat.signs.dtype)[:, None]
        self.table = LogTable(flat.sizes[:, None], negatives)

    def of(self, blocks: Blocks) -> Logs:
        """A copy, at [block, row, column]."""
        signs = None if self._signs is None else blocks.taken(self._signs)
        return Logs(blocks.taken(self._sizes), signs)


def by_width(flat: Tensor, shapes: Sequence[tuple[int, int]]) -> dict[int, Tensor]:
    return {matrix.shape[1]: matrix for matrix in matrices(flat, shapes)}


class Blocks(NamedTuple):
    """Some weights: the rows at [block, row] of the matrix of this `width`."""

    width: int
    rows: Tensor

    def taken(self, widths: dict[int, Tensor]) -> Tensor:
        return widths[self.width].index_select(0, self.rows.flatten()).view(*self.rows.shape, -1)

    def add(self, widths: dict[int, Tensor], terms: Tensor) -> None:
        widths[self.width].index_add_(0, self.rows.flatten(), terms.flatten(0, 1))


@dataclass(frozen=True)
class Gradient:
    """What the backward pass adds to. Each lane's terms count with that lane's sign."""

    flat: Tensor
    widths: dict[int, Tensor]
    gauges: Weights
    is_by_logs: bool
    """Whether the gauges are the weights' own sizes."""
    lane_signs: Tensor


@dataclass(frozen=True)
class Pass:
    """`columns[variable]` has a value for each lane, or the variable's size if it is missing."""

    columns: Tensor
    has_missing: bool
    weights: Weights
    values: LogTable
    adding_to: Gradient | None = None

    @property
    def gradient(self) -> Gradient:
        """`adding_to`, for the steps that only a backward pass has."""
        assert self.adding_to is not None
        return self.adding_to
