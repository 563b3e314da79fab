"""The min-cut of a tree of matrices, which bounds its rank from above.

It may cut the edge above a node, at that edge's capacity. It may also *split* a product, at its
number of units: with the unit fixed, the product's children and its parent are independent.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from circuitcheck._numerals import product_of
from circuitcheck.rank.peeling.rule import SIDE_A, SIDE_B
from circuitcheck.rank.peeling.tree import Tree

_SPLIT = 2


class TreeCut(NamedTuple):
    size: int
    edges: dict[int, int]
    """The capacity of each edge that is cut, by the node below it."""
    splits: list[int]
    leanings: list[float]
    """For each node, the bits that are saved if what is above it is on side A, and not on B."""


def shape_capacities(tree: Tree) -> list[int]:
    """Capacities that hold for any weights."""
    return [node.units if node.tensor is None else min(node.tensor.shape) for node in tree]


def cheapest_cut(tree: Tree, sides: Sequence[int], capacities: Sequence[int]) -> TreeCut:
    """Logarithms choose the cut, and integers measure it, so rounding cannot make it unsound.

    Args:
        tree: The tree to cut.
        sides: The side of each leaf, by its number. The other entries are not read.
        capacities: For each node, a bound on the rank across the edge above it.
    """
    if 0 in capacities:
        leaves = [number for number, node in enumerate(tree) if not node.children]
        edges = {number: capacities[number] for number in (*leaves, capacities.index(0))}
        return TreeCut(0, edges, [], [0.0] * len(tree))
    # For each side that the parent may be on: the subtree's least cost, and the node's side then.
    costs, choices = [[0.0, 0.0] for _ in tree], [[SIDE_A, SIDE_B] for _ in tree]
    for number in reversed(range(len(tree))):
        node, edge = tree[number], math.log2(capacities[number])
        own = [sum(costs[child][side] for child in node.children) for side in (SIDE_A, SIDE_B)]
        split = math.inf
        if not node.children:
            own[1 - sides[number]] = math.inf
        elif node.tensor is None:
            split = math.log2(node.units) + sum(min(costs[child]) for child in node.children)
        for side in (SIDE_A, SIDE_B):
            ways = (own[side], side), (own[1 - side] + edge, 1 - side), (split, _SPLIT)
            costs[number][side], choices[number][side] = min(ways, key=lambda way: way[0])

    edges, splits, above = {}, [], [_SPLIT] * len(tree)
    for number, node in enumerate(tree):
        side = costs[number].index(min(costs[number])) if above[number] == _SPLIT else above[number]
        choice = choices[number][side]
        if choice == _SPLIT:
            splits.append(number)
        elif choice != side:
            edges[number] = capacities[number]
        for child in node.children:
            above[child] = choice
    size = product_of([*edges.values(), *(tree[number].units for number in splits)])
    return TreeCut(size, edges, splits, [to_b - to_a for to_a, to_b in costs])
