"""The scope of every node, interned, in space that stays linear on chains and trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from circuitcheck.ir.arrays import Int32s, frozen
from circuitcheck.ir.graph import Graph
from circuitcheck.limits import UNLIMITED, Budget

EMPTY = 0
"""The number of the empty scope."""

_NODES_PER_STEP = 1 << 14


class Span(NamedTuple):
    """The places from `start` up to `end`, less the `gaps`, whose bit 0 is place `start`.

    A variable's place is its rank by first appearance among the leaves. Nodes are stored depth
    first, so in a smooth structured circuit every scope is a run of places with no gap. A plain
    bit mask for each scope would take space quadratic in the length of a chain.
    """

    start: int
    end: int
    gaps: int

    @property
    def size(self) -> int:
        return self.end - self.start - self.gaps.bit_count()

    def mask(self, origin: int) -> int:
        """The members as bits, with place `origin` at bit 0."""
        return ((1 << self.end - self.start) - 1 ^ self.gaps) << self.start - origin


@dataclass(frozen=True, eq=False)
class Scopes:
    """`of_node[i]` numbers the scope of node i; equal scopes have equal numbers."""

    of_node: Int32s
    spans: Sequence[Span]
    sizes: Int32s
    variable_at: Int32s  # from place to the variable's index

    def variables(self, scope: int) -> list[int]:
        """The indices of the variables in a scope, by place."""
        start, end, gaps = self.spans[scope]
        run = self.variable_at[start:end]
        if gaps:
            packed = np.frombuffer(gaps.to_bytes((end - start + 7) // 8, "little"), np.uint8)
            run = run[np.unpackbits(packed, count=end - start, bitorder="little") == 0]
        members: list[int] = run.tolist()
        return members


def compute_scopes(graph: Graph, budget: Budget = UNLIMITED) -> Scopes:
    spans = [Span(0, 0, 0)]
    numbers = {spans[EMPTY]: EMPTY}

    def intern(span: Span) -> int:
        if span not in numbers:
            numbers[span] = len(spans)
            spans.append(span)
        return numbers[span]

    of_variable: dict[int, int] = {}
    of_parts: dict[frozenset[int], int] = {frozenset(): EMPTY}
    of_node: list[int] = []
    scope_of, targets = of_node.__getitem__, graph.targets.data
    for first in range(0, len(graph), _NODES_PER_STEP):
        budget.step("finding scopes", first, len(graph))
        last = first + _NODES_PER_STEP
        offsets = graph.offsets[first : last + 1].tolist()
        variables = graph.leaf_variables[first:last].tolist()
        for variable, start, end in zip(variables, offsets, offsets[1:], strict=False):
            if variable >= 0:
                scope = of_variable.get(variable)
                if scope is None:
                    place = len(of_variable)
                    scope = of_variable[variable] = intern(Span(place, place + 1, 0))
            else:
                parts = frozenset(map(scope_of, targets[start:end]))
                scope = of_parts.get(parts)
                if scope is None:
                    scope = of_parts[parts] = intern(union([spans[part] for part in parts]))
            of_node.append(scope)
    return Scopes(
        frozen(np.array(of_node, np.int32)),
        spans,
        frozen(np.array([span.size for span in spans], np.int32)),
        frozen(np.array(list(of_variable), np.int32)),
    )


def union(spans: Sequence[Span]) -> Span:
    parts = sorted(span for span in spans if span.end)
    if len(parts) <= 1:
        return parts[0] if parts else Span(0, 0, 0)
    start = reach = parts[0].start
    for part in parts:
        if part.gaps or part.start > reach:
            break
        reach = max(reach, part.end)
    else:
        return Span(start, reach, 0)
    members = 0
    for part in parts:
        members |= part.mask(start)
    length = members.bit_length()
    return Span(start, start + length, members ^ (1 << length) - 1)
