"""Tensors of numbers that are held as the logarithms of their sizes, with signs if any are needed.

Zero is a very negative finite logarithm, so that no difference is ever NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

ZERO = -1e30
_ENTRIES_AT_ONCE = 1 << 22


def floor(like: Tensor) -> float:
    """A term this far below the largest, in nats, is dropped.

    The product of two that are kept is still a normal float. Subnormal ones are very slow.
    """
    return -40.0 if like.dtype == torch.float32 else -350.0


def exp_(logs: Tensor) -> Tensor:
    """In place. PyTorch's own `exp` goes through MKL, which is slow on AMD's processors."""
    return logs.mul_(1 / math.log(2)).exp2_()


def exponentials(logs: Tensor) -> Tensor:
    """In place, of logarithms that are at most 0 but for rounding. Those below the floor give 0."""
    least = floor(logs)
    return torch.threshold_(exp_(logs.clamp_(least - 1, 0)), math.exp(least), 0.0)


@dataclass(frozen=True, slots=True)
class Logs:
    sizes: Tensor
    signs: Tensor | None = None
    """None if no number is negative. The operands of one operation all have signs, or none do."""

    @classmethod
    def of(cls, values: Tensor, signed: bool, shift: Tensor | float = 0.0) -> Logs:
        """The numbers `values * exp(shift)`."""
        sizes = (values.abs() if signed else values).log().add_(shift).clamp_(min=ZERO)
        return cls(sizes, values.sign() if signed else None)

    def map(self, rearrange: Callable[[Tensor], Tensor]) -> Logs:
        return Logs(rearrange(self.sizes), None if self.signs is None else rearrange(self.signs))

    def signed(self) -> Logs:
        return self if self.signs is not None else Logs(self.sizes, torch.ones_like(self.sizes))

    def values(self) -> Tensor:
        return self.sizes.exp() if self.signs is None else self.sizes.exp() * self.signs

    def __setitem__(self, index: slice | Tensor | tuple[Tensor, ...], other: Logs) -> None:
        self.sizes[index] = other.sizes
        if self.signs is not None:
            self.signs[index] = 1 if other.signs is None else other.signs

    def __mul__(self, other: Logs) -> Logs:
        if self.signs is None or other.signs is None:
            return Logs(self.sizes + other.sizes)
        return Logs(self.sizes + other.sizes, self.signs * other.signs)

    def over(self, divisor: float) -> Logs:
        return Logs(self.sizes - math.log(divisor), self.signs)

    def beside(self, other: Logs, dim: int) -> Logs:
        sizes = torch.cat([self.sizes, other.sizes], dim)
        if self.signs is None or other.signs is None:
            return Logs(sizes)
        return Logs(sizes, torch.cat([self.signs, other.signs], dim))

    def scaled(self, dim: int) -> tuple[Tensor, Tensor]:
        """Plain numbers of size at most 1, and the logarithm that they were divided by."""
        shift = self.sizes.amax(dim, keepdim=True)
        plain = exponentials(self.sizes - shift)
        return plain if self.signs is None else plain.mul_(self.signs), shift

    def sum(self, dim: int) -> Logs:
        """The axis stays, with length 1."""
        plain, shift = self.scaled(dim)
        return Logs.of(plain.sum(dim, keepdim=True), self.signs is not None, shift)

    def product(self, dim: int) -> Logs:
        sizes = self.sizes.sum(dim).clamp_(min=ZERO)
        return Logs(sizes, None if self.signs is None else self.signs.prod(dim))

    def others(self, dim: int) -> Logs:
        """For each entry, the product of the rest along the axis. Dividing would fail at a zero."""

        def before(running: Tensor, empty: float) -> Tensor:
            shifted = running.roll(1, dim)
            shifted.select(dim, 0).fill_(empty)
            return shifted

        def earlier(logs: Logs) -> Logs:
            signs = None if logs.signs is None else before(logs.signs.cumprod(dim), 1)
            return Logs(before(logs.sizes.cumsum(dim), 0), signs)

        return earlier(self) * earlier(self.map(lambda x: x.flip(dim))).map(lambda x: x.flip(dim))

    def __matmul__(self, other: Logs) -> Logs:
        """[blocks, rows, inner] times [blocks, inner, columns], as a product of plain matrices.

        Each row and each column has one shift. Where their largest entries do not meet, the terms
        that were dropped may be all that matters, and that output is recomputed with its own.
        """
        (left, row_shift), (right, column_shift) = self.scaled(2), other.scaled(1)
        plain, is_signed = torch.bmm(left, right), self.signs is not None
        sizes, least = plain.abs() if is_signed else plain, math.exp(floor(plain) / 2)
        result = Logs.of(plain, is_signed, row_shift + column_shift)
        if sizes.min() < least:
            is_lost = (sizes < least) & (row_shift > ZERO / 2) & (column_shift > ZERO / 2)
            for place, terms in self.terms_at(other, is_lost):
                result[place] = terms.sum(1).map(torch.flatten)
        return result

    def terms_at(self, other: Logs, wanted: Tensor) -> Iterator[tuple[tuple[Tensor, ...], Logs]]:
        """Some of the wanted places in the matrix product, and a row of terms for each."""
        for part in wanted.nonzero().split(max(1, _ENTRIES_AT_ONCE // self.sizes.shape[2])):
            yield part.unbind(1), self._terms(other, *part.unbind(1))

    def _terms(self, other: Logs, block: Tensor, row: Tensor, column: Tensor) -> Logs:
        return self.map(lambda x: x[block, row]) * other.map(lambda x: x[block, :, column])

    def add_at(self, rows: Tensor, terms: Logs) -> None:
        """Add each row of `terms` to the row that `rows` names. Both have signs."""
        assert self.signs is not None and terms.signs is not None
        rows, which = rows.unique(return_inverse=True)
        old = self.sizes[rows]
        shift = old.scatter_reduce(0, which[:, None].expand_as(terms.sizes), terms.sizes, "amax")
        total = Logs(old - shift, self.signs[rows]).values()
        total.index_add_(0, which, Logs(terms.sizes - shift[which], terms.signs).values())
        self[rows] = Logs.of(total, True, shift)


def zeros(like: Tensor, *shape: int) -> Logs:
    """With signs, to be added to."""
    return Logs(like.new_full(shape, ZERO), like.new_zeros(shape))
