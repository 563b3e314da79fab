"""Vtrees for a formula, from the graph in which variables that share a clause are neighbours."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from circuitcheck.compiler.jobs import Candidate, Job
from circuitcheck.compiler.orders import (
    Elimination,
    Neighbours,
    eliminate,
    graph_of,
    min_fill,
    postorder_of,
)
from circuitcheck.ir.formula import Clause
from circuitcheck.limits import Budget

LONGEST_ON_A_PATH = 2_000
"""A clause of up to this many variables lies on one path down each elimination tree."""

_LONGEST_CLIQUE = 64
_EASY_BITS = 13  # below this cost, compiling takes less time than looking for a better order
_HANDICAP = 4.0


def candidates(job: Job, budget: Budget, lowest: Container[int] = ()) -> list[Candidate]:
    """Elimination trees, the most promising first. Each component has its own ranking.

    No other variable lies below one of the `lowest`.
    """
    import networkx

    graph = graph_of(range(1, job.variables + 1), _cliques(job.scopes), budget)
    long = {scope for scope in job.scopes if _LONGEST_CLIQUE < len(scope) <= LONGEST_ON_A_PATH}
    rankings = []
    for component in networkx.connected_components(_as_networkx(graph, budget)):
        part = {vertex: graph[vertex] for vertex in sorted(component)}
        rankings.append(_ranked(part, [s for s in long if s[0] in part], lowest, budget))
    found = []
    for place in range(max(map(len, rankings))):
        trees = [ranking[min(place, len(ranking) - 1)] for ranking in rankings]
        order = [vertex for tree in trees for vertex in tree.order]
        parents = {vertex: parent for tree in trees for vertex, parent in tree.parents.items()}
        found.append(Candidate(postorder_of(Elimination(order, parents, 0)), _HANDICAP**place))
    return found


def _as_networkx(graph: Neighbours, budget: Budget) -> Any:
    import networkx

    result = networkx.Graph()
    result.add_nodes_from(graph)
    for vertex, neighbours in budget.through("choosing an order", graph.items(), every=64):
        result.add_edges_from((vertex, other) for other in neighbours)
    return result


def _cliques(scopes: Sequence[Sequence[int]]) -> Iterator[Sequence[int]]:
    """For choosing an order, a long clause is a chain: one bit carries it past any cut."""
    for scope in scopes:
        yield from itertools.pairwise(scope) if len(scope) > _LONGEST_CLIQUE else [scope]


def _ranked(
    graph: Neighbours, long: list[Clause], lowest: Container[int], budget: Budget
) -> list[Elimination]:
    import networkx

    bits = dict.fromkeys(graph, 1.0)

    def tree_of(order: Iterable[int]) -> Elimination:
        return eliminate(graph, sorted(order, key=lambda v: v not in lowest), bits, budget, long)

    # The order in which people number variables is often good, and all that a clique offers.
    numbered = tree_of(reversed(list(graph)))
    if numbered.cost <= _EASY_BITS:
        return [numbered]
    filled = tree_of(min_fill(graph, bits, 0, budget, lowest))
    if filled.cost <= _EASY_BITS:
        return [filled]
    narrow = tree_of(networkx.utils.reverse_cuthill_mckee_ordering(_as_networkx(graph, budget)))
    return sorted([numbered, narrow, filled], key=lambda tree: tree.cost)
