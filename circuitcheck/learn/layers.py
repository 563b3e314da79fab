"""Nodes of one kind and shape, evaluated together. Values are [nodes, rows of data].

There are two ways back down. A node's *flow* is the derivative by its logarithm: a plain number
that is quick to pass on, but that is lost below a zero. Its *adjoint* is the derivative by its
value, which is held as a logarithm, and is right whatever the weights are.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from circuitcheck.learn.logspace import ZERO, Logs, exp_, exponentials, floor, zeros

_FEW_VALUES = 16  # up to which a leaf's flows are added up by a matrix product


@dataclass(frozen=True)
class Batch:
    """`columns[variable]` has a value for each row, or the variable's size if it is missing."""

    columns: Tensor
    has_missing: bool
    values: Logs


@dataclass(frozen=True)
class Layer:
    """Blocks of `height` nodes. The nodes of a block read the same row of `inputs`.

    `first` is the place of the first node among the values. A node has `width` children, or a leaf
    as many values. `weight_rows` are its rows in the matrix of all weights of that width.
    Only the first `busy` blocks have work to do with flows.
    """

    is_weighted: ClassVar[bool] = True

    first: int
    height: int
    width: int
    inputs: Tensor
    weight_rows: Tensor
    busy: int

    @property
    def nodes(self) -> slice:
        return slice(self.first, self.first + len(self.inputs) * self.height)

    def part(self, start: int, stop: int) -> Layer:
        first, rows = self.first + start * self.height, self.weight_rows[start:stop]
        busy = max(0, min(self.busy, stop) - start)
        return type(self)(first, self.height, self.width, self.inputs[start:stop], rows, busy)

    @property
    def rows_per_block(self) -> int:
        """The length of a block's largest temporary, for each row of data."""
        return max(self.height, self.inputs.shape[1])

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        """[blocks, height, rows], from weights that are [blocks, height, width]."""
        raise NotImplementedError

    @property
    def outputs_per_block(self) -> int:
        """The rows of flows that a block sends down: one for all its children, or one for each."""
        return 0

    def pass_flows(self, batch: Batch, weights: Logs, own: Tensor, out: Tensor) -> Tensor | None:
        """From its own flows, write the children's into `out`, and return those of the weights."""
        return None

    def pass_adjoints(self, batch: Batch, weights: Logs, adjoints: Logs) -> Logs | None:
        """Add to the children's adjoints, and return those of the weights."""
        return None

    def _own(self, values: Tensor) -> Tensor:
        return values[self.nodes].view(len(self.inputs), self.height, -1)

    def _read(self, values: Tensor) -> Tensor:
        return values.index_select(0, self.inputs.flatten()).view(
            *self.inputs.shape, values.shape[1]
        )

    def _send_adjoints(self, adjoints: Logs, sent: Logs) -> None:
        adjoints.add_at(self.inputs.flatten(), sent.map(lambda x: x.flatten(0, 1)))


class Indicators(Layer):
    """Each row of `inputs` is a variable and a value."""

    is_weighted = False

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        seen = batch.columns[self.inputs[:, 0]]
        sizes = batch.values.sizes.new_full(seen.shape, ZERO)
        sizes.masked_fill_(seen == self.inputs[:, 1:], 0)
        return Logs(sizes.masked_fill_(seen == self.width, -math.log(self.width))[:, None])


class Categoricals(Layer):
    """A block's leaves read one variable. Where it is missing, each is the mean of its weights."""

    def _seen(self, batch: Batch) -> Tensor:
        return self._read(batch.columns).expand(-1, self.height, -1)

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        if batch.has_missing:
            weights = weights.beside(weights.sum(2).over(self.width), 2)
        return weights.map(lambda table: table.gather(2, self._seen(batch)))

    def pass_flows(self, batch: Batch, weights: Logs, own: Tensor, out: Tensor) -> Tensor:
        if self.width <= _FEW_VALUES:
            values = torch.arange(self.width + 1, device=own.device)[:, None]
            is_seen = (self._read(batch.columns) == values).to(own.dtype)
            found = torch.bmm(own, _transposed(is_seen))
        else:
            found = own.new_zeros(len(self.inputs), self.height, self.width + 1)
            found.scatter_add_(2, self._seen(batch), own)
        if not batch.has_missing:
            return found[..., :-1]
        return found[..., :-1] + found[..., -1:] * _shares(weights, 2)

    def pass_adjoints(self, batch: Batch, weights: Logs, adjoints: Logs) -> Logs:
        count, step = len(self.inputs) * self.height, self.width + 1
        starts = step * torch.arange(count, device=self.inputs.device).view(-1, self.height, 1)
        found = zeros(adjoints.sizes, count * step, 1)
        found.add_at(
            (starts + self._seen(batch)).flatten(), adjoints.map(lambda x: self._own(x).view(-1, 1))
        )
        found = found.map(lambda x: x.view(-1, self.height, step, 1))
        seen = found.map(lambda x: x[:, :, :-1])
        missing = found.map(lambda x: x[:, :, -1:].expand_as(seen.sizes)).over(self.width)
        return seen.beside(missing, 3).sum(3).map(lambda x: x[..., 0])


class Products(Layer):
    """One with a single parent is not busy: its children take their flow straight from that."""

    is_weighted = False

    @property
    def outputs_per_block(self) -> int:
        return 1

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        if batch.values.signs is None and self.width:  # gathers and adds, with no copy between
            sizes = embedding_bag(self.inputs, batch.values.sizes, mode="sum")
            return Logs(sizes.clamp_(min=ZERO)[:, None])
        return batch.values.map(self._read).product(1).map(lambda x: x[:, None])

    def pass_flows(self, batch: Batch, weights: Logs, own: Tensor, out: Tensor) -> None:
        out.copy_(own)

    def pass_adjoints(self, batch: Batch, weights: Logs, adjoints: Logs) -> None:
        if self.width:
            siblings = batch.values.map(self._read).signed().others(1)
            self._send_adjoints(adjoints, adjoints.map(self._own) * siblings)


class EmptySums(Layer):
    is_weighted = False

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        return Logs(torch.full_like(self._own(batch.values.sizes), ZERO))


class _Sums(Layer):
    @property
    def outputs_per_block(self) -> int:
        return self.width


class SparseSums(_Sums):
    """Each sum is a block of its own, and so has its own shift."""

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        return (batch.values.map(self._read) * weights.map(_transposed)).sum(1)

    def pass_flows(self, batch: Batch, weights: Logs, own: Tensor, out: Tensor) -> Tensor:
        terms = self._read(batch.values.sizes).add_(_transposed(weights.sizes))
        excess = terms.sub_(self._own(batch.values.sizes))
        return torch.mul(exponentials(excess), own, out=out).sum(2)[:, None]

    def pass_adjoints(self, batch: Batch, weights: Logs, adjoints: Logs) -> Logs:
        own, children = adjoints.map(self._own), batch.values.map(self._read).signed()
        self._send_adjoints(adjoints, own * weights.signed().map(_transposed))
        return (own * children).sum(2).map(_transposed)


class PairSums(SparseSums):
    """Sums of two terms, as most are in a decision diagram, take one exponential instead of two."""

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        if batch.values.signs is not None:
            return super().forward(batch, weights)
        terms = self._read(batch.values.sizes).add_(_transposed(weights.sizes))
        one, other = terms[:, :1], terms[:, 1:]
        share = (one - other).abs_().clamp_(max=-floor(terms)).sigmoid_()  # of the larger
        return Logs(torch.maximum(one, other).sub_(share.log_()).clamp_(min=ZERO))


class DenseSums(_Sums):
    """A block's sums have the same children, so it is a matrix product."""

    def forward(self, batch: Batch, weights: Logs) -> Logs:
        return weights @ batch.values.map(self._read)

    def pass_flows(self, batch: Batch, weights: Logs, own: Tensor, out: Tensor) -> Tensor:
        children = batch.values.map(self._read)
        (matrix, row_shift), (plain, column_shift) = weights.scaled(2), children.scaled(1)
        # Minus the logarithm of the plain matrix product, which is too large where it underflowed.
        excess = (column_shift - self._own(batch.values.sizes)).add_(row_shift)
        most = -floor(own) / 2
        is_lost = excess > most if excess.max() > most else None
        ratios = exp_(excess.clamp_(-most, most)).mul_(own)
        if is_lost is not None:
            ratios.masked_fill_(is_lost, 0)
        found = torch.bmm(ratios, _transposed(plain)).mul_(matrix)
        torch.mul(torch.bmm(_transposed(matrix), ratios), plain, out=out)
        if is_lost is not None:
            for (block, row, column), terms in weights.terms_at(children, is_lost & (own != 0)):
                parts = _shares(terms, 1) * own[block, row, column, None]
                found.index_put_((block, row), parts, accumulate=True)
                _transposed(out).index_put_((block, column), parts, accumulate=True)
        return found

    def pass_adjoints(self, batch: Batch, weights: Logs, adjoints: Logs) -> Logs:
        own, children = adjoints.map(self._own), batch.values.map(self._read).signed()
        found = own @ children.map(_transposed)
        self._send_adjoints(adjoints, weights.signed().map(_transposed) @ own)
        return found


def _transposed(blocks: Tensor) -> Tensor:
    return blocks.transpose(1, 2)


def _shares(terms: Logs, dim: int) -> Tensor:
    plain, _ = terms.scaled(dim)
    return plain.div_(plain.sum(dim, keepdim=True))
