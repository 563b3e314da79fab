"""A network to a circuit, by tracing variable elimination with a table of nodes for each message.

Equal nodes are merged and zeros are dropped as they appear, so context-specific independence and
determinism shrink the circuit.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from circuitcheck.compiler.distinct import distinct_rows
from circuitcheck.compiler.orders import Elimination, eliminate, graph_of, min_fill, postorder_of
from circuitcheck.errors import BudgetError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INDICATOR, SUM
from circuitcheck.ir.graph_builder import GraphBuilder
from circuitcheck.ir.network import Network
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import MAX_TABLE_CELLS, Budget

T = TypeVar("T")

_ZERO = -1
_WEIGHTS_PER_STEP = 64  # few, since a weight may have thousands of digits
_MOST_RESTARTS = 64
_CELLS_PER_RESTART = 200  # for each variable: what one more order costs, in cells of tables


class _Table(NamedTuple):
    """Nodes or weights, with an axis for each variable of `scope`, which is sorted."""

    scope: tuple[int, ...]
    cells: NDArray[Any]

    def spread(self, scope: Sequence[int]) -> NDArray[Any]:
        """With an axis of length 1 for each further variable."""
        sizes = dict(zip(self.scope, self.cells.shape, strict=True))
        return self.cells.reshape([sizes.get(variable, 1) for variable in scope])


def compile_network(network: Network, evidence: Mapping[int, int], budget: Budget) -> Circuit:
    """The product of the factors where the evidence holds, and zero elsewhere."""
    variables, draft = network.variables, GraphBuilder()
    values = [
        [evidence[v]] if v in evidence else range(size) for v, size in enumerate(variables.sizes)
    ]
    given = budget.through("putting the evidence in", network.factors)
    factors = [_reduced(scope, table, values) for scope, table in given]
    tree = _best_order(factors, values, budget)
    place = {variable: done for done, variable in enumerate(tree.order)}
    weights: dict[int | None, list[_Table]] = {}
    for factor in factors:
        weights.setdefault(min(factor.scope, key=place.__getitem__, default=None), []).append(
            factor
        )

    messages: dict[int | None, list[_Table]] = {}
    for done, variable in enumerate(tree.order):
        tracer = _Tracer(draft, budget.within("eliminating variables", done, len(tree.order)))
        own = np.array(values[variable])
        leaves = draft.extend(INDICATOR, np.ones_like(own), own, variables=variable)
        terms = _Table((variable,), leaves) if len(own) > 1 else _Table((), leaves.reshape(()))
        if variable in messages:
            terms = tracer.times(terms, tracer.product(messages.pop(variable)))
        message = tracer.summed(variable, terms, tracer.entries(weights.get(variable, [])))
        messages.setdefault(tree.parents[variable], []).append(message)
    tracer = _Tracer(draft, budget)
    whole = tracer.product(messages[None]) if messages else _Table((), np.array(draft.product([])))
    root = int(tracer.summed(-1, whole, tracer.entries(weights.get(None, []))).cells)
    circuit = draft.circuit(draft.sum([]) if root == _ZERO else root, variables)
    tokens = [None if token is None else variables.names[token] for token in postorder_of(tree)]
    return circuit.annotated(vtree=Vtree.from_postorder(tokens) if tokens else None)


def _reduced(scope: Sequence[int], table: NDArray[Any], values: Sequence[Sequence[int]]) -> _Table:
    """A variable with one value connects nothing, so its axis goes."""
    place = tuple(slice(None) if len(values[v]) > 1 else values[v][0] for v in scope)
    open_ = [variable for variable in scope if len(values[variable]) > 1]
    return _Table(tuple(sorted(open_)), table[(*place, ...)].transpose(np.argsort(open_)))


def _best_order(
    factors: list[_Table], values: Sequence[Sequence[int]], budget: Budget
) -> Elimination:
    """Restarts with other ties pay for as long as they cost less than the tables do."""
    bits = {variable: math.log2(len(own)) for variable, own in enumerate(values)}
    graph, trees = graph_of(bits, (factor.scope for factor in factors), budget), list[Elimination]()
    while True:
        trees.append(eliminate(graph, min_fill(graph, bits, len(trees), budget), bits, budget))
        best = min(trees, key=lambda tree: tree.cost)
        spent = math.log2(len(trees) * (len(values) + 1) * _CELLS_PER_RESTART)
        is_hopeless = best.cost > 2 * math.log2(MAX_TABLE_CELLS)
        if spent > best.cost or len(trees) == _MOST_RESTARTS or is_hopeless:
            break
    if best.cost > math.log2(MAX_TABLE_CELLS) + 1:
        raise BudgetError(
            f"the best of {len(trees)} elimination orders needs tables of 2^{best.cost:.0f} "
            f"entries, and there is room for 2^{MAX_TABLE_CELLS.bit_length()}. "
            "Evidence (--evidence) makes them smaller."
        )
    return best


def _union(*tables: _Table) -> tuple[int, ...]:
    return tuple(sorted({variable for table in tables for variable in table.scope}))


class _Tracer:
    """Arithmetic on tables, which adds to a draft a node for each distinct result."""

    def __init__(self, draft: GraphBuilder, budget: Budget) -> None:
        self._draft, self._budget = draft, budget

    def entries(self, factors: list[_Table]) -> _Table:
        """The factors' product, as entries of the draft's weights. Each value is found once."""
        scope, codes, distinct = _union(*factors), np.zeros((), np.int64), [Fraction(1)]
        for factor in factors:
            numbers: dict[Fraction, int] = {}
            own = [numbers.setdefault(x, len(numbers)) for x in self._each(factor.cells.flat)]
            coded = _Table(factor.scope, np.reshape(own, factor.cells.shape))
            keys, others = codes * len(numbers) + coded.spread(scope), list(numbers)
            pairs, which = distinct_rows(keys.reshape(-1, 1), self._budget)
            codes, places = which.reshape(keys.shape), self._each(pairs.ravel().data)
            distinct = [distinct[p // len(others)] * others[p % len(others)] for p in places]
        entries = [self._draft.weights.add(x) if x else _ZERO for x in self._each(distinct)]
        return _Table(scope, np.asarray(np.array(entries)[codes]))

    def _each(self, items: Iterable[T]) -> Iterator[T]:
        return self._budget.through("multiplying the tables", items, _WEIGHTS_PER_STEP)

    def product(self, tables: list[_Table]) -> _Table:
        """In halves, as `postorder_of` joins subtrees."""
        if len(tables) == 1:
            return tables[0]
        half = len(tables) // 2
        return self.times(self.product(tables[:half]), self.product(tables[half:]))

    def times(self, left: _Table, right: _Table) -> _Table:
        scope = _union(left, right)
        # Any key with a factor of -1 is negative.
        keys = np.asarray(left.spread(scope).astype(np.int64) << 32 | right.spread(scope))
        rows, which = distinct_rows(keys[keys >= 0][:, None], self._budget)
        nodes = np.full(keys.shape, _ZERO, np.int32)
        nodes[keys >= 0] = self._draft.pairs(rows[:, 0] >> 32, rows[:, 0] & 0xFFFFFFFF)[which]
        return _Table(scope, nodes)

    def summed(self, variable: int, terms: _Table, weights: _Table) -> _Table:
        scope = _union(terms, weights)
        keys = np.maximum(terms.spread(scope).astype(np.int64) << 32 | weights.spread(scope), _ZERO)
        keys = (
            np.moveaxis(keys, scope.index(variable), -1) if variable in scope else keys[..., None]
        )
        rows, which = distinct_rows(keys.reshape(-1, keys.shape[-1]), self._budget)
        counts, live = (rows >= 0).sum(axis=1), rows[rows >= 0]
        sums = self._draft.extend(SUM, counts, live >> 32, live & 0xFFFFFFFF)
        cells = np.where(counts > 0, sums, _ZERO)[which].reshape(keys.shape[:-1])
        return _Table(tuple(v for v in scope if v != variable), cells)
