"""The steps of a circuit's passes in PyTorch. Each computes a wave of values, as logarithms.

Values are kept in a table, with a row for each unit and a *lane* for each row of data. The backward
pass is more of the same steps, on adjoints, and some that add the gradient up over the lanes.

A derivative may be far outside the range of floats, so it is added up times a scale, its *gauge*.
For a weight w that is held as a logarithm, the gauge is |w|, which gives the derivative by that
logarithm. Otherwise it is max(|w|, 1), and is divided out at the end.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from circuitcheck.learn.logspace import ZERO, Logs, exponentials, floor
from circuitcheck.learn.simplices import matrices

_FEW_VALUES = 16  # up to which a matrix product is quicker than to gather or scatter
_ENTRIES_AT_ONCE = 1 << 22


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
    gradient: Gradient | None = None


class Step(Protocol):
    def run(self, state: Pass) -> None: ...


class Products(NamedTuple):
    """Products of stored values and of weights, in an array of this shape before the lanes."""

    shape: tuple[int, ...]
    values: Lists
    weights: Lists | None

    def of(self, state: Pass) -> Logs:
        found = state.values.products(self.values)
        if self.weights is not None:
            found *= state.weights.table.products(self.weights)
        return found.map(lambda x: x.view(*self.shape, -1))


class Indicators(NamedTuple):
    """Each has a variable of this `size`, and a value. Where that is missing, it gives its mean."""

    first: int
    size: int
    variables: Tensor
    values: Tensor

    def run(self, state: Pass) -> None:
        seen = state.columns[self.variables]
        sizes = state.values.sizes.new_full(seen.shape, ZERO)
        sizes.masked_fill_(seen == self.values[:, None], 0)
        sizes.masked_fill_(seen == self.size, -math.log(self.size))
        state.values.write(self.first, Logs(sizes))


class Categoricals(NamedTuple):
    """A block's leaves read one variable. Where it is missing, each is the mean of its weights."""

    first: int
    variables: Tensor
    blocks: Blocks

    def seen(self, state: Pass) -> Tensor:
        """The variable's value at [block, 1, lane]."""
        return state.columns.index_select(0, self.variables)[:, None]

    def is_seen(self, state: Pass) -> Tensor:
        """At [block, value, lane], whether that is the variable's value. The last is for none."""
        values = torch.arange(self.blocks.width + 1, device=state.columns.device)
        return (self.seen(state) == values[:, None]).to(state.values.sizes.dtype)

    def at_lanes(self, state: Pass, weights: Logs) -> Logs:
        if state.has_missing:
            weights = weights.beside(weights.sum(2).over(self.blocks.width), 2)
        if self.blocks.width <= _FEW_VALUES:
            is_seen = self.is_seen(state)[:, : weights.sizes.shape[2]]
            return weights.map(lambda table: torch.bmm(table, is_seen))
        seen = self.seen(state).expand(*self.blocks.rows.shape, -1)
        return weights.map(lambda table: table.gather(2, seen))

    def run(self, state: Pass) -> None:
        state.values.write(self.first, self.at_lanes(state, state.weights.of(self.blocks)))


class Sums(NamedTuple):
    """Sums of the products at [value, term, unit]. Each sum has its own shift."""

    first: int
    terms: Products

    def run(self, state: Pass) -> None:
        found = self.terms.of(state)
        if self.terms.shape[1] == 2 and found.signs is None:
            found = _sum_of_two(*found.sizes.unbind(1))
        elif self.terms.shape[1] > 1:
            found = found.sum(1)
        state.values.write(self.first, found)


def _sum_of_two(one: Tensor, other: Tensor) -> Logs:
    """Most sums of a decision diagram are like this, which takes one exponential and not two."""
    share = (one - other).abs_().clamp_(max=-floor(one)).sigmoid_()  # of the larger
    return Logs(torch.maximum(one, other).sub_(share.log_()))


class MatrixProducts(NamedTuple):
    """Each block of weights times its inputs, which are at [block, column]."""

    first: int
    blocks: Blocks
    inputs: Products

    def run(self, state: Pass) -> None:
        state.values.write(self.first, state.weights.of(self.blocks) @ self.inputs.of(state))


class MatrixAdjoints(NamedTuple):
    """The way back through `MatrixProducts`: the inputs' adjoints, and the weights' gradient.

    A layer of several `groups` deals its inputs to them in turn, and each group is a block.
    """

    first: int
    groups: int
    blocks: Blocks
    inputs: Products
    outputs: Products
    adjoints: Products

    def run(self, state: Pass) -> None:
        gradient = state.gradient
        assert gradient is not None
        adjoints, inputs = self.adjoints.of(state), self.inputs.of(state)
        gauges = gradient.gauges.of(self.blocks).sizes
        terms = _MatrixTerms(adjoints, inputs, gauges)
        checked: Tensor | bool = True
        if gradient.is_by_logs and adjoints.signs is None:
            # A unit's adjoint times its value then bounds all the gradient that passes through it.
            # So a unit may be dropped where that is tiny, and only a lost lane needs any care.
            if terms.has_lost:
                passing = adjoints.sizes + self.outputs.of(state).sizes
                adjoints.sizes.masked_fill_(passing < floor(passing), ZERO)
                terms = _MatrixTerms(adjoints, inputs, gauges)
            checked = terms.has_lost and terms.is_lost
        transposed = state.weights.of(self.blocks).map(_transposed)
        found = transposed.times_scaled(adjoints, terms.plain, terms.shift, checked)
        dealt = found.map(lambda x: _transposed(x.view(-1, self.groups, *x.shape[1:])))
        state.values.write(self.first, dealt)
        self.blocks.add(gradient.widths, terms.total(gradient.lane_signs))


class _MatrixTerms:
    """Each sum's adjoint times each input and their weight's gauge, to be added up over the lanes.

    That is a product of plain matrices. But where the largest adjoint and the largest input meet
    only in a tiny weight, the terms that matter would be dropped beside them. Such a lane is
    *lost*, and is done term by term.
    """

    def __init__(self, adjoints: Logs, inputs: Logs, gauges: Tensor) -> None:
        self._adjoints, self._inputs, self._gauges = adjoints, inputs, gauges
        self.plain, self.shift = adjoints.scaled(1)
        self._top = gauges.amax((1, 2), keepdim=True)
        self._moved = inputs.sizes + (self.shift + self._top)
        self.is_lost = self._moved.amax(1, keepdim=True) > -floor(gauges) / 2
        self.has_lost = bool(self.is_lost.any())

    def total(self, lane_signs: Tensor) -> Tensor:
        """The sums, at [block, row, column]. This can be asked for once."""
        if self.has_lost:
            self._moved.masked_fill_(self.is_lost, ZERO)
        inputs = _plain(Logs(self._moved, self._inputs.signs)).mul_(lane_signs)
        found = torch.bmm(self.plain, _transposed(inputs))
        found.mul_(exponentials(self._gauges - self._top))
        step = max(1, _ENTRIES_AT_ONCE // found[0].numel())
        for part in self.is_lost[:, 0].nonzero().split(step) if self.has_lost else ():
            blocks, lanes = part.unbind(1)
            adjoints, others = (_in_lanes(x, blocks, lanes) for x in (self._adjoints, self._inputs))
            terms = adjoints * others.map(_transposed)
            terms.sizes.add_(self._gauges[blocks])
            parts = _plain(terms).mul_(lane_signs[lanes, None, None])
            found.index_put_((blocks,), parts, accumulate=True)
        return found


class WeightGradient(NamedTuple):
    """The gradient of the weights at these `places`, whose derivatives are products."""

    places: Tensor
    derivatives: Products

    def run(self, state: Pass) -> None:
        gradient = state.gradient
        assert gradient is not None
        terms = self.derivatives.of(state).map(lambda x: x.view(len(self.places), -1))
        terms.sizes.add_(gradient.gauges.flat.sizes[self.places, None])
        gradient.flat.index_add_(0, self.places, _plain(terms) @ gradient.lane_signs)


class LeafGradient(NamedTuple):
    """The gradient of some categoricals, from their adjoints at [block, leaf]."""

    leaves: Categoricals
    adjoints: Products

    def run(self, state: Pass) -> None:
        gradient = state.gradient
        assert gradient is not None
        leaves, blocks, terms = self.leaves, self.leaves.blocks, self.adjoints.of(state)
        if gradient.is_by_logs and terms.signs is None:  # each leaf's gauge is then its value
            own = state.values.sizes[leaves.first : leaves.first + blocks.rows.numel()]
            terms.sizes.add_(own.view_as(terms.sizes))
        else:
            terms.sizes.add_(leaves.at_lanes(state, gradient.gauges.of(blocks)).sizes)
        plain, signs = _plain(terms), gradient.lane_signs
        # A derivative by a weight itself can be infinite, and 0 times that would spoil the others.
        if blocks.width <= _FEW_VALUES and gradient.is_by_logs:
            found = torch.bmm(plain, _transposed(leaves.is_seen(state).mul_(signs)))
        else:
            found = plain.new_zeros(*blocks.rows.shape, blocks.width + 1)
            found.scatter_add_(2, leaves.seen(state).expand_as(plain), plain.mul_(signs))
        found, missing = found[..., :-1], found[..., -1:]
        if state.has_missing:
            shares, _ = gradient.gauges.of(blocks).scaled(2)
            found = found + missing * shares.div_(shares.sum(2, keepdim=True))
        blocks.add(gradient.widths, found)


def _plain(terms: Logs) -> Tensor:
    """The numbers as floats, in place. One that is below the floor gives 0."""
    sizes = exponentials(terms.sizes)
    return sizes if terms.signs is None else sizes.mul_(terms.signs)


def _in_lanes(logs: Logs, blocks: Tensor, lanes: Tensor) -> Logs:
    return logs.map(lambda x: x[blocks, :, lanes, None])


def _transposed(blocks: Tensor) -> Tensor:
    return blocks.transpose(1, 2)
