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


def exponentials(logs: Tensor) -> Tensor:
    """The exponentials, in place. A logarithm below the floor gives 0."""
    least = floor(logs)
    # PyTorch's own `exp` goes through MKL, which is slow on AMD's processors.
    powers = logs.clamp_(min=least - 1).mul_(1 / math.log(2)).exp2_()
    return torch.threshold_(powers, math.exp(least), 0.0)


def places_in_parts(wanted: Tensor, terms_each: int) -> Iterator[tuple[Tensor, ...]]:
    """The indices of the places that a mask marks, in parts whose terms fit in memory."""
    for part in wanted.nonzero().split(max(1, _ENTRIES_AT_ONCE // terms_each)):
        yield part.unbind(1)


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

    def __setitem__(self, index: slice | Tensor | tuple[Tensor, ...], other: Logs) -> None:
        self.sizes[index] = other.sizes
        if self.signs is not None:
            self.signs[index] = 1 if other.signs is None else other.signs

    def __mul__(self, other: Logs) -> Logs:
        if self.signs is None or other.signs is None:
            return Logs(self.sizes + other.sizes)
        return Logs(self.sizes + other.sizes, self.signs * other.signs)

    def __imul__(self, other: Logs) -> Logs:
        self.sizes.add_(other.sizes)
        if self.signs is not None and other.signs is not None:
            self.signs.mul_(other.signs)
        return self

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
        return Logs(self.sizes - shift, self.signs).into_floats(), shift

    def into_floats(self) -> Tensor:
        """The numbers as floats, which overwrite `sizes`. One that is below the floor gives 0."""
        plain = exponentials(self.sizes)
        return plain if self.signs is None else plain.mul_(self.signs)

    def sum(self, dim: int) -> Logs:
        """The axis stays, with length 1."""
        plain, shift = self.scaled(dim)
        return Logs.of(plain.sum(dim, keepdim=True), self.signs is not None, shift)

    def __matmul__(self, other: Logs) -> Logs:
        """[blocks, rows, inner] times [blocks, inner, columns], as a product of plain matrices.

        Each row and each column has one shift. Where their largest entries do not meet, the terms
        that were dropped may be all that matters, and that output is recomputed with its own.
        """
        return self.times_scaled(other, *other.scaled(1))

    def times_scaled(
        self, other: Logs, right: Tensor, column_shift: Tensor, checked: Tensor | bool = True
    ) -> Logs:
        """`self @ other`, given `other.scaled(1)`. Only `checked` outputs are ever recomputed."""
        left, row_shift = self.scaled(2)
        plain, is_signed = torch.bmm(left, right), self.signs is not None
        sizes, least = plain.abs() if is_signed else plain, math.exp(floor(plain) / 2)
        result = Logs.of(plain, is_signed, row_shift + column_shift)
        if checked is not False and sizes.min() < least:
            is_lost = (sizes < least) & checked & (row_shift > ZERO / 2) & (column_shift > ZERO / 2)
            for place in places_in_parts(is_lost, left.shape[2]):
                result[place] = self._terms(other, *place).sum(1).map(torch.flatten)
        return result

    def _terms(self, other: Logs, block: Tensor, row: Tensor, column: Tensor) -> Logs:
        """A row of terms for each of some places in the matrix product."""
        return self.map(lambda x: x[block, row]) * other.map(lambda x: x[block, :, column])
