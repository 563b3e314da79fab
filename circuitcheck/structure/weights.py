"""Properties of the weights alone: none is negative, and those of each node add to 1."""

from __future__ import annotations

import decimal
import functools
import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from circuitcheck.errors import quoted
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, SUM
from circuitcheck.ir.polynomials import Weight
from circuitcheck.ir.sympy_bridge import Symbolic, format_symbolic, is_sympy, to_sympy
from circuitcheck.limits import UNLIMITED, Budget

_SLOTS_PER_STEP = 1 << 14


@dataclass(frozen=True)
class NegativeWeight:
    """`node` has `weight` at `position`, from 0, among its children or its variable's values."""

    kind: str = field(default="negative_weight", init=False)
    node: str
    position: int
    weight: Fraction

    def __str__(self) -> str:
        return f"node {quoted(self.node)} has the weight {_shown(self.weight)}"


@dataclass(frozen=True)
class WrongTotal:
    """The weights of the sum or categorical `node` add to `total`, which is not 1."""

    kind: str = field(default="wrong_total", init=False)
    node: str
    total: Fraction | Symbolic

    def __str__(self) -> str:
        miss = self.total - 1
        if is_sympy(miss):
            total = format_symbolic(self.total)
        elif abs(miss) < Fraction(1, 1000):
            total = f"1 {'plus' if miss > 0 else 'minus'} {_shown(abs(miss))}"
        else:
            total = _shown(self.total)
        return f"the weights of node {quoted(self.node)} add to {total}"


def _shown(number: Fraction) -> str:
    """A short fraction as it is, and a long one rounded, even beyond the range of floats."""
    if max(abs(number.numerator), number.denominator) < 10**6:
        return str(number)
    return f"about {decimal.Context(prec=6).divide(number.numerator, number.denominator):g}"


def find_negative_weight(circuit: Circuit) -> NegativeWeight | None:
    graph = circuit._graph
    negative = graph.weights.is_negative()[graph.slot_weights]
    if not negative.any():
        return None
    slot = int(negative.argmax())
    node = graph.owner(slot)
    weight = graph.weights.number(graph.slot_weights.item(slot))
    return NegativeWeight(circuit._id(node), slot - graph.offsets.item(node), weight)


def find_wrong_total(circuit: Circuit, budget: Budget = UNLIMITED) -> WrongTotal | None:
    """The first sum or categorical whose weights do not add to exactly 1."""
    graph = circuit._graph
    offsets, entries = graph.offsets.data, graph.slot_weights.data
    table = graph.weights
    ratio = functools.lru_cache(1 << 16)(lambda entry: table.number(entry).as_integer_ratio())

    @functools.lru_cache(1 << 12)  # tied weights make the same row many times
    def total_of(row: bytes) -> Weight:
        listed = np.frombuffer(row, np.int32).tolist()
        if table.has_parameters:
            return sum(map(table.__getitem__, listed), Fraction(0))
        ratios = list(map(ratio, listed))
        common = math.lcm(*{denominator for _, denominator in ratios})
        return Fraction(sum(top * (common // bottom) for top, bottom in ratios), common)

    next_step = 0
    for node in np.flatnonzero((graph.kinds == SUM) | (graph.kinds == CATEGORICAL)).data:
        if offsets[node] >= next_step:
            budget.step("adding up weights", node, len(graph))
            next_step = offsets[node] + _SLOTS_PER_STEP
        if (total := total_of(entries[offsets[node] : offsets[node + 1]].tobytes())) != 1:
            return WrongTotal(circuit._id(node), to_sympy(total))
    return None
