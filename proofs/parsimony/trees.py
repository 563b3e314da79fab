"""Trees of Hadamard layers, and parsimony scores that owe nothing to circuitcheck.

A tree is a variable's name, or a list of trees.
"""

from itertools import product

import numpy as np
from flint import fmpz_mat

from circuitcheck import LayerBuilder


def leaves_of(tree):
    return [tree] if isinstance(tree, str) else [x for child in tree for x in leaves_of(child)]


def fitch(tree, a):
    """Fitch's count on a binary tree: the nodes whose children's sets of sides do not meet."""

    def visit(node):
        if isinstance(node, str):
            return {node in a}, 0
        (left, first), (right, second) = map(visit, node)
        return (left & right or left | right), first + second + (not left & right)

    return visit(tree)[1]


def fewest_changes(tree, a):
    """The score by its definition: the fewest edges whose ends differ, over all inner labels."""

    def costs(node, above):
        if isinstance(node, str):
            return [(node in a) != above]
        return [
            (own != above) + sum(below)
            for own in (False, True)
            for below in product(*(costs(child, own) for child in node))
        ]

    return min(costs(tree, False) + costs(tree, True))


def mixed_nodes(tree, a):
    """Fitch's count on any tree, where a node with both sides among its children counts once."""

    def visit(node):
        if isinstance(node, str):
            return {node in a}, 0
        sides, counts = zip(*map(visit, node), strict=True)
        common = set.intersection(*sides)
        return common or {False, True}, sum(counts) + (not common)

    return visit(tree)[1]


def positive_of_full_rank(random, rows, columns):
    while True:
        matrix = random.integers(1, 10, (rows, columns))
        if fmpz_mat(matrix.tolist()).rank() == min(rows, columns):
            return matrix


def markov_tree(tree, states, values=None, *, seed=0, edge=None, root=None):
    """A hidden state at each inner node, and a matrix on each edge.

    Args:
        tree: The shape.
        states: The number of units in each layer.
        values: The number of values of a variable. By default, `states`.
        seed: For the matrices, which are positive and have full rank.
        edge: A matrix for every edge between inner nodes, in place of a drawn one.
        root: The weight of each state of the root, in place of drawn ones.
    """
    random, values = np.random.default_rng(seed), values or states
    b = LayerBuilder(dict.fromkeys(leaves_of(tree), values))

    def above(node):
        if isinstance(node, str):
            return b.input(node, positive_of_full_rank(random, states, values))
        weights = positive_of_full_rank(random, states, states) if edge is None else edge
        return b.sum([b.hadamard(list(map(above, node)))], weights)

    weights = positive_of_full_rank(random, 1, states) if root is None else [root]
    return b.build(b.sum([b.hadamard(list(map(above, tree)))], weights))


def random_tree(random, count, most_children=2):
    """Join some of the trees so far, until one is left. `random` is a `random.Random`."""
    trees = [f"X{number}" for number in range(1, count + 1)]
    while len(trees) > 1:
        random.shuffle(trees)
        size = random.randint(2, most_children)
        trees = [*trees[size:], trees[:size]]
    return trees[0]


def binary_shapes(count, first=1):
    """Every binary tree of so many leaves, in their order."""
    if count == 1:
        yield f"X{first}"
    for size in range(1, count):
        halves = binary_shapes(size, first), binary_shapes(count - size, first + size)
        yield from map(list, product(*halves))
