"""Find a hierarchy of clusters of variables that every product of a circuit respects.

The general method is BUILD, from "Inferring a Tree from Lowest Common Ancestors with an
Application to the Optimization of Relational Expressions" (Aho, Sagiv, Szymanski and Ullman).
While a cluster holds two children of a product, each of those children *ties* its variables
together. The cluster splits into the components of its ties, and if there is only one, no vtree
exists. Both methods here expect a decomposable circuit.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.ir.arrays import Indices, Int32s, Int64s, offsets_of
from circuitcheck.ir.graph import PRODUCT
from circuitcheck.ir.scope_unions import EMPTY
from circuitcheck.ir.scopes import Scopes
from circuitcheck.limits import Budget
from circuitcheck.structure.overlaps import overlap_components

Ties: TypeAlias = dict[frozenset[int], int]
"""The scopes of two or more children of a product, mapped to that product."""


@dataclass(frozen=True)
class Clusters:
    """Cluster 0 holds every variable, and each other cluster lies inside its parent."""

    parents: list[int]
    homes: list[int]  # the smallest cluster that holds the variable at each place


def nested_clusters(scopes: Scopes) -> Clusters | None:
    """The scopes themselves, if any two are nested or disjoint. It takes near-linear time."""
    parents = np.zeros(len(scopes), np.int64)
    if not _nest(np.argsort(scopes.sizes), *scopes.parts(), scopes.sizes, parents):
        return None
    return Clusters(parents.tolist(), parents[1 : len(scopes.variable_at) + 1].tolist())


@array_loop
def _nest(order: Indices, offsets: Int64s, parts: Int32s, sizes: Int32s, parents: Int64s) -> bool:
    """Let each scope, smallest first, adopt the largest scopes so far that it meets."""
    owners = np.arange(len(sizes))
    for scope in order:
        adopted = 0
        for part in parts[offsets[scope] : offsets[scope + 1]]:
            owner = owners[part]
            while owners[owner] != owner:
                owners[owner] = owners[owners[owner]]
                owner = owners[owner]
            if owner != scope and owner != EMPTY:
                owners[owner] = parents[owner] = scope
                adopted += sizes[owner]
        if adopted > sizes[scope]:
            return False
    return True


def build_clusters(scopes: Scopes, budget: Budget) -> Clusters | Ties:
    """Run BUILD. Where it fails, return the ties of the cluster that it cannot split."""
    products = _Products(scopes)
    singles = len(scopes.variable_at)  # a scope numbered above this has two variables or more
    whole = scopes.of_node.item(-1)
    parents, homes = [0, 0], np.zeros(len(scopes), np.int64)
    homes[whole] = 1
    work = [(1, products.release(whole, {}))]
    while work:
        budget.step("inferring a vtree", len(parents))
        cluster, ties = work.pop()
        component = overlap_components(scopes, {scope for tie in ties for scope in tie})
        if len(set(component.values())) == 1:
            return ties
        inside: dict[int, Ties] = defaultdict(dict)
        for tie, product in ties.items():
            shares: dict[int, list[int]] = defaultdict(list)
            for scope in tie:
                shares[component[scope]].append(scope)
            for label, share in shares.items():
                if max(share) <= singles:
                    continue
                if len(share) == 1:
                    products.release(share[0], inside[label])
                else:
                    inside[label].setdefault(frozenset(share), product)
        numbers = {label: number for number, label in enumerate(inside, len(parents))}
        parents += [cluster] * len(numbers)
        for scope, label in component.items():
            homes[scope] = numbers.get(label, cluster)
        work += [(numbers[label], within) for label, within in inside.items() if within]
    _hand_down(*scopes.parts(), homes)
    return Clusters(parents, homes[1 : singles + 1].tolist())


class _Products:
    """Hands out products as they start to matter: inside a tied scope, they add no tie."""

    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        self._nodes = np.argsort(scopes.of_node, kind="stable").data
        self._starts = offsets_of(np.bincount(scopes.of_node, minlength=len(scopes))).data
        self._released: set[int] = set()

    def release(self, scope: int, ties: Ties) -> Ties:
        """Add to `ties` the topmost products at or below the nodes that have this scope."""
        graph, sizes, scope_of = (
            self._scopes.graph,
            self._scopes.sizes.data,
            self._scopes.of_node.data,
        )
        kinds, offsets, targets = graph.kinds.data, graph.offsets.data, graph.targets.data
        stack = [scope]
        while stack:
            scope = stack.pop()
            if sizes[scope] < 3 or scope in self._released:  # any vtree suits two variables
                continue
            self._released.add(scope)
            for node in self._nodes[self._starts[scope] : self._starts[scope + 1]]:
                children = targets[offsets[node] : offsets[node + 1]]
                parts = frozenset(map(scope_of.__getitem__, children)) - {EMPTY}
                if kinds[node] != PRODUCT:
                    stack += parts
                elif 1 < len(parts) < sizes[scope]:
                    ties.setdefault(parts, node)
        return ties


@array_loop
def _hand_down(offsets: Int64s, parts: Int32s, homes: Int64s) -> None:
    """A scope is in every cluster that holds a scope made of it. Deeper ones are numbered later."""
    for scope in range(len(homes) - 1, 0, -1):
        for part in parts[offsets[scope] : offsets[scope + 1]]:
            homes[part] = max(homes[part], homes[scope])
