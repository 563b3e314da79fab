"""Sets of variables as integers, in which bit i stands for variable i."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from circuitcheck._numerals import product_of
from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree

Side: TypeAlias = int
Halves: TypeAlias = Mapping[Side, tuple[Side, Side]]
"""How each set of two or more variables in a tree is split."""


class Sides:
    def __init__(self, variables: Variables) -> None:
        self.variables, self.whole = variables, (1 << len(variables)) - 1
        sizes = np.array(variables.sizes)
        self._by_size = {
            size: int.from_bytes(np.packbits(sizes == size, bitorder="little").tobytes(), "little")
            for size in set(variables.sizes)
        }

    def cut(self, side: Side) -> Side:
        """One name for a cut, whichever of its sides is given."""
        return min(side, self.whole ^ side)

    def singles(self) -> list[Side]:
        return [1 << index for index in range(len(self.variables))]

    def mask(self, side: Side) -> Bools:
        count = len(self.variables)
        packed = np.frombuffer(side.to_bytes(count // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=count, bitorder="little").astype(np.bool_)

    def smaller_side(self, side: Side) -> int:
        """The number of assignments on the side that has fewer."""
        return min(
            product_of(size ** (own & one).bit_count() for size, own in self._by_size.items())
            for one in (side, self.whole ^ side)
        )

    def of(self, vtree: Vtree) -> list[Side]:
        """The variables of each node, in post-order."""
        found, stack = list[Side](), list[Side]()
        for name in vtree.postorder:
            stack.append(
                stack.pop() | stack.pop() if name is None else 1 << self.variables.index(name)
            )
            found.append(stack[-1])
        return found

    def vtree(self, halves: Halves) -> Vtree:
        """The half that has the earliest variable goes on the left."""
        backwards: list[str | None] = []
        stack = [self.whole]
        while stack:
            if (side := stack.pop()).bit_count() == 1:
                backwards.append(self.variables.names[side.bit_length() - 1])
            else:
                backwards.append(None)
                stack += sorted(halves[side], key=lambda half: half & -half)
        return Vtree.from_postorder(reversed(backwards))
