"""A circuit's support, as far as its shape tells: zero weights and zero leaf entries dropped.

Without negative weights, a product is non-zero exactly where all its children are, and a sum
exactly where one of its terms is. With them, terms can cancel, and the true support is smaller.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.engine.fold import fold_all
from circuitcheck.ir.arrays import Bools, Bytes, Int32s, Int64s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INNER, LEAVES, PRODUCT, SUM, Graph, subgraphs
from circuitcheck.ir.proved import inherit_determinism
from circuitcheck.ir.weights import ONE, WeightPool
from circuitcheck.limits import MAX_VALUE_BITS, Budget, OutOfTime


class Support:
    """`live[i]` is false if node i is plainly zero everywhere, and `signed[i]` is true if a
    negative weight stands at or below it. A live node of a decomposable circuit that is not
    signed is non-zero somewhere. `kept` marks the slots that are not plainly zero."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.graph = graph = circuit._scalars()
        zero, negative = graph.weights.is_zero(), graph.weights.is_negative()
        kept = ~zero[graph.slot_weights]
        live, signed = np.zeros(len(graph), np.bool_), np.zeros(len(graph), np.bool_)
        columns = (graph.kinds, graph.offsets, graph.targets)
        _mark(*columns, negative[graph.slot_weights], kept, live, signed)
        self.kept: Bools = kept
        self.live, self.signed, self.kinds = live.data, signed.data, graph.kinds.data
        self._offsets, self._targets, self._kept = graph.offsets.data, graph.targets.data, kept.data

    def below(self, node: int) -> list[int]:
        """A product's children, a sum's live terms, or the values at which a leaf is non-zero."""
        targets, kept = self._targets, self._kept
        slots = range(self._offsets[node], self._offsets[node + 1])
        return [targets[slot] for slot in slots if kept[slot]]

    def is_full(self) -> bool:
        """True proves that the root is nowhere zero, cancellation aside."""
        graph, sizes = self.graph, np.array(self.circuit.variables.sizes, np.int64)
        columns = graph.kinds, graph.leaf_variables, graph.offsets, graph.targets
        return bool(_is_full(*columns, self.kept, sizes))

    def with_unit_weights(self, varies: Bools) -> Circuit:
        """Each non-zero weight as 1. A constant keeps one term, so that it is 0 or 1 too."""
        graph, kept = self.graph, self.kept
        is_constant = (graph.kinds == SUM) & ~varies
        counts = np.diff(graph.offsets)
        if is_constant.any():
            before = np.concatenate([[0], np.cumsum(kept)])
            is_first = before[:-1] == np.repeat(before[graph.offsets[:-1]], counts)
            kept = kept & (is_first | ~np.repeat(is_constant, counts))
        pool, is_one = WeightPool(), kept | np.repeat(graph.kinds == PRODUCT, counts)
        slot_weights = np.where(is_one, np.int32(ONE), np.int32(pool.add(0)))
        unit = replace(graph, slot_weights=slot_weights, weights=pool.table())
        result = Circuit(unit, self.circuit.variables, self.circuit._ids)
        return inherit_determinism(result, self.circuit)

    def nonzero_at(
        self, nodes: Sequence[int], assignment: Sequence[int], budget: Budget
    ) -> dict[int, bool]:
        """For each node at or below `nodes`, whether its exact value is non-zero."""
        cone, originals = next(subgraphs(self.graph, [list(nodes)]))
        values = fold_all(cone, _Values(cone, assignment, budget), budget)
        return dict(zip(originals.tolist(), map(bool, values), strict=False))


@array_loop
def _mark(
    kinds: Bytes,
    offsets: Int64s,
    targets: Int32s,
    negative: Bools,
    kept: Bools,
    live: Bools,
    signed: Bools,
) -> None:
    """Fill `live` and `signed`, and clear `kept` at each slot whose child is not live."""
    for node in range(len(kinds)):
        count = 0
        for slot in range(offsets[node], offsets[node + 1]):
            if kinds[node] in INNER and not live[targets[slot]]:
                kept[slot] = False
            if kept[slot]:
                count += 1
                if negative[slot] or (kinds[node] in INNER and signed[targets[slot]]):
                    signed[node] = True
        live[node] = count >= (offsets[node + 1] - offsets[node] if kinds[node] == PRODUCT else 1)


@array_loop
def _is_full(
    kinds: Bytes,
    leaf_variables: Int32s,
    offsets: Int64s,
    targets: Int32s,
    kept: Bools,
    sizes: Int64s,
) -> bool:
    """A leaf with no zero is full, as is a product of full nodes, and a sum with one."""
    full = np.zeros(len(kinds), np.bool_)
    for node in range(len(kinds)):
        found = 0
        for slot in range(offsets[node], offsets[node + 1]):
            if kept[slot] and (kinds[node] in LEAVES or full[targets[slot]]):
                found += 1
        if kinds[node] in LEAVES:
            full[node] = found == sizes[leaf_variables[node]]
        else:
            full[node] = found >= (1 if kinds[node] == SUM else offsets[node + 1] - offsets[node])
    return bool(full[-1])


class _Values:
    """The rationals at one assignment. Products that share variables can square at every level."""

    def __init__(self, graph: Graph, assignment: Sequence[int], budget: Budget) -> None:
        self._weight, self._assignment, self._budget = graph.weights.number, assignment, budget

    def leaf(self, variable: int, values: Sequence[int], weights: Sequence[int]) -> Fraction:
        place = self._assignment[variable] - values[0]
        return self._weight(weights[place]) if 0 <= place < len(values) else Fraction(0)

    def product(self, factors: list[Fraction]) -> Fraction:
        if not all(factors):
            return Fraction(0)
        bits = sum(x.numerator.bit_length() + x.denominator.bit_length() for x in factors)
        if bits > MAX_VALUE_BITS:
            raise OutOfTime
        if bits > 10_000:
            self._budget.step("evaluating the circuit")
        return math.prod(factors, start=Fraction(1))

    def sum(self, terms: list[Fraction], weights: Sequence[int]) -> Fraction:
        pairs = zip(terms, weights, strict=True)
        return sum((term * self._weight(weight) for term, weight in pairs if term), Fraction(0))
