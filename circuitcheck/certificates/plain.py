"""A circuit as plain lists, and the obvious way to evaluate it."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

from circuitcheck.errors import LimitError, quoted
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INNER, LEAVES, PRODUCT, SUM, Graph, subgraphs
from circuitcheck.limits import MAX_WORKING_BYTES, Budget


class Rejected(Exception):
    """The evidence does not prove its claim."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Rejected(otherwise)


def whole(number: Any, below: int) -> int:
    """Python would take a negative index, a Boolean or a float in silence."""
    require(type(number) is int and 0 <= number < below, f"{quoted(number)} is out of range")
    return int(number)


class Report(NamedTuple):
    confirmed: list[str]
    not_covered: list[str]


class Entry(NamedTuple):
    """One node. A leaf has a `variable` and `values`; any other node has `children`."""

    kind: int
    variable: int
    values: list[int]
    children: list[int]
    weights: list[Fraction]


class Arithmetic(Protocol):
    def number(self, weight: Fraction) -> Any: ...
    def times(self, x: Any, y: Any) -> Any: ...
    def plus(self, x: Any, y: Any) -> Any: ...


class Plain:
    """A scope is an integer whose bit i stands for variable i. The root is the last node."""

    def __init__(self, circuit: Circuit, budget: Budget, graph: Graph | None = None) -> None:
        self.circuit, self.variables, self.budget = circuit, circuit.variables, budget
        self._graph = graph = circuit._scalars() if graph is None else graph
        weight = functools.cache(graph.weights.number)
        self.nodes: list[Entry] = []
        self.scopes: list[int] = []
        shared: dict[tuple[int, int, int], int] = {}
        held = 0
        for node in self._steps("reading the circuit", len(graph)):
            kind, variable = graph.kinds.item(node), graph.leaf_variables.item(node)
            targets: list[int] = graph.targets[graph.slots(node)].tolist()
            weights = list(map(weight, graph.slot_weights[graph.slots(node)].tolist()))
            values, children = targets * (kind in LEAVES), targets * (kind in INNER)
            self.nodes.append(Entry(kind, variable, values, children, weights))
            scope = 1 << variable if kind in LEAVES else self.scope_of(children)
            # Python hashes integers modulo 2^61 - 1, which leaves such masks few values.
            key, count = (scope.bit_length(), scope.bit_count(), scope), len(shared)
            self.scopes.append(shared.setdefault(key, scope))
            held += scope.bit_length() // 8 * (len(shared) - count)
            if held > MAX_WORKING_BYTES:
                raise LimitError(
                    f"the verifier's scopes would take over {MAX_WORKING_BYTES // 2**30} GiB, so "
                    "this circuit has too many variables for a certificate."
                )

    def _steps(self, stage: str, count: int) -> Iterator[int]:
        for node in range(count):
            if node % 16 == 0:
                self.budget.step(stage, node, count)
            yield node

    def each(self, stage: str) -> Iterator[tuple[int, Entry]]:
        return zip(self._steps(stage, len(self.nodes)), self.nodes, strict=True)

    def each_with(self, known: dict[int, Any], stage: str) -> Iterator[tuple[int, Entry]]:
        """Like `each`. It drops from `known` the value of a node whose parents are all done."""
        uses = Counter(child for entry in self.nodes for child in entry.children)
        for node, entry in self.each(stage):
            yield node, entry
            for child in entry.children:
                uses[child] -= 1
                if not uses[child]:
                    del known[child]

    def scope_of(self, nodes: Iterable[int]) -> int:
        return functools.reduce(int.__or__, (self.scopes[node] for node in nodes), 0)

    @functools.cached_property
    def read(self) -> list[int]:
        """The variables that some leaf reads."""
        return sorted({entry.variable for entry in self.nodes if entry.kind in LEAVES})

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        return {id: node for node, id in enumerate(self.circuit._all_ids())}

    def find(self, id: str) -> int:
        require(id in self._places, f"the circuit has no node {quoted(id)}")
        return self._places[id]

    def products_of(self, groups: list[list[int]]) -> Iterator[Plain]:
        """For each group of nodes, their product as a circuit of its own."""
        if groups == [[len(self.nodes) - 1]]:
            return iter([self])
        parts = subgraphs(self._graph, groups)
        return (Plain(self.circuit, self.budget, graph) for graph, _ in parts)

    def is_decomposable(self) -> bool:
        return all(
            self.scopes[node] == sum(self.scopes[child] for child in entry.children)
            for node, entry in self.each("comparing scopes")
            if entry.kind == PRODUCT
        )

    def is_smooth(self) -> bool:
        return all(
            self.scopes[child] == self.scopes[node]
            for node, entry in self.each("comparing scopes")
            if entry.kind == SUM
            for child in entry.children
        )

    def outputs(self, ring: Arithmetic, indicators: Callable[[int], dict[int, Any]]) -> Any:
        """The root's value, where `indicators(variable)` gives the ones that are not zero."""
        zero, one, known = ring.number(Fraction(0)), ring.number(Fraction(1)), dict[int, Any]()
        for node, entry in self.each_with(known, "evaluating the circuit"):
            if entry.kind in LEAVES:
                inputs = list(map(indicators(entry.variable).get, entry.values))
            else:
                inputs = [known[child] for child in entry.children]
            if entry.kind == PRODUCT:
                known[node] = functools.reduce(ring.times, inputs) if inputs else one
            else:
                terms = [
                    value if weight == 1 else ring.times(value, ring.number(weight))
                    for value, weight in zip(inputs, entry.weights, strict=True)
                    if value is not None
                ]
                known[node] = functools.reduce(ring.plus, terms) if terms else zero
        return known[len(self.nodes) - 1]
