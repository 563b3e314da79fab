"""The linear maps that a layered program has where a scalar program has weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

from circuitcheck.ir.tensors import Tensor


@dataclass(frozen=True, slots=True)
class Lookup:
    """An input layer's units at a probe of its variable.

    A probe from 0 up is a value, and picks a column. A negative one leaves the variable open: the
    columns are mixed with weights that add to 1, which each arithmetic chooses in its own way.
    """

    tensor: Tensor

    @property
    def work(self) -> int:
        """The multiply-adds, or as good as, for one lane."""
        return self.tensor.shape[0]

    def transpose(self) -> Lookup:
        """A stand-in, which never runs: no program wants the adjoint of a probe."""
        return self


@dataclass(frozen=True, slots=True)
class Matrix:
    """What one input adds to a sum layer of `units` units, through some columns of its tensor."""

    tensor: Tensor
    first_column: int
    column_count: int
    groups: int
    units: int
    is_transposed: bool = False

    @property
    def columns(self) -> slice:
        return slice(self.first_column, self.first_column + self.column_count)

    @property
    def work(self) -> int:
        return self.units * self.column_count

    def transpose(self) -> Matrix:
        return replace(self, is_transposed=not self.is_transposed)


@dataclass(frozen=True, slots=True)
class Repeat:
    """Stretches `size` units over an array of shape (before, size, after), which is then flattened.

    A Kronecker product is the Hadamard product of its inputs, each stretched like this. The
    transpose adds up along the other two axes.
    """

    before: int
    size: int
    after: int
    is_transposed: bool = False

    @property
    def work(self) -> int:
        return self.before * self.size * self.after

    def transpose(self) -> Repeat:
        return replace(self, is_transposed=not self.is_transposed)


Operator: TypeAlias = Lookup | Matrix | Repeat
