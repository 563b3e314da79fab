"""A network to a circuit, by tracing variable elimination with a table of nodes for each message.

Equal nodes are merged and zeros are dropped as they appear, so context-specific independence and
determinism shrink the circuit.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuitcheck.compiler.orders import Elimination, eliminate, graph_of, min_fill, postorder_of
from circuitcheck.errors import BudgetError
from circuitcheck.ir.arrays import Indices
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.draft import Draft
from circuitcheck.ir.graph import INDICATOR, SUM
from circuitcheck.ir.network import Network
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import MAX_TABLE_CELLS, Budget

_ZERO = -1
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
    variables, draft = network.variables, Draft()
    values = [
        [evidence[v]] if v in evidence else range(size) for v, size in enumerate(variables.sizes)
    ]
    factors = [_reduced(scope, table, values) for scope, table in network.factors]
    tree = _best_order(factors, values, budget)
    place = {variable: done for done, variable in enumerate(tree.order)}
    weights: dict[int | None, list[_Table]] = {}
    for factor in factors:
        weights.setdefault(min(factor.scope, key=place.__getitem__, default=None), []).append(
            factor
        )

    messages: dict[int | None, list[_Table]] = {}
    for done, variable in enumerate(tree.order):
        budget.step("eliminating variables", done, len(tree.order))
        own = np.array(values[variable])
        leaves = draft.extend(INDICATOR, np.ones_like(own), own, variables=variable)
        terms = _Table((variable,), leaves) if len(own) > 1 else _Table((), leaves.reshape(()))
        if variable in messages:
            terms = _times(draft, terms, _product(draft, messages.pop(variable)))
        message = _summed(draft, variable, terms, _entries(draft, weights.get(variable, [])))
        messages.setdefault(tree.parents[variable], []).append(message)
    whole = _product(draft, messages[None]) if messages else _Table((), np.array(draft.product([])))
    root = int(_summed(draft, -1, whole, _entries(draft, weights.get(None, []))).cells)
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
    graph, trees = graph_of(bits, (factor.scope for factor in factors)), list[Elimination]()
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


def _entries(draft: Draft, factors: list[_Table]) -> _Table:
    """The factors' product, as entries of the draft's weights. Each value is worked out once."""
    scope, codes, distinct = _union(*factors), np.zeros((), np.int64), [Fraction(1)]
    for factor in factors:
        numbers: dict[Fraction, int] = {}
        own = np.array([numbers.setdefault(x, len(numbers)) for x in factor.cells.flat])
        keys = codes * len(numbers) + _Table(factor.scope, own.reshape(factor.cells.shape)).spread(
            scope
        )
        pairs, codes = np.unique(keys, return_inverse=True)
        codes, others = codes.reshape(keys.shape), list(numbers)
        distinct = [distinct[p // len(others)] * others[p % len(others)] for p in pairs.tolist()]
    entries = np.array([draft.weights.add(x) if x else _ZERO for x in distinct])
    return _Table(scope, np.asarray(entries[codes]))


def _product(draft: Draft, tables: list[_Table]) -> _Table:
    """In halves, as `postorder_of` joins subtrees."""
    if len(tables) == 1:
        return tables[0]
    half = len(tables) // 2
    return _times(draft, _product(draft, tables[:half]), _product(draft, tables[half:]))


def _times(draft: Draft, left: _Table, right: _Table) -> _Table:
    scope = _union(left, right)
    # Any key with a factor of -1 is negative.
    keys = np.asarray(left.spread(scope).astype(np.int64) << 32 | right.spread(scope))
    distinct, which = np.unique(keys[keys >= 0], return_inverse=True)
    nodes = np.full(keys.shape, _ZERO, np.int32)
    nodes[keys >= 0] = draft.pairs(distinct >> 32, distinct & 0xFFFFFFFF)[which]
    return _Table(scope, nodes)


def _summed(draft: Draft, variable: int, terms: _Table, weights: _Table) -> _Table:
    scope = _union(terms, weights)
    keys = np.maximum(terms.spread(scope).astype(np.int64) << 32 | weights.spread(scope), _ZERO)
    keys = np.moveaxis(keys, scope.index(variable), -1) if variable in scope else keys[..., None]
    rows = keys.reshape(-1, keys.shape[-1])
    firsts, which = _distinct_rows(rows)
    rows = rows[firsts]
    counts, live = (rows >= 0).sum(axis=1), rows[rows >= 0]
    sums = np.where(counts > 0, draft.extend(SUM, counts, live >> 32, live & 0xFFFFFFFF), _ZERO)
    return _Table(tuple(v for v in scope if v != variable), sums[which].reshape(keys.shape[:-1]))


def _distinct_rows(rows: Indices) -> tuple[Indices, Indices]:
    """A row from each class of equal ones, and each row's class. `np.unique` on rows is slow."""
    order = np.lexsort(rows.T)
    is_new = np.concatenate([[True], (np.diff(rows[order], axis=0) != 0).any(axis=1)])
    which = np.empty(len(rows), np.int64)
    which[order] = np.cumsum(is_new) - 1
    return order[is_new], which
