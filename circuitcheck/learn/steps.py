"""The steps of a circuit's passes in PyTorch. Each computes a wave of values, as logarithms.

The backward pass is more of the same steps, on adjoints, and some that add the gradient up over the
lanes. `pass_state` has what they read and write, and explains lanes and gauges.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from circuitcheck.learn.logspace import ZERO, Logs, exponentials, floor, places_in_parts
from circuitcheck.learn.pass_state import Blocks, Lists, Pass

_FEW_VALUES = 16  # up to which a matrix product is quicker than to gather or scatter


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
        inputs = Logs(self._moved, self._inputs.signs).into_floats().mul_(lane_signs)
        found = torch.bmm(self.plain, _transposed(inputs))
        found.mul_(exponentials(self._gauges - self._top))
        if not self.has_lost:
            return found
        for blocks, lanes in places_in_parts(self.is_lost[:, 0], found[0].numel()):
            adjoints, others = (_in_lanes(x, blocks, lanes) for x in (self._adjoints, self._inputs))
            terms = adjoints * others.map(_transposed)
            terms.sizes.add_(self._gauges[blocks])
            parts = terms.into_floats().mul_(lane_signs[lanes, None, None])
            found.index_put_((blocks,), parts, accumulate=True)
        return found


class WeightGradient(NamedTuple):
    """The gradient of the weights at these `places`, whose derivatives are products."""

    places: Tensor
    derivatives: Products

    def run(self, state: Pass) -> None:
        gradient = state.gradient
        terms = self.derivatives.of(state).map(lambda x: x.view(len(self.places), -1))
        terms.sizes.add_(gradient.gauges.flat.sizes[self.places, None])
        gradient.flat.index_add_(0, self.places, terms.into_floats() @ gradient.lane_signs)


class LeafGradient(NamedTuple):
    """The gradient of some categoricals, from their adjoints at [block, leaf]."""

    leaves: Categoricals
    adjoints: Products

    def run(self, state: Pass) -> None:
        gradient = state.gradient
        leaves, blocks, terms = self.leaves, self.leaves.blocks, self.adjoints.of(state)
        if gradient.is_by_logs and terms.signs is None:  # each leaf's gauge is then its value
            own = state.values.sizes[leaves.first : leaves.first + blocks.rows.numel()]
            terms.sizes.add_(own.view_as(terms.sizes))
        else:
            terms.sizes.add_(leaves.at_lanes(state, gradient.gauges.of(blocks)).sizes)
        plain, signs = terms.into_floats(), gradient.lane_signs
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


def _in_lanes(logs: Logs, blocks: Tensor, lanes: Tensor) -> Logs:
    return logs.map(lambda x: x[blocks, :, lanes, None])


def _transposed(blocks: Tensor) -> Tensor:
    return blocks.transpose(1, 2)
