"""Rows of data across each cut of a vtree, as a sparse table of counts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from circuitcheck.engine.floating.decompositions import singular_values
from circuitcheck.ir.arrays import Bools, Floats, Indices, Int64s
from circuitcheck.ir.samples import Samples
from circuitcheck.ir.vtree import Vtree, child_arrays
from circuitcheck.limits import MAX_EXACT_CELLS, Budget
from circuitcheck.rank.integer_rank import rank_integers
from circuitcheck.rank.interval import RankInterval
from circuitcheck.rank.options import RankOptions

# Good and Turing: the share of rows that stand alone estimates the mass that was never seen.
_MOST_UNSEEN = 0.1
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Counts:
    """Entry k stands in row `rows[k]` and column `columns[k]`, and no two share a place."""

    rows: Indices
    columns: Indices
    counts: Int64s

    def _margins(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.bincount(self.rows, self.counts), np.bincount(self.columns, self.counts)

    @property
    def is_saturated(self) -> bool:
        lone = max(np.count_nonzero(margin == 1) for margin in self._margins())
        return bool(lone > _MOST_UNSEEN * self.counts.sum())

    @property
    def entropy(self) -> float:
        return _entropy(self.counts)

    def kl_floor(self, width: int) -> float:
        information = sum(map(_entropy, self._margins())) - self.entropy
        return max(0.0, information - math.log(width) - _ROUNDING)

    def tv_floor(self, width: int, budget: Budget) -> float:
        """Blocks that share no line have their own singular values. A part of one has smaller."""
        graph = nx.Graph(zip(self.rows.tolist(), (~self.columns).tolist(), strict=True))
        block_of = np.zeros(self.rows.max() + 1, np.int64)
        for block, lines in enumerate(nx.connected_components(graph)):
            block_of[[line for line in lines if line >= 0]] = block
        order = np.argsort(block_of[self.rows], kind="stable")
        values = []
        for entries in np.split(order, np.flatnonzero(np.diff(block_of[self.rows[order]])) + 1):
            matrix = self._only(entries)._dense() if len(entries) > 1 else [self.counts[entries]]
            values.append(singular_values(np.asarray(matrix), budget))
        tail = np.sort(np.concatenate(values))[:-width]
        return max(0.0, float(tail.sum() / self.counts.sum()) / 2 - _ROUNDING * len(tail))

    @property
    def bounds(self) -> RankInterval:
        return RankInterval(1, int(min(self.rows.max(), self.columns.max())) + 1)

    def rank(self, options: RankOptions) -> RankInterval:
        """A line with one entry is a pivot that clears the line across it, at no cost."""
        core, peeled, idle = self, 0, 0
        while len(core.counts) and idle < 2:
            options.budget.step("ranking the counts")
            pivots = np.unique(core.rows[np.bincount(core.columns)[core.columns] == 1])
            core = core._only(~np.isin(core.rows, pivots))
            core = Counts(core.columns, core.rows, core.counts)
            peeled, idle = peeled + len(pivots), 0 if len(pivots) else idle + 1
        if not len(core.counts):
            return RankInterval(peeled, peeled)
        matrix, shape = core._dense(), (len(np.unique(core.rows)), len(np.unique(core.columns)))
        start = RankInterval(0, min(matrix.shape))
        *_, found = rank_integers(matrix.astype(object), start, options, Random(options.seed))
        if matrix.shape == shape:
            return RankInterval(peeled + found.lower, peeled + found.upper, found.error)
        obstacle = "the table of counts is too large to rank whole"
        return RankInterval(peeled + found.lower, peeled + min(shape), None, obstacle)

    def _only(self, entries: Indices | Bools) -> Counts:
        return Counts(self.rows[entries], self.columns[entries], self.counts[entries])

    def _dense(self) -> Int64s:
        """Without empty lines. If that is too large, only the heaviest lines."""
        rows, columns = (_by_weight(lines, self.counts) for lines in (self.rows, self.columns))
        height, width = int(rows.max()) + 1, int(columns.max()) + 1
        most = MAX_EXACT_CELLS // min(height, width, math.isqrt(MAX_EXACT_CELLS))
        matrix = np.zeros((min(height, most), min(width, most)), np.int64)
        kept = (rows < most) & (columns < most)
        matrix[rows[kept], columns[kept]] = self.counts[kept]
        return matrix


def _by_weight(lines: Indices, counts: Int64s) -> Indices:
    lines = np.unique(lines, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(lines, counts), kind="stable"))[lines]


def _entropy(counts: Floats | Int64s) -> float:
    shares = counts[counts > 0] / counts.sum()
    return -float((shares * np.log(shares)).sum())


def counts_on(samples: Samples, vtree: Vtree, budget: Budget) -> Iterator[tuple[int, Counts]]:
    """For each node, from the root down. A row is a pattern of the node's variables."""
    distinct, counts = np.unique(samples.rows, axis=0, return_counts=True)
    left, right = child_arrays(vtree)

    def joined(one: Indices, other: Indices) -> Indices:
        budget.step("counting patterns")
        return np.unique(one.astype(np.int64) << 32 | other, return_inverse=True)[1].astype("i4")

    nothing, inside = np.zeros(len(counts), np.int32), list[Indices]()
    for node, name in enumerate(vtree.postorder):
        if name is None:
            inside.append(joined(inside[left[node]], inside[right[node]]))
        else:
            inside.append(joined(nothing, distinct[:, samples.variables.index(name)]))
    outside: dict[int, Indices] = {len(left) - 1: nothing}
    for node in reversed(range(len(left))):
        around = outside.pop(node)
        if left[node] >= 0:
            outside[left.item(node)] = joined(around, inside[right[node]])
            outside[right.item(node)] = joined(around, inside[left[node]])
        yield node, Counts(inside.pop(), around, counts)
