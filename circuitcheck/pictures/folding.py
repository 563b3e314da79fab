"""A vtree of any size, folded until it has few enough tips to draw."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from circuitcheck.ir.vtree import Vtree
from circuitcheck.structure.layout import Tree

FEW_TIPS = 32
"""As many as a slide has room for."""


@dataclass(eq=False)
class Branch:
    """An edge of the drawing, with what hangs from it. Nodes are numbered in post-order.

    A tip with no `node` is a bundle: small subtrees that hang one after another from a path.
    """

    node: int | None
    size: int
    """The number of variables."""
    children: list[Branch] = field(default_factory=list)
    hidden: tuple[range, ...] = ()
    """The nodes that a tip stands for, apart from `node`."""


def folded(vtree: Vtree, most_tips: int) -> list[Branch]:
    """The root first, and each branch before its children."""
    tree = Tree(vtree)
    sizes = ((np.arange(len(tree)) - tree.first) // 2 + 1).tolist()
    small = math.ceil(sizes[-1] / most_tips)
    while (branches := _fold(tree, sizes, small, most_tips)) is None:
        small = math.ceil(1.15 * small)
    return branches


def _fold(tree: Tree, sizes: list[int], small: int, most_tips: int) -> list[Branch] | None:
    """A tip holds at most `small` variables. None if there are then too many."""
    branches = [Branch(len(tree) - 1, sizes[-1])]
    for branch in branches:
        if len(branches) >= 2 * most_tips:
            return None
        if (node := branch.node) is None:
            continue
        if branch.size <= small:
            branch.hidden = (range(tree.first.item(node), node),)
            continue
        below, steps = node, 0
        while sizes[below] > small:
            larger = max(tree.left.item(below), tree.right.item(below), key=sizes.__getitem__)
            if branch.size - sizes[larger] > small:
                break
            below, steps = larger, steps + 1
        if steps > 1:
            hidden = range(tree.first.item(node), tree.first.item(below)), range(below + 1, node)
            bundle = Branch(None, branch.size - sizes[below], hidden=hidden)
            branch.children = [bundle, Branch(below, sizes[below])]
        else:
            halves = tree.left.item(node), tree.right.item(node)
            branch.children = [Branch(half, sizes[half]) for half in halves]
        branches += branch.children
    return branches
