"""The papers' example functions, and least widths, from their definitions alone.

Nothing here uses circuitcheck, so these can judge its answers. A table is an array with an axis for
each variable.
"""

from fractions import Fraction
from functools import cache
from itertools import permutations, product

import numpy as np
from flint import fmpz_mat

from proofs.expressivity_boundary.tables import unfolded


@cache
def row_and_column_tests(n):
    """Sauerhoff's R and C as tables of booleans, over the bits of a matrix taken row by row."""
    bits = np.indices([2] * n * n, np.int8).reshape(n, n, *[2] * n * n)
    return tuple((bits.sum(axis) % 3 == 0).sum(0) % 2 == 1 for axis in (1, 0))


def row_and_column_orders(n):
    """The permutations of a matrix's cells that reorder its rows and its columns."""
    cells, orders = np.arange(n * n).reshape(n, n), list(permutations(range(n)))
    return [cells[np.ix_(rows, columns)].ravel() for rows, columns in product(orders, orders)]


def copy_counts(length, symbols, task):
    """For each sequence, the number of ways in which Appendix B.2's generators give it."""
    counts = np.zeros([symbols] * length, int)
    for drawn in product(range(symbols), repeat=length // 2):
        counts[tuple(np.repeat(drawn, 2))] += task in ("local", "mixed")
        counts[drawn + drawn] += task in ("induction", "mixed")
    return counts


def copy_chances(length, symbols, task):
    counts = copy_counts(length, symbols, task)
    chances = np.array([Fraction(count, int(counts.sum())) for count in range(3)])
    return chances[counts]


def integer_rank(matrix):
    """The exact rank, over the rationals, of a matrix of integers or booleans."""
    return fmpz_mat(matrix.astype(int).tolist()).rank()


def least_width(*tables, symmetries=()):
    """The least, over all vtrees, of the largest rank that any of the tables has at a node.

    It tries every way to split every set of variables in two. A set is a bit mask.

    Args:
        tables: Arrays of integers or booleans, all of one shape.
        symmetries: Permutations of the axes that change no table. Sets that these map to each
            other are tried only once.
    """
    count = tables[0].ndim
    sets = np.arange(2**count)
    members = sets[:, None] >> np.arange(count) & 1
    for order in symmetries:
        sets = np.minimum(sets, members @ (1 << np.asarray(order)))
    representative = sets.tolist()

    @cache
    def width(node):
        axes = np.flatnonzero(members[node])
        own = max(integer_rank(unfolded(table, axes)) for table in tables)
        splits = (
            max(width(representative[left]), width(representative[node - left]))
            for left in _proper_subsets(node)
        )
        return max(own, min(splits, default=0))

    return width(2**count - 1)


def _proper_subsets(mask):
    subset = mask
    while subset := (subset - 1) & mask:
        yield subset
