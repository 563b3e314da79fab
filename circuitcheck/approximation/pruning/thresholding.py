"""The circuit for exactly those assignments whose output reaches a threshold.

A sum passes the threshold to its terms. A product splits one factor by the values that it takes,
and passes what is left to the other. Thresholds between the same two outputs of a node give the
same result, which is shared. The size can be exponential even so, as for independent bits.
"""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Generator
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq

from circuitcheck.approximation.divergences.arithmetic import rational
from circuitcheck.errors import BudgetError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INNER, LEAVES, PRODUCT, SUM
from circuitcheck.ir.graph_builder import GraphBuilder
from circuitcheck.ir.weights import ONE
from circuitcheck.limits import Budget
from circuitcheck.transform.cleaning import pruned
from circuitcheck.transform.splitting import binarise

Task: TypeAlias = Generator["Task", Any, Any]
"""A recursive call, as a generator that yields its own calls. Depth then costs no stack."""

_WORK_PER_EDGE, _LEAST_WORK = 4, 100_000


class _Part(NamedTuple):
    """`node` has the outputs that reach any threshold above `below` and up to `least`."""

    node: int | None
    below: fmpq
    least: fmpq | None


def at_or_above(circuit: Circuit, threshold: fmpq, max_edges: int, budget: Budget) -> Circuit:
    """The circuit is decomposable, deterministic and non-negative, and some output is that high."""
    shaped = pruned(binarise(circuit, sums=False))
    builder = _Builder(shaped, max_edges, budget)
    part = _run(builder.at_least(shaped._scalars().root, threshold))
    result = pruned(builder.draft.circuit(part.node, circuit.variables))
    if result.edge_count > max_edges:
        raise builder.too_large()
    return result


def _run(task: Task) -> Any:
    stack, value = [task], None
    while stack:
        try:
            stack.append(stack[-1].send(value))
            value = None
        except StopIteration as end:
            stack.pop()
            value = end.value
    return value


class _Builder:
    def __init__(self, circuit: Circuit, max_edges: int, budget: Budget) -> None:
        self._graph = graph = circuit._scalars()
        self._max_edges, self._budget, self._work = max_edges, budget, 0
        self.draft = GraphBuilder()
        self.draft.include(graph)  # its nodes keep their numbers
        self._weights = [rational(graph.weights.number(i)) for i in range(len(graph.weights))]
        self._classes: dict[int, dict[fmpq, int]] = {}
        self._parts: dict[int, list[_Part]] = defaultdict(list)
        self._least: list[fmpq] = []
        self._largest: list[fmpq] = []
        self._paths: list[float] = []
        for node in range(len(graph)):
            budget.step("finding each node's range", node, len(graph))
            self._measure(node)

    def _terms(self, node: int) -> list[tuple[int, fmpq, int]]:
        """The target, the weight and its entry in the draft, of each slot that is not zero."""
        slots = self._graph.slots(node)
        weights = map(self._weights.__getitem__, self._graph.slot_weights[slots].tolist())
        rows = zip(self.draft.targets[slots], weights, self.draft.slot_weights[slots], strict=True)
        return [row for row in rows if row[1]]

    def _measure(self, node: int) -> None:
        kind, terms = self._graph.kinds[node], self._terms(node)
        for column, pick in ((self._least, min), (self._largest, max)):
            values = [w * column[target] if kind in INNER else w for target, w, _ in terms]
            column.append(math.prod(values, start=fmpq(1)) if kind == PRODUCT else pick(values))
        paths = [self._paths[target] if kind in INNER else 1.0 for target, _, _ in terms]
        self._paths.append(math.prod(paths) if kind == PRODUCT else sum(paths))

    def _spend(self, terms: int) -> None:
        self._work += terms
        limit = max(_WORK_PER_EDGE * self._max_edges, _LEAST_WORK)
        self._budget.step("splitting by value", self._work, limit)
        if self._work > limit:
            raise self.too_large()

    def too_large(self) -> BudgetError:
        return BudgetError(
            f"keeping exactly the heavy assignments outgrew the budget of {self._max_edges:,} "
            "edges. Allow more (--max-edges), raise the threshold, or prune without --exact."
        )

    def _any_of(self, nodes: list[int], entries: list[int] | None = None) -> int:
        is_plain = len(nodes) == 1 and entries in (None, [ONE])
        return nodes[0] if is_plain else self.draft.sum(nodes, entries)

    def _leaf(self, node: int, kept: list[tuple[int, fmpq, int]]) -> int:
        variable = self._graph.leaf_variables.item(node)
        indicators = [self.draft.indicator(variable, value) for value, _, _ in kept]
        return self._any_of(indicators, [entry for _, _, entry in kept])

    def at_least(self, node: int, threshold: fmpq) -> Task:
        if threshold <= self._least[node]:
            return _Part(node, fmpq(0), self._least[node])
        if threshold > self._largest[node]:
            return _Part(None, self._largest[node], None)
        known = self._parts[node]
        place = bisect.bisect_left(known, threshold, key=attrgetter("least"))
        if place < len(known) and known[place].below < threshold:
            return known[place]

        kind, terms = self._graph.kinds[node], self._terms(node)
        if kind in LEAVES:
            kept = [term for term in terms if term[1] >= threshold]
            self._spend(len(terms))
            below = max(weight for _, weight, _ in terms if weight < threshold)
            part = _Part(self._leaf(node, kept), below, min(weight for _, weight, _ in kept))
        elif kind == SUM:
            parts = yield from self._each([(child, w) for child, w, _ in terms], threshold)
            live = [(p.node, term[2]) for p, term in zip(parts, terms, strict=True) if p.least]
            part = _joined(self._any_of(*map(list, zip(*live, strict=True))), parts)
        else:
            few, many = sorted(self._graph.children(node), key=self._paths.__getitem__)
            classes = yield self._by_value(few)
            parts = yield from self._each([(many, value) for value in classes], threshold)
            groups = defaultdict(list)
            for piece, rest in zip(classes.values(), parts, strict=True):
                groups[rest.node].append(piece)
            groups.pop(None, None)
            products = [self.draft.product([self._any_of(g), rest]) for rest, g in groups.items()]
            part = _joined(self._any_of(products), parts)
        known.insert(place, part)
        return part

    def _each(self, scaled: list[tuple[int, fmpq]], threshold: fmpq) -> Generator[Task, Any, Any]:
        """The heavy part of each node times a number, with its ends times that number too."""
        self._spend(len(scaled))
        parts = []
        for node, scale in scaled:
            found, below, least = yield self.at_least(node, threshold / scale)
            parts.append(_Part(found, below * scale, least and least * scale))
        return parts

    def _by_value(self, node: int) -> Task:
        """For each output of the node, a node that has that output where it does, and else 0."""
        if self._least[node] == self._largest[node]:
            return {self._least[node]: node}
        if node in self._classes:
            return self._classes[node]
        kind, terms = self._graph.kinds[node], self._terms(node)
        groups: dict[fmpq, list[Any]] = defaultdict(list)
        if kind in LEAVES:
            self._spend(len(terms))
            for term in terms:
                groups[term[1]].append(term)
            found = {value: self._leaf(node, kept) for value, kept in groups.items()}
        else:
            below = []
            for child, _, _ in terms:
                below.append((yield self._by_value(child)))
            if kind == SUM:
                self._spend(sum(map(len, below)))
                for (_, weight, entry), classes in zip(terms, below, strict=True):
                    for value, piece in classes.items():
                        groups[weight * value].append((piece, entry))
            else:
                self._spend(2 * len(below[0]) * len(below[1]))
                for x, one in below[0].items():
                    for y, other in below[1].items():
                        groups[x * y].append((self.draft.product([one, other]), ONE))
            found = {v: self._any_of(*map(list, zip(*g, strict=True))) for v, g in groups.items()}
        self._classes[node] = found
        return found


def _joined(node: int, parts: list[_Part]) -> _Part:
    return _Part(node, max(p.below for p in parts), min(p.least for p in parts if p.least))
