"""Mutual information across a cut: from the table, or from samples."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from circuitcheck.approximation.confidence import margin
from circuitcheck.approximation.draws import Distribution
from circuitcheck.engine.floating.tables import FloatTable, each_block
from circuitcheck.engine.program.program import A, B
from circuitcheck.ir.arrays import Bools, Floats
from circuitcheck.limits import Budget
from circuitcheck.parallel import Workers

_TAIL = 10.0
_BATCH_CELLS = 1 << 22


class Information(NamedTuple):
    estimate: float = 0.0
    lower: float = 0.0
    upper: float = 0.0
    samples: int = 0


def by_table(
    table: FloatTable, matrix: Floats | None, workers: Workers, budget: Budget
) -> Information:
    """H(A) + H(B) - H(A, B), of a normalised table, which is also written to `matrix` if given."""

    def sums(
        rows: range, columns: range, blocks: list[Floats]
    ) -> tuple[slice, slice, Floats, float]:
        i, j = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
        return i, j, blocks[0], _entropy(blocks[0])

    of_a, of_b, joint = np.zeros(table.shape[A]), np.zeros(table.shape[B]), []
    for i, j, block, entropy in each_block([table], sums, workers, budget):
        of_a[i] += block.sum(axis=1)
        of_b[j] += block.sum(axis=0)
        joint.append(entropy)
        if matrix is not None:
            matrix[i, j] = block
    found = max(_entropy(of_a) + _entropy(of_b) - math.fsum(joint), 0.0)
    # A relative error e in the probabilities moves an entropy H by at most about e (H + 1).
    error = table.error + (len(joint) + 1024) * 2.0**-52
    error *= 4 * (math.log(len(of_a) * len(of_b)) + 1)
    return Information(found, max(found - error, 0.0), found + error)


def _entropy(shares: Floats) -> float:
    positive = shares[shares > 0]
    return -float((positive * np.log(positive)).sum())


def by_sampling(
    joint: Distribution,
    in_a: Bools,
    rank: int,
    draws: int,
    chance: float,
    random: np.random.Generator,
    workers: Workers,
    budget: Budget,
) -> Information:
    """The mean of i = log(P(a, b) / P(a) P(b)), where the table has at most this rank.

    The mean of exp(-i) is at most 1, and that of exp(i) at most the rank. So clipping i at `_TAIL`
    beyond 0 and log(rank) moves its mean by at most exp(-`_TAIL`), and leaves a bounded range.
    """
    ceiling, found = math.log(rank), []
    batch = max(1, min(1 << 12, _BATCH_CELLS // len(in_a)))
    for done in range(0, draws, batch):
        part = budget.within("sampling", done, draws)
        rows = joint.draw(min(batch, draws - done), random, part)
        views = rows, np.where(in_a, rows, -1), np.where(in_a, -1, rows)
        chances = (joint.chances(view, workers, part) for view in views)
        found += [float((ab / (a * b)).log()) for ab, a, b in zip(*chances, strict=True)]
    values = np.clip(found, -_TAIL, ceiling + _TAIL)
    width = margin(values, ceiling + 2 * _TAIL, chance / 2) + math.exp(-_TAIL)
    ends = np.clip(values.mean() + np.array([0, -width, width]), 0, ceiling).tolist()
    return Information(*ends, samples=draws)  # type: ignore[misc]
